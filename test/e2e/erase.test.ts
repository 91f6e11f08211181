import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Archive } from "../../src/engine/archive/archive.js";
import { checkpoint, runWithFault, sampleFaultSteps } from "../support/crash.js";
import { createProject } from "../support/project.js";
import { sampleCases } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";
import { filesIn, textOfFiles } from "../support/stored-text.js";
import { scratchFolder } from "../support/stores.js";
import { tableCustomers } from "../support/table-customers.js";

const ANN = "ann.secret@example.com";
const BY_EMAIL = { where: { email: [ANN] } };
const MERGE = { pattern: "merge", primaryKeys: ["id"], cursor: "seen" };
const csv = (...rows: string[]) => `id,seen,email\n${rows.join("\n")}\n`;

/** The project's files, other than the source's, that have a text: in their bytes, or once they are decoded. */
async function filesWith(project, text: string, spared = ["landing"]) {
  const paths = filesIn(project.home, "").filter((path) => !spared.some((name) => path.startsWith(project.path(name))));
  const found: string[] = [];
  for (const path of paths) {
    const bytes = path.endsWith(".gz") ? gunzipSync(readFileSync(path)) : readFileSync(path);
    const content = /\.(parquet|duckdb)$/.test(path) ? await textOfFiles([path]) : bytes.toString("latin1");
    if (content.includes(text)) found.push(path.slice(project.home.length));
  }
  return found;
}

async function erase(project, request = BY_EMAIL, scope = {}) {
  return (await project.engine().erase(scope, request)).erasures[0];
}

async function expectMatches(project, scope = { transfers: ["sales"] }) {
  const { verifications } = await project.engine().verify(scope);
  expect(verifications.map(({ status, drift, error }) => [status, drift, error])).toEqual(
    verifications.map(() => ["succeeded", false, undefined]),
  );
}

