import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { runProgram } from "../../src/cli/program.js";
import { createProject, daysAgo } from "../support/project.js";
import { sampleTests } from "../support/sample.js";

sampleTests(7);

test("init writes a config that runs as it is, and never replaces one", async () => {
  const project = await createProject();
  expect((await project.cli("init")).code).toBe(2);
  for (const name of ["freshet.yaml", "landing"]) rmSync(project.path(name), { recursive: true });
  expect((await project.cli("init")).code).toBe(0);
  expect((await project.cli("validate", "--connect")).stdout).toMatch(/orders +source +ok/);
  expect((await project.cli("run")).stdout).toMatch(/orders +backfill \(first run\) +succeeded +2 +0 +0 +rows/);
  const [, schema] = /^# yaml-language-server: \$schema=(.*)/.exec(readFileSync(project.path("freshet.yaml"), "utf8"));
  expect(JSON.parse(readFileSync(project.path(schema), "utf8"))).toEqual((await project.cli("schema")).json);
});

test("every --help has an example of its command", async () => {
  const helpOf = async (words) => {
    const chunks = [];
    const write = vi.spyOn(process.stdout, "write").mockImplementation((chunk) => chunks.push(chunk) > 0);
    await runProgram([...words, "--help"], new AbortController().signal).finally(() => write.mockRestore());
    return chunks.join("");
  };
  const commands = [[]];
  for (const words of commands) {
    const help = await helpOf(words);
    expect(help).toContain(`Example:\n  ${["freshet", ...words].join(" ")}`);
    const names = [...(help.split("Commands:")[1]?.split("\n\n")[0] ?? "").matchAll(/^ {2}(?!help)([\w-]+)/gm)];
    commands.push(...names.map(([, name]) => [...words, name]));
  }
  expect(commands.length).toBeGreaterThan(35);
});

test("looking changes nothing", async () => {
  const project = await createProject();
  await project.put({ "a.csv": "id\n1\n" });
  for (const command of ["status", "plan", "history", "validate --connect", "backfill sales --full --dry-run"]) {
    expect((await project.cli(...command.split(" "))).code, command).toBe(0);
  }
  expect(readdirSync(project.home).sort()).toEqual(["freshet.yaml", "landing"]);
});

test("the path from an edit to a backfill, with its exit codes and JSON", async () => {
  const project = await createProject({ primaryKeys: ["id"], ttl: "10d" });
  const json = async (command) => {
    const { code, json, stderr } = await project.cli(...command.split(" "), "--json");
    for (const line of stderr.split("\n").filter(Boolean)) expect(JSON.parse(line)).toHaveProperty("msg");
    return { code, ...json };
  };
  await project.put({ "old.csv": "id,region\n1,EU\n" }, daysAgo(20));
  await project.put({ "new.csv": "id,region\n2,EU\n2,US\n" });
  expect(await json("run")).toMatchObject({
    code: 0,
    runs: [
      { transfer: "sales", entity: "orders", kind: "backfill", status: "succeeded", rows: { loaded: 3 }, blockers: [] },
    ],
  });
  await project.remove("old.csv");
  project.set({ primaryKeys: ["id", "region"] });

  const reasons = [{ code: "primaryKeys", before: ["id"], after: ["id", "region"] }];
  const entities = [{ name: "orders", backfill: { recommended: true, onNextRun: false, reasons }, gaps: [] }];
  expect(await json("status --check")).toMatchObject({ code: 3, transfers: [{ name: "sales", entities }] });
  expect((await project.cli("status")).stdout).toMatch(
    /Backfill recommended:\n +- primaryKeys changed.*\n.*Lost as expired: 1 file/s,
  );
  expect(await json("backfill sales")).toMatchObject({ code: 4, runs: [{ blockers: [{ code: "range" }] }] });
  expect(await json("backfill sales --full --dry-run")).toMatchObject({
    code: 4,
    plans: [{ files: { toLoad: 1, toRemove: 1 }, loss: { files: 1, rows: 1 }, blockers: [{ code: "loss" }] }],
  });
  expect((await json("backfill sales --next-run")).code).toBe(0);
  expect(await json("run")).toMatchObject({ code: 4, runs: [{ status: "blocked" }, { kind: "sync" }] });
  expect((await json("backfill sales --next-run --keep-expired --entity orders")).code).toBe(0);
  expect(await json("run sales")).toMatchObject({ code: 0, runs: [{ kind: "backfill" }] });
  expect([(await json("status --check")).code, await project.rows()]).toEqual([0, ["1,EU", "2,EU", "2,US"]]);

  expect((await json("rollback sales")).code).toBe(0);
  expect((await json("dismiss sales --note fine")).dismissals[0].status).toBe("succeeded");
  expect((await json("state backup state.bak")).code).toBe(0);
  expect((await json("state restore state.bak")).code).toBe(0);
  expect((await project.cli("history")).stdout).toMatch(/recommendation\.dismissed +fine\n$/);
});

describe("bad input", () => {
  test.each([
    ["run sale", 'Did you mean "sales"?'],
    ["run --entity nothing", 'no entity "nothing"'],
    ["run --fast", "Unknown option"],
    ["backfill sales --full --accept-loss --keep-expired", "cannot be used with"],
    ["dismiss sales", "--note"],
    ["status --config absent.yaml", "absent.yaml"],
  ])("%s exits 2, with one JSON document or one message", async (command, message) => {
    const project = await createProject();
    const plain = await project.cli(...command.split(" "));
    expect(plain).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
    expect(plain.stderr).not.toMatch(/\n +at /);
    expect((await project.cli(...command.split(" "), "--json")).json.error.message).toContain(message);
    expect(existsSync(project.path(".freshet"))).toBe(false);
  });

  test("one entity's failure doesn't stop the others, and a file's name can't drive the terminal", async () => {
    const project = await createProject();
    await project.put({ "\u001b[2J.csv": "a,b\n1,2\n1,2,3\n" });
    await project.source.put("good/a.csv", "id\n1\n");
    project.edit((config) => Object.assign(config.transfers.sales.entities, { good: { location: "good" } }));
    const { code, stdout } = await project.cli("run");
    expect([code, await project.rows("good")]).toEqual([1, ["1"]]);
    expect(stdout).toContain("\\u001b[2J.csv");
  });

  test("an unset variable fails only the transfer that needs it, and a .env sets it", async () => {
    const project = await createProject();
    await project.put({ "a.csv": "id\n1\n" });
    project.edit((config) => {
      config.shares.later = { type: "local", path: ["$", "{FRESHET_TEST_PATH}"].join("") };
      config.transfers.more = { source: "landing", share: "later", entities: { orders: { location: "orders" } } };
    });
    const { json } = await project.cli("run", "--json");
    expect(json.runs.map(({ status, error }) => error?.code ?? status)).toEqual(["succeeded", "unsetVariable"]);
    writeFileSync(project.path(".env"), "FRESHET_TEST_PATH=./later\n");
    expect((await project.cli("run")).code).toBe(0);
  });
});
