import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, expect, inject, test } from "vitest";
import { checkpoint, runWithFault, sampleFaultSteps } from "../support/crash.js";
import { hasPython } from "../support/delta/python.js";
import { createProject } from "../support/project.js";
import { auditReceipts } from "../support/receipt-audit.js";
import { sampleTests } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";
import { createTableProject } from "../support/table-project.js";
import { WAREHOUSES } from "../support/warehouses.js";

const SALES = { transfers: ["sales"] };
const HEADER = "id,region,day,amount,cost\n";

const receiptsOf = async (project, query = {}) => (await project.engine().receipts(SALES, query)).receipts;

/** Each receipt as `kind +added ~changed -removed =after`. */
async function lines(project) {
  return (await receiptsOf(project)).map(({ kind, rows, files, rowsAfter, filesAfter }) => {
    const { added, changed, removed } = files ?? rows;
    return `${kind} +${added} ~${changed} -${removed} =${filesAfter ?? rowsAfter}`;
  });
}

/** Evaluates a Python expression with the functions of the page on receipts. */
function asDocumented(expression: string): string {
  const page = readFileSync(new URL("../../docs/receipts.md", import.meta.url), "utf8");
  const code = [...page.matchAll(/```python\n(.*?)```/gs)].map(([, block]) => block);
  const script = [...code, "import pyarrow.parquet as pq", `print(${expression})`].join("\n");
  return execFileSync(inject("python"), ["-c", script], { encoding: "utf8", env: { PYTHONUTF8: "1" } }).trim();
}

describe("each kind of commit has a receipt of what the customer saw", () => {
  sampleTests(1);

  test.for(["delta", ...WAREHOUSES.map(({ name }) => name)])("in %s", async (to) => {
    const settings = { primaryKeys: ["id"], select: ["id", "amount"], partition: { column: "day" } };
    const project = await createProject({ to, ...settings, where: { region: ["EU", "UK"] } });
    await project.put({
      "a.csv": `${HEADER}1,EU,2026-01-01,10,1\n2,EU,2026-01-02,20,2\n3,UK,2026-01-03,30,3\n4,US,2026-01-04,40,4\n`,
    });
    const first = await project.run();
    await project.put({
      "b.csv": `${HEADER}1,EU,2026-01-01,10,9\n2,EU,2026-01-02,21,2\n3,US,2026-01-03,30,3\n5,UK,2026-01-05,50,5\n`,
    });
    const sync = await project.run();
    await project.backfill();
    await project.put({
      "b.csv": `${HEADER}1,EU,2026-01-01,10,8\n2,EU,2026-01-02,22,2\n3,US,2026-01-03,30,3\n5,UK,2026-01-05,50,5\n`,
    });
    await project.backfill({ range: { from: "2026-01-01", to: "2026-01-02" } });
    await project.rollback();
    await project.engine().undo(SALES, { file: "b.csv" });
    project.set({ where: { region: ["EU"] } });
    const withdrawing = await project.run();

    expect(await lines(project)).toEqual([
      "backfill +3 ~0 -0 =3",
      "sync +1 ~1 -1 =3",
      "backfill +0 ~0 -0 =3",
      "range +0 ~1 -0 =3",
      "rollback +0 ~1 -0 =3",
      "undo +1 ~1 -1 =3",
      "withdrawal +0 ~0 -1 =2",
      "sync +0 ~1 -0 =2",
    ]);
    const receipts = await receiptsOf(project);
    expect(receipts.map(({ slices }) => slices.map((day) => day.slice(-1)).join(""))).toEqual([
      "123",
      "235",
      "",
      "2",
      "2",
      "235",
      "3",
      "2",
    ]);
    const checksums = receipts.map(({ checksum }) => checksum);
    expect(checksums.map((one) => checksums.indexOf(one))).toEqual([0, 1, 1, 3, 1, 0, 6, 7]);
    expect(receipts.map(({ entitlement }) => entitlement.where.region.join()).slice(-3)).toEqual(["EU,UK", "EU", "EU"]);
    expect(receipts.map(({ run }) => run).slice(-3)).toEqual([null, withdrawing.id, withdrawing.id]);
    expect([first, sync, withdrawing].map(({ delivered }) => Object.values(delivered.rows).join())).toEqual([
      "3,0,0",
      "1,1,1",
      "0,1,1",
    ]);
    expect(first.rows.loaded).toBe(4);
  });
});

