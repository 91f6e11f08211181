// Seeded sequences of arrivals, edits of `where` and a moving clock. The share always equals a plain filter of the rows.

import { expect, test } from "vitest";
import { DAY, HOUR } from "../../src/domain/duration.js";
import { hasPostgres } from "../support/postgres/database.js";
import { createProject } from "../support/project.js";
import { draw, sampleSize } from "../support/sample.js";
import { IS_QUICK } from "../support/sample-settings.js";

const ORDERS = { transfers: ["sales"], entities: ["orders"] };
const TABLE = hasPostgres ? "postgres" : "duckdb";
const KINDS = [
  { from: "local", primaryKeys: ["id"], cursor: "version" },
  { from: TABLE, cursor: "version", select: ["id", "version"] },
  { from: "local", to: "delta" },
  { from: TABLE, to: TABLE, primaryKeys: ["id"], cursor: "version" },
  { from: "duckdb", to: "local", fileOptions: { format: "csv" }, cursor: "version", select: ["id", "version", "seen"] },
  { from: "duckdb", pattern: "overwrite" },
  { from: "local", primaryKeys: ["id"], select: ["version", "region"] },
  { from: "local", primaryKeys: ["id"], mask: { id: "hash", seen: "null" } },
  ...(IS_QUICK ? [] : [{ from: "snowflake", to: "snowflake", cursor: "version" }]),
];
const REGIONS = ["EU", "UK", "US", "us", null];
const EDITS = {
  region: [undefined, ["EU", "UK"], { not: ["US"] }, { not: ["US", "UK"] }, { from: "F" }],
  amount: [undefined, { from: 9 }, { from: 10, to: 100 }, { to: 99.5, not: [9] }],
  seen: [{ last: "3d" }, { last: "3d" }, { last: "36h" }, { last: "6d" }, undefined],
};

function meets(value, criterion, now) {
  if (criterion === undefined || Array.isArray(criterion)) return criterion?.includes(value) ?? true;
  const { not = [], from = value, to = value, last } = criterion;
  const start = last ? now - Number.parseInt(last, 10) * (last.endsWith("d") ? DAY : HOUR) : value;
  const isExcluded = not.some((one) => String(one).toLowerCase() === String(value).toLowerCase());
  return value !== null && !isExcluded && value >= from && value <= to && value >= start;
}

const written = (time) => time && new Date(time).toISOString().slice(0, 19).replace("T", " ");

test.for([...Array(sampleSize(2, 36)).keys()])("sequence %i", { timeout: 120_000 }, async (round) => {
  let draws = 0;
  const pick = (items) => items[draw(`where ${round} ${draws++}`) % items.length];
  const kind = KINDS[(round + draw("where")) % KINDS.length];
  const where = { region: EDITS.region[2], amount: EDITS.amount[1], seen: EDITS.seen[0] };
  const project = await createProject({ ttl: "none", ...kind, where });
  let now = Math.floor(Date.now() / HOUR) * HOUR + HOUR;
  project.options.now = () => now;
  project.edit((config) => Object.assign(config, { archive: { keepUnusedFor: pick(["1h", "90d"]) } }));
  if (kind.from !== "local")
    await project.source.execute(
      "CREATE TABLE orders (id BIGINT, version BIGINT, region VARCHAR, amount BIGINT, seen TIMESTAMP(6))",
    );
  const rows = [];
  const add = async (fresh) => {
    const values = fresh.map((row) => Object.values({ ...row, seen: written(row.seen) }));
    const lines = ["id,version,region,amount,seen", ...values.map(String)].join("\n");
    const tuples = values.map((row) => `(${row.map((one) => (typeof one === "string" ? `'${one}'` : String(one)))})`);
    const replaced = kind.primaryKeys ? `DELETE FROM orders WHERE id IN (${fresh.map(({ id }) => id)});` : "";
    if (kind.from === "local") await project.put({ [`${rows.length + 100}.csv`]: lines });
    else await project.source.execute(`${replaced} INSERT INTO orders VALUES ${tuples}`);
    rows.push(...fresh);
  };
  const versionAt = kind.select?.indexOf("version") ?? 1;
  const shown = async () => (await project.delivered()).map((line) => Number(line.split(",")[versionAt])).sort();
  const due = () =>
    (kind.primaryKeys ? [...new Map(rows.map((row) => [row.id, row])).values()] : rows)
      .filter((row) => Object.entries(where).every(([name, criterion]) => meets(row[name], criterion, now)))
      .map(({ version }) => version)
      .sort();

  let isBehind = false;
  for (let step = 0; step < 8; step++) {
    const first = pick([1, 4, 7]);
    const fresh = [0, 1, 2, 3, 4, 5].map((at) => ({
      id: first + at,
      version: rows.length + at + 1,
      region: pick(at % 2 === 0 ? ["EU", "UK"] : REGIONS),
      amount: pick(at % 2 === 0 ? [10, 99] : [8, 9, 100, 101, null]),
      seen: pick([0, 0, 12, 36, 72, 100].map((hours) => now - hours * HOUR).concat(at === 5 ? [null] : [])),
    }));
    if (step === 0 || pick([true, true, false])) await add(fresh);
    const edited = step > 0 && pick([undefined, undefined, "seen", ...Object.keys(EDITS)]);
    const before = where[edited];
    if (edited) where[edited] = pick(EDITS[edited]);
    const onlyNarrows = !kind.select && (before === undefined || where[edited]?.last === "36h");
    project.set({ where });
    const label = `step ${step} of ${JSON.stringify(kind)}: ${JSON.stringify(where)}`;
    await project.run({ allowShrink: true });
    const reasons = await project.reasons();
    if (!isBehind && (!edited || onlyNarrows)) expect(reasons, label).toEqual([]);
    // While a backfill is put off, the share may lack rows, and has none too many. `select` may leave that to it too.
    isBehind = reasons.length > 0 && step < 7 && !kind.select && pick([true, false]);
    if (reasons.length > 0 && !isBehind) await project.backfill({ allowShrink: true });
    const found = await shown();
    expect(found, label).toEqual(due().filter((version) => !isBehind || found.includes(version)));
    now += pick([1, 12, 24, 36]) * HOUR;
  }
  const { receipts } = await project.engine().receipts(ORDERS, { limit: 1000 });
  expect(receipts.reduce((sum, { rows: { added, removed } }) => sum + added - removed, 0)).toBe((await shown()).length);
  const [{ status, drift, summary }] = (await project.engine().verify(ORDERS)).verifications;
  expect([status, drift], summary).toEqual(["succeeded", false]);
});
