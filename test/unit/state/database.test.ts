import { existsSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Database } from "../../../state/database.js";
import { MIGRATIONS } from "../../../state/migrations/index.js";
import { State, statePath } from "../../../state/state.js";
import { scratchFolder } from "../../support/stores.js";
import { ORDERS, openState, record, useOtherProcesses, withSqlite } from "./fixtures.js";

const startProcess = useOtherProcesses();
const pragma = (stateDir, name) => withSqlite(stateDir, (sqlite) => sqlite.pragma(name, { simple: true }));
const create = (stateDir) => State.open(stateDir, { create: true }).close();

test("a new state is migrated, in WAL mode, and in a folder that only its owner reads", () => {
  const stateDir = join(scratchFolder(), "a/state");
  create(stateDir);
  expect([pragma(stateDir, "journal_mode"), pragma(stateDir, "user_version")]).toEqual(["wal", MIGRATIONS.length]);
  expect(statSync(stateDir).mode & 0o777).toBe(0o700);
});

test("without `create`, a missing state opens empty and leaves nothing", () => {
  const stateDir = join(scratchFolder(), "state");
  const state = State.open(stateDir, { create: false });
  expect(state.generations.of(state.entities.find(ORDERS))).toEqual([]);
  state.close();
  expect(existsSync(stateDir)).toBe(false);
});

test("each opening finds what the last one left", () => {
  const stateDir = scratchFolder();
  for (const count of [0, 1, 2]) {
    const state = State.open(stateDir, { create: true });
    expect([state.entities.register(ORDERS), state.ledger("g").count()]).toEqual([1, count]);
    state.ledger("g").put([record(`${count}`)]);
    state.close();
  }
});

test("two processes may create the same states at once, and lose no update", async () => {
  const root = scratchFolder();
  const script = `for (let at = 0; at < 20; at++) {
      const state = State.open(stateDir + "/" + at, { create: true });
      const { entities } = state;
      const id = entities.register(${JSON.stringify(ORDERS)});
      state.transaction(() => entities.setNote(id, "recommended", (entities.note(id, "recommended") ?? "") + "x"));
      state.close();
    }
    console.log("done");`;
  const rivals = [await startProcess(root, script), await startProcess(root, script)];
  expect(await Promise.all(rivals.map(({ run }) => run()))).toEqual(["done", "done"]);
  for (let at = 0; at < 20; at++) expect(openState(join(root, `${at}`)).entities.note(1, "recommended")).toBe("xx");
});

test("a transaction blocks no reader, and a kill undoes it and keeps what came before", async () => {
  const stateDir = scratchFolder();
  const writer = await startProcess(
    stateDir,
    `const state = State.open(stateDir, { create: true });
     state.saveExpiryRules("kept", []);
     state.transaction(() => {
       state.saveExpiryRules("undone", []);
       console.log("inside");
       Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
     });`,
  );
  const found = (state) => ["kept", "undone"].map((source) => state.lastExpiryRules(source));
  expect(await writer.run()).toBe("inside");
  expect(found(openState(stateDir))).toEqual([[], undefined]);
  await writer.kill();
  const state = openState(stateDir);
  expect([state.entities.register(ORDERS), ...found(state)]).toEqual([1, [], undefined]);
});

test("a later migration runs once, and one that fails leaves nothing of itself", () => {
  const stateDir = scratchFolder();
  create(stateDir);
  const upgrade = (sql) => new Database(statePath(stateDir), [...MIGRATIONS, sql]).close();
  expect(() => upgrade("CREATE TABLE later (a); NONSENSE")).toThrow("syntax error");
  expect(pragma(stateDir, "user_version")).toBe(MIGRATIONS.length);
  upgrade("CREATE TABLE later (a)");
  upgrade("CREATE TABLE later (a)");
  expect(pragma(stateDir, "user_version")).toBe(MIGRATIONS.length + 1);
});

const DAMAGED = /state.db is damaged, or is not a Freshet state database.*freshet state restore/;
test.each([
  [
    "from a newer release",
    (stateDir) => [create(stateDir), pragma(stateDir, "user_version = 999")],
    /newer release of Freshet \(state version 999.*Upgrade Freshet/,
  ],
  ["not SQLite", (stateDir) => writeFileSync(statePath(stateDir), "text\n".repeat(999)), DAMAGED],
  ["cut short", (stateDir) => [create(stateDir), truncateSync(statePath(stateDir), 6000)], DAMAGED],
  ["another program's", (stateDir) => withSqlite(stateDir, (sqlite) => sqlite.exec("CREATE TABLE t (a)")), DAMAGED],
])("a state that is %s is refused, and left as it is", (_, make, message) => {
  const stateDir = scratchFolder();
  make(stateDir);
  const before = readFileSync(statePath(stateDir));
  expect(() => create(stateDir)).toThrow(
    expect.objectContaining({ code: "state", message: expect.stringMatching(message) }),
  );
  expect(readFileSync(statePath(stateDir)).equals(before)).toBe(true);
});

test("the backfills of the first format become records", () => {
  const stateDir = scratchFolder();
  const old = new Database(statePath(stateDir), MIGRATIONS.slice(0, 1));
  for (const [at, status] of ["running", "stopped", "published", "abandoned"].entries()) {
    old.run("INSERT INTO entities VALUES (?, 'sales', ?)", at + 1, status);
    old.run("INSERT INTO backfills VALUES (?, ?, 'backfill', ?, 'f', '{}', 5)", status, at + 1, status);
  }
  old.run("INSERT INTO units VALUES ('stopped', 'u', '{\"id\":\"u\"}')");
  old.close();

  const { backfills } = openState(stateDir);
  expect(backfills.list({ entities: [1, 2, 3, 4] }).reverse()).toMatchObject([
    { status: "running", building: true, createdAt: 5, impact: null, options: { mode: "full" } },
    { status: "failed", building: true },
    { status: "succeeded", building: false },
    { status: "cancelled", building: false },
  ]);
});

test("a blocker that was stored before there were alert texts isn't taken to be free of data", () => {
  const stateDir = scratchFolder();
  const old = new Database(statePath(stateDir), MIGRATIONS.slice(0, 14));
  const record = JSON.stringify({ blockers: [{ code: "loss", message: "raw" }] });
  old.run("INSERT INTO entities (id, transfer, name) VALUES (1, 'sales', 'orders')");
  old.run("INSERT INTO runs (id, entity, status, run) VALUES ('r', 1, 'blocked', ?)", record);
  old.run("INSERT INTO notes VALUES (1, 'blockedBackfill', ?)", record);
  old.close();

  const { history, entities } = openState(stateDir);
  for (const { blockers } of [history.run("r"), JSON.parse(entities.note(1, "blockedBackfill"))])
    expect(blockers).toEqual([{ code: "loss", message: "raw", alertText: "" }]);
});