test("a sync reads nothing from the share, until a wider type changes every row's hash", async () => {
  const project = await createProject({ primaryKeys: ["id"] });
  await project.put({ "a.csv": "id,amount\n1,10\n2,20\n" });
  await project.run();
  const reads = [];
  project.connectors = intercepting((name, call) => {
    if (/scan|project/.test(name)) reads.push(name);
    return call();
  });
  await project.put({ "b.csv": "id,amount,tags\n2,21,\n" });
  await project.run();
  expect(reads).toEqual([]);
  await project.put({ "c.csv": "id,amount\n2,21\n3,0.5\n" });
  await project.run();
  await project.backfill();
  expect((await lines(project)).slice(1)).toEqual(["sync +0 ~1 -0 =2", "sync +1 ~0 -0 =3", "backfill +0 ~0 -0 =3"]);
  const [, , widened, rebuilt] = await receiptsOf(project);
  expect(widened.checksum).toBe(rebuilt.checksum);
});

test.for(["duckdb", "delta"])(
  "in %s, masked columns count as they are delivered, and a window has its own receipt",
  async (to) => {
    const project = await createProject({
      to,
      primaryKeys: ["id"],
      exclude: ["cost"],
      partition: { column: "day" },
      where: { day: { last: "10d" } },
    });
    const check = auditReceipts(project);
    const runOn = (day) => project.attempt("run", { allowShrink: true }, { now: () => Date.parse(`2026-01-${day}`) });
    await project.put({ "a.csv": `${HEADER}1,EU,2026-01-01,10,1\n2,EU,2026-01-09,20,2\n3,,2026-01-09,,3\n` });
    await runOn("10");
    project.set({ mask: { region: "hash", amount: "null" } });
    await runOn("10");
    await project.put({ "b.csv": `${HEADER}2,EU,2026-01-09,21,9\n3,UK,2026-01-09,30,3\n` });
    await runOn("15");
    await project.attempt("backfill", {}, { now: () => Date.parse("2026-01-15") });
    expect((await lines(project)).slice(1)).toEqual([
      "withdrawal +0 ~2 -0 =3",
      "window +0 ~0 -1 =2",
      "sync +0 ~1 -0 =2",
      "backfill +0 ~0 -0 =2",
    ]);
    await check();
  },
);

test("an undo's entitlement covers the rows that syncs have delivered under a wider where", async () => {
  const project = await createProject({ where: { region: ["eu"] } });
  await project.put({ "a.csv": "id,region\n1,eu\n" });
  await project.run();
  project.set({ where: { region: ["eu", "us"] } });
  await project.put({ "b.csv": "id,region\n2,us\n", "c.csv": "id,region\n3,eu\n" });
  await project.run();
  await project.engine().undo(SALES, { file: "c.csv" });
  const { kind, entitlement } = (await receiptsOf(project)).at(-1);
  expect([await project.rows(), kind, entitlement.where]).toEqual([["1,eu", "2,us"], "undo", { region: ["eu", "us"] }]);
});

test("a change within a nested value counts, although the checksum leaves it out", async () => {
  const project = await createProject({ pattern: "overwrite" });
  for (const tag of ["a", "b"]) {
    await project.put({ "a.jsonl": `{"id":1,"tags":["${tag}"]}\n{"id":2,"tags":[]}\n` });
    await project.run();
  }
  expect(await lines(project)).toEqual(["backfill +2 ~0 -0 =2", "sync +1 ~0 -1 =2"]);
});

test.for([
  ["a repair", (project) => project.engine().verify(SALES, { repair: true }), "repair"],
  ["a range", (project) => project.backfill({ range: { from: "2026-01-01", to: "2026-01-02" } }), "range"],
])("%s accounts for what was changed by hand, and a purge for all that is left", async ([, mend, kind]) => {
  const project = await createTableProject({ primaryKeys: ["id"], cursor: "placed" });
  await project.insert([1, 1, "a"], [2, 2, "b"], [3, 3, "c"]);
  await project.run();
  await project.share.execute("UPDATE orders SET note = 'x' WHERE id = 2");
  if (kind === "repair") await project.share.execute("DELETE FROM orders WHERE id = 1");
  await mend(project);
  await project.engine().retire(SALES, { purge: true, yes: true });
  const lost = Number(kind === "repair");
  expect((await lines(project)).slice(1)).toEqual([
    `outside +0 ~0 -${lost} =${3 - lost}`,
    `${kind} +${lost} ~1 -0 =3`,
    "purge +0 ~0 -3 =0",
  ]);
  const [first, , mended] = await receiptsOf(project);
  expect(mended.checksum).toBe(first.checksum);
});