describe("erase", () => {
  test.for(sampleCases(["duckdb", "delta"], 1))(
    "leaves the value only in the source, whatever follows, in %s",
    async (to) => {
      const project = await createProject({ to, ...MERGE, onBadFile: "skip", columns: { seen: "integer" } });
      await project.put({ "1.csv": csv("1,1,old@example.com", "2,1,bob@example.com", `3,1,${ANN}`) });
      await project.run();
      await project.put({ "2.csv": csv(`1,5,${ANN}`, "3,2,cat@example.com"), "bad.csv": csv(`9,${ANN},x`) });
      await project.backfill();
      const backup = join(scratchFolder(), "state.bak");
      await project.engine().backUpState(backup);
      expect((await filesWith(project, ANN)).join()).toMatch(/state\.db.*share|share.*state\.db/s);

      const preview = await erase(project, { ...BY_EMAIL, dryRun: true });
      expect(await project.rows()).toHaveLength(3);
      const record = await erase(project);
      expect(record.places).toMatchObject([{ status: "erased", rows: 1, archivedRows: 2 }]);
      expect(preview.places).toEqual(record.places);
      const { receipts } = await project.engine().receipts({ transfers: ["sales"] });
      expect(receipts.at(-1)).toMatchObject({
        kind: "erase",
        rows: { added: 0, changed: 0, removed: 1 },
        rowsAfter: 2,
      });
      expect(record.finishedAt).not.toBeNull();
      const expectOnly = async (...rows: string[]) => {
        expect(await project.rows()).toEqual(rows);
        expect(await filesWith(project, ANN)).toEqual([]);
      };
      const [bob, cat, dan] = ["2,1,bob@example.com", "3,2,cat@example.com", "4,1,dan@example.com"];
      await expectOnly(bob, cat);
      await expectMatches(project);

      // A late older version of the erased key, and a new row with the value.
      await project.put({ "3.csv": csv("1,2,older@example.com", dan, `5,1,${ANN}`) });
      await project.run();
      await expectOnly(bob, cat, dan);
      await project.backfill();
      await expectOnly(bob, cat, dan);
      await project.rollback();
      await expectOnly(bob, cat, dan);
      // Key 3 falls back to its erased version.
      const { undos } = await project.engine().undo({ transfers: ["sales"] }, { file: "2.csv", allowShrink: true });
      expect(undos).toMatchObject([{ status: "succeeded" }]);
      await expectOnly("1,2,older@example.com", bob, dan);

      const { erasures } = await project.engine().restoreState(backup);
      expect(erasures).toMatchObject([{ id: record.id, finishedAt: expect.any(String) }]);
      expect(await filesWith(project, ANN)).toEqual([]);
      await project.backfill({ adopt: true });
      await expectOnly(bob, cat, dan);
    },
  );

  test("keeps a table's erased key out of the hashes and the cursor, and reconciles without it", async () => {
    const key = "7654321987";
    const project = await tableCustomers([
      { ...MERGE, cursor: "id" },
      { pattern: "append", cursor: "id" },
    ]);
    await project.add([1, 1, "EU"], [2, 1, "EU"], [key, 1, "EU"]);
    await project.all();
    const record = await erase(project, { where: { id: [`00${key}`] } });
    expect(record.places.map(({ status, rows }) => [status, rows])).toEqual([
      ["erased", 1],
      ["erased", 1],
    ]);
    const segments = () => filesIn(project.home, ".freshet/archive").sort();
    const before = segments();
    await project.source.execute("UPDATE orders SET seen = seen");
    await project.all();
    expect(segments()).toEqual(before);

    await project.source.execute(`UPDATE orders SET note = 'changed' WHERE id = ${key}`);
    await project.add([3, 1, "EU"]);
    for (const kind of ["run", "backfill", "rollback"]) {
      await project.all(kind, { transfers: ["c0", "c1"] });
      expect([await project.rowsOf(0), await project.rowsOf(1)]).toEqual([
        ["1", "2", "3"],
        ["1", "2", "3"],
      ]);
      expect(await filesWith(project, key)).toEqual([]);
    }
    await expectMatches(project, { transfers: ["c0", "c1"] });
  });

  test("holds only in its scope, and says for whom the archive keeps the rows", async () => {
    const project = await createProject({ select: ["id"], ...MERGE });
    project.edit((config) => {
      config.shares.other = { type: "duckdb", path: "./other.duckdb" };
      config.shares.copies = { type: "local", path: "./copies" };
      config.transfers.other = { source: "landing", share: "other", entities: { orders: { location: "orders/" } } };
      config.transfers.mirror = { source: "landing", share: "copies", entities: { orders: { location: "orders/" } } };
    });
    mkdirSync(project.path("copies"));
    await project.put({ [`${ANN}.csv`]: csv(`1,1,${ANN}`, `2,2,${ANN}`, "3,1,bob@example.com") });
    await project.engine().run();
    const record = await erase(
      project,
      { where: { email: [ANN], seen: ["1", "9"] } },
      { transfers: ["sales", "mirror"] },
    );
    expect(record.places.map(({ status, rows }) => [status, rows])).toEqual([
      ["erased", 1],
      ["unreached", 0],
    ]);
    expect(record.keptFor).toEqual(["other.orders"]);
    expect(record.unreached.join()).toContain("The names of 1 source file of sales.orders have the value.");

    await project.put({ "new.csv": csv(`4,1,${ANN}`, "5,1,eve@example.com") });
    await project.engine().run();
    await project.backfill();
    expect(await project.rows()).toEqual(["2", "3", "5"]);
    const { transfers } = await project.engine().status({ transfers: ["other"] });
    expect(transfers[0].entities[0].live.rows).toBe(5);
  });

  test("starts folders of changes afresh, with the deletes of other keys and not of its own", async () => {
    const entity = {
      pattern: "changes",
      primaryKeys: ["email"],
      export: { format: "csv" },
      backfill: { maxShrink: 1 },
    };
    const project = await createProject({ to: "local", ...entity });
    await project.put({ "1.csv": csv(`1,1,${ANN}`, "2,1,bob@example.com", "3,1,cat@example.com") });
    await project.run();
    await erase(project);
    await erase(project, { where: { id: ["2"] } });
    const parts = Object.entries(await project.files()).filter(([key]) => key.endsWith(".csv"));
    const lines = parts.flatMap(([, body]) => body.trimEnd().split("\n").slice(1));
    expect(lines.sort()).toEqual(["delete,,,bob@example.com", "insert,3,1,cat@example.com"]);
    expect(await filesWith(project, ANN)).toEqual([]);
  });

  test("is carried on once after a crash at any step", async () => {
    const project = await createProject({ to: "delta", ...MERGE });
    await project.put({ "1.csv": csv(`1,1,${ANN}`, "2,1,bob@example.com") });
    await project.run();
    const reset = checkpoint(project);
    const next = await sampleFaultSteps(project, "erase", 2, BY_EMAIL);
    for (let step = next(0); ; step = next(step)) {
      reset();
      if (!(await runWithFault(project, "erase", "crash", step, BY_EMAIL))) break;
      await project.run();
      const { erasures } = await project.engine().erasures();
      expect(erasures).toMatchObject([{ finishedAt: expect.any(String), places: [{ status: "erased", rows: 1 }] }]);
      expect((await project.events()).filter((event) => event === "share.erased")).toHaveLength(1);
      expect(await filesWith(project, ANN, ["landing", "frozen.db"])).toEqual([]);
    }
  });

  test("keeps the rows out of a first backfill that had read them already", async () => {
    const project = await createProject({ to: "delta" });
    await project.put({ "1.csv": csv(`1,1,${ANN}`, "2,1,bob@example.com") });
    const { add } = Archive.prototype;
    const spy = vi.spyOn(Archive.prototype, "add").mockImplementationOnce(async function (draft) {
      const chunks = await add.call(this, draft);
      const { erasures } = await project.engine({ leaseWait: 0 }).erase({}, BY_EMAIL);
      expect(erasures).toMatchObject([{ finishedAt: null, places: [{ status: "pending" }] }]);
      return chunks;
    });
    onTestFinished(() => spy.mockRestore());
    const { runs, erasures } = await project.engine().run();
    expect([runs, erasures]).toMatchObject([[{ status: "succeeded" }], [{ finishedAt: expect.any(String) }]]);
    const { receipts } = await project.engine().receipts({ transfers: ["sales"] });
    expect(receipts).toMatchObject([{ kind: "backfill", rowsAfter: 1 }]);
    expect(await filesWith(project, ANN)).toEqual([]);
  });

  test("outlasts the loss of stateDir, where the archive is elsewhere", async () => {
    const project = await createProject();
    mkdirSync(project.path("vault"));
    project.edit((config) => Object.assign(config, { archive: { store: { type: "local", path: "./vault" } } }));
    await project.put({ "1.csv": csv(`1,1,${ANN}`, "2,1,bob@example.com") });
    await project.run();
    const backup = join(scratchFolder(), "state.bak");
    await project.engine().backUpState(backup);
    await erase(project);
    rmSync(project.path(".freshet"), { recursive: true });
    await project.engine().restoreState(backup);
    await project.backfill({ adopt: true });
    expect([await project.rows(), await filesWith(project, ANN)]).toEqual([["2,1,bob@example.com"], []]);
  });

  test("cleans the archive while the share is unreachable, and the next run finishes", async () => {
    const project = await createProject();
    await project.put({ "1.csv": csv(`1,1,${ANN}`, "2,1,bob@example.com") });
    await project.run();
    const connectors = intercepting(async (name, call) =>
      name === "publish" ? Promise.reject(new Error("down")) : call(),
    );
    const [record] = (await project.engine({ connectors }).erase({}, BY_EMAIL)).erasures;
    expect(record).toMatchObject({ finishedAt: null, places: [{ status: "pending", rows: 1 }] });
    expect((await filesWith(project, ANN)).filter((path) => path.includes(".freshet"))).toEqual([]);
    expect((await project.engine().status()).unfinishedErasures).toMatchObject([{ id: record.id }]);

    const { erasures } = await project.engine().run();
    expect(erasures).toMatchObject([{ finishedAt: expect.any(String), places: [{ status: "erased", rows: 1 }] }]);
    expect(await project.rows()).toEqual(["2,1,bob@example.com"]);
    expect(await filesWith(project, ANN)).toEqual([]);
  });

  test("compares text exactly, and refuses what it can't match without quoting the value", async () => {
    const project = await createProject();
    const uuid = "6f1c2a9e-0b7d-4c55-9a31-5d2e8f40ab17";
    await project.put({ "1.csv": `id,code,ref,price\n1,007,a,1.25\n2,7,b,1.25\n3,x,${uuid},1.25\n4,y,c,10.50\n` });
    await project.run();
    await expect(erase(project, { where: { cod: [ANN] } })).rejects.toThrow(/column "cod"\. Did you mean "code"\?/);
    await expect(erase(project, { where: { id: [ANN] } })).rejects.toThrow(
      /^The column "id" is \w+, and can't have the value\./,
    );
    await expect(erase(project, { where: { code: [" "] } })).rejects.toThrow("is empty");
    for (const where of [{ code: ["007"] }, { ref: [uuid.toUpperCase()] }, { price: ["010.5"] }])
      await erase(project, { where });
    expect(await project.rows()).toEqual(["2,7,b,1.25"]);
  });
});