test("a mirror's receipts are in files, and a kill at any step loses and doubles none", async () => {
  const project = await createProject({ to: "local", ttl: "none" });
  await project.put({ "a.txt": "a", "b.txt": "b", "c.txt": "c" });
  await project.run();
  await project.put({ "a.txt": "aa", "d.txt": "d" });
  await project.remove("b.txt");
  const restore = checkpoint(project);
  const next = await sampleFaultSteps(project, "run", 4);
  const { checksum } = (await receiptsOf(project)).at(-1);
  expect(await lines(project)).toEqual(["backfill +3 ~0 -0 =3", "sync +1 ~1 -1 =3"]);
  for (let step = next(0), isCut = true; isCut; step = next(step)) {
    restore();
    isCut = await runWithFault(project, "run", "crash", step);
    await project.run();
    expect(await lines(project), `step ${step}`).toEqual(["backfill +3 ~0 -0 =3", "sync +1 ~1 -1 =3"]);
  }
  await project.share.remove("orders/c.txt");
  await project.engine().verify(SALES, { repair: true });
  expect((await lines(project)).slice(2)).toEqual(["outside +0 ~0 -1 =2", "repair +1 ~0 -0 =3"]);
  expect((await receiptsOf(project)).at(-1).checksum).toBe(checksum);
  if (hasPython) expect(asDocumented(`files_checksum(${JSON.stringify(project.path("share/orders"))})`)).toBe(checksum);
});

test("--from and --to go by the transfer's time zone, and a bad one is refused", async () => {
  const project = await createProject({ to: "local" });
  project.edit(({ transfers }) => Object.assign(transfers.sales, { timezone: "Asia/Tokyo" }));
  for (const time of ["2026-03-31T14:59:59Z", "2026-03-31T15:00:00Z"]) {
    await project.put({ [`${time.slice(11, 13)}.txt`]: "x" });
    await project.attempt("run", {}, { now: () => Date.parse(time) });
  }
  const kinds = async (query) => (await receiptsOf(project, query)).map(({ kind }) => kind);
  expect([await kinds({ to: "2026-03" }), await kinds({ from: "2026-04-01" })]).toEqual([["backfill"], ["sync"]]);
  await expect(kinds({ from: "March" })).rejects.toThrow('--from "March" is not a date.');
  await expect(kinds({ from: "2026-04", to: "2026-03" })).rejects.toThrow("is after --to");
});

describe.skipIf(!hasPython)("the documented method", () => {
  test("gives an unload's checksum from its Parquet files, for values of each type", async () => {
    const project = await createProject({ from: "duckdb", to: "local", cursor: "id" });
    await project.source.execute(`CREATE TABLE orders (id INTEGER, "Größe" VARCHAR, big UBIGINT, amount DECIMAL(9, 2),
      part DECIMAL(3, 3), wide DECIMAL(30, 1), ratio DOUBLE, small FLOAT, paid BOOLEAN, born DATE, placed TIMESTAMP,
      seen TIMESTAMPTZ, opens TIME, scan BLOB, token UUID, tags VARCHAR[])`);
    await project.source.execute(`INSERT INTO orders VALUES (-1, 'zwölf Boxkämpfer', 18446744073709551615, -12.5, 0.25, -1e25,
      -0.0, 0.1, true, '1965-03-01', '1969-12-31 23:59:59.5', '2026-01-01 12:00:00+02', '09:30:00.25', '\\x00\\xFF', uuid(), ['a'])`);
    await project.run();
    await project.source.execute(
      `INSERT INTO orders (id, "Größe", ratio, paid) VALUES (2, '', 1.5, false), (3, NULL, 'nan', NULL)`,
    );
    await project.run();
    const parts = Object.keys(await project.files()).filter((key) => key.endsWith(".parquet"));
    const paths = JSON.stringify(parts.map((key) => project.path(`share/orders/${key}`)));
    expect(await lines(project)).toEqual(["backfill +1 ~0 -0 =1", "sync +2 ~0 -0 =3"]);
    expect(asDocumented(`checksum(row for path in ${paths} for row in pq.read_table(path).to_pylist())`)).toBe(
      (await receiptsOf(project)).at(-1).checksum,
    );
  });
});
