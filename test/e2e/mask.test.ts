import { rmSync } from "node:fs";
import { PutBucketVersioningCommand } from "@aws-sdk/client-s3";
import { describe, expect, test } from "vitest";
import { createBucket, hasMinio } from "../support/minio.js";
import { hasPostgres } from "../support/postgres/database.js";
import { postgresPlace } from "../support/postgres/kinds.js";
import { createProject, daysAgo } from "../support/project.js";
import { sampleCases, sampleTests } from "../support/sample.js";
import { filesIn, textOfBucket, textOfDatabase, textOfFiles } from "../support/stored-text.js";
import { WAREHOUSES } from "../support/warehouses.js";

sampleTests(4);

const ORDERS = { transfers: ["sales"], entities: ["orders"] };
const HASH = expect.stringMatching(/^[0-9a-f]{64}$/);
const MERGED = { primaryKeys: ["email"], cursor: "version", deleteFlags: ["gone"], partition: { column: "day" } };
const MASK = { mask: { email: "hash", phone: null } };
const DAY = daysAgo(3).toISOString().slice(0, 10);

const STATISTICS = "SELECT histogram_bounds::text, most_common_vals::text FROM pg_stats WHERE schemaname = 'acme'";

const csv = (...rows) =>
  `name,email,phone,version,gone,day\n${rows.map(([name, version, gone = false]) => `${name},raw-${name}@x,raw-${version},${version},${gone},${DAY}\n`).join("")}`;

/** Each row's name, email, phone and version. */
const people = async (project) => (await project.rows()).map((row) => row.split(",").slice(0, 4));
const verify = async (project, request = {}) => (await project.engine().verify(ORDERS, request)).verifications[0];

/** The raw values in the share's files, or for a server in its table. */
async function rawValues(project, to) {
  const isServer = ["postgres", "snowflake"].includes(to);
  const text = isServer
    ? String(await project.rows())
    : await textOfFiles(filesIn(project.home, "share", "_freshet_share"));
  return text.match(/raw-/g) ?? [];
}

describe.for(sampleCases(["delta", ...WAREHOUSES.map(({ name }) => name)], 1))("to %s", (to) => {
  test("a new mask leaves no raw value, and a hashed key merges, deletes and is taken back", async () => {
    const project = await createProject({ to, ...MERGED, backfill: { onChange: "pause" } });
    await project.put({ "a.csv": csv(["ann", 1], ["bo", 1], ["cy", 1]) });
    await project.run();
    await project.backfill();
    expect(await rawValues(project, to)).not.toEqual([]);

    project.set(MASK);
    expect((await project.status()).exposed.unmasked).toEqual(["email", "phone"]);
    expect((await project.run()).withdrawal.removed.unmasked).toEqual(["email", "phone"]);
    const first = await people(project);
    expect(first).toEqual(["ann", "bo", "cy"].map((name) => [name, HASH, "", "1"]));
    expect([await rawValues(project, to), await project.reasons()]).toEqual([[], []]);

    await project.put({ "b.csv": csv(["ann", 2], ["bo", 2, true]) });
    await project.run();
    expect(await people(project)).toEqual([["ann", first[0][1], "", "2"], first[2]]);
    await project.engine().undo(ORDERS, { file: "b.csv" });
    expect(await people(project)).toEqual(first);
    await project.rollback();
    expect([await people(project), await rawValues(project, to)]).toEqual([first, []]);
  });
});

test("verify, a repair, a range and its rollback work on masked values, and removing a mask needs a backfill", async () => {
  const project = await createProject({ ...MERGED, ...MASK, where: { email: ["raw-ann@x", "raw-bo@x"] } });
  await project.put({ "a.csv": csv(["ann", 1], ["bo", 1], ["cy", 1]) });
  await project.run();
  const first = await people(project);
  expect([first.length, (await verify(project)).differences]).toEqual([2, []]);
  await project.share.execute("UPDATE orders SET email = 'edited' WHERE name = 'ann'");
  expect((await verify(project, { repair: true })).differences).toMatchObject([{ rows: 1 }]);
  expect(await people(project)).toEqual(first);

  await project.put({ "a.csv": csv(["ann", 1], ["bo", 3]) });
  await project.backfill({ range: { from: DAY, to: DAY } });
  expect(await people(project)).toEqual([first[0], ["bo", first[1][1], "", "3"]]);
  await project.rollback();
  expect([await people(project), await rawValues(project, "duckdb")]).toEqual([first, []]);

  project.set({ mask: { email: "hash" } });
  await project.run();
  expect([await project.reasons(), await rawValues(project, "duckdb")]).toEqual([["mask"], []]);
  expect((await project.dismiss()).status).not.toBe("succeeded");
  await project.backfill();
  expect((await people(project))[0]).toEqual(["ann", first[0][1], "raw-1", "1"]);
});

test("a notice names no date of a masked partition column", async () => {
  const project = await createProject({ ...MERGED, mask: { day: "null" } });
  await project.put({ "a.csv": csv(["ann", 1]) });
  await project.run();
  await project.put({ "a.csv": csv(["ann", 2]) });
  expect((await project.backfill({ range: { from: DAY, to: DAY } })).changed).toEqual([DAY]);
  expect(await project.share.query("SELECT changed, message FROM _freshet_notices_orders")).toEqual([
    {
      changed: null,
      message: "A backfill was published. Data of any date may have changed. The schema did not change.",
    },
  ]);
});

test("from a table: one share's entities join on a hash, which another share doesn't have and widening doesn't change", async () => {
  const project = await createProject({ from: "duckdb", primaryKeys: ["id"], mask: { id: "hash", ref: "hash" } });
  await project.source.execute(`CREATE TABLE orders AS FROM (VALUES ('a', 7, 8), ('b', 8, NULL)) AS t(name, id, ref)`);
  project.edit(({ shares, transfers }) => {
    const { orders } = transfers.sales.entities;
    transfers.sales.entities.again = structuredClone(orders);
    shares.folder = { type: "local", path: "other" };
    const entities = { orders: { ...structuredClone(orders), fileOptions: { format: "csv" } } };
    transfers.other = { source: "landing", share: "folder", entities };
  });
  expect((await project.engine().run()).runs.map(({ status }) => status)).toEqual(Array(3).fill("succeeded"));
  const [a, b] = (await project.rows()).map((row) => row.split(","));
  expect([a, b, await project.rows("again")]).toEqual([["a", HASH, b[1]], ["b", HASH, ""], await project.rows()]);
  const unloaded = await textOfFiles(filesIn(project.home, "other"));
  expect([/^a,[0-9a-f]{64},/m.test(unloaded), unloaded.includes(a[1])]).toEqual([true, false]);

  await project.source.execute("ALTER TABLE orders ALTER id TYPE DECIMAL(20, 2); DELETE FROM orders WHERE name = 'b'");
  await project.source.execute("UPDATE orders SET name = 'c'");
  await project.run({ allowShrink: true });
  expect([await project.rows(), (await verify(project)).differences]).toEqual([[`c,${a[1]},${a[2]}`], []]);
  await project.share.execute("UPDATE orders SET ref = 'edited'");
  await verify(project, { repair: true });
  expect(await project.rows()).toEqual([`c,${a[1]},${a[2]}`]);
});

test.for([".freshet/archive", ".freshet"])("once %s is lost, expired rows keep their hashes", async (lost) => {
  const project = await createProject({ ttl: "30d", ...MASK, backfill: { onExpired: "keep" } });
  await project.put({ "a.csv": csv(["ann", 1]) }, daysAgo(50));
  await project.put({ "b.csv": csv(["bo", 1]) });
  await project.run();
  const [ann] = await people(project);
  await project.remove("a.csv");
  rmSync(project.path(lost), { recursive: true });
  await project.backfill({ adopt: true });
  project.set({ columns: { version: "string" } });
  await project.backfill();
  expect(await people(project)).toEqual([ann, ["bo", HASH, "", "1"]]);
});

test("a masked column that comes from a folder's name doesn't get out in _freshet_file", async () => {
  const project = await createProject({ rename: { who: "email" } });
  await project.put({ "who=raw-1/a.csv": "id\n1\n" });
  await project.run();
  project.set({ mask: { email: "hash" } });
  expect((await project.attempt()).error.message).toMatch(/"email".*Add _freshet_file to exclude/);
  project.set({ exclude: ["_freshet_file"] });
  await project.put({ "who=raw-2/a.csv": "id\n2\n" });
  await project.run();
  expect([(await project.rows()).length, await rawValues(project, "duckdb")]).toEqual([2, []]);
});

test("a mask that names no column, or whose column has a new name, stops the run", async () => {
  const project = await createProject();
  await project.put({ "a.csv": "id,email\n1,raw-1\n" });
  await project.run();
  project.set({ mask: { emial: "hash" } });
  expect((await project.attempt()).error.message).toMatch(/mask names the column "emial".*Did you mean "email"/s);
  project.set({ mask: { email: "hash" } });
  await project.run();
  expect(await project.reasons()).toEqual([]);
  await project.backfill();
  project.set({ mask: { emial: "hash" } });
  expect((await project.attempt("rollback")).error.message).toMatch(/mask names the column "emial"/);
  project.set({ mask: { email: "hash" } });
  await project.put({ "b.csv": "id,contact\n2,raw-2\n" });
  expect((await project.attempt("backfill")).error.message).toMatch(/lacks the column "email".*the new "contact"/);
  expect(await rawValues(project, "duckdb")).toEqual([]);
});

test.skipIf(!hasMinio || !hasPostgres)(
  "a search of every file, object version and table on the shares' side finds no raw value",
  { timeout: 240_000 },
  async () => {
    const [project, postgres, bucket] = [await createProject(), await postgresPlace(), await createBucket()];
    const versioning = { Bucket: bucket.name, VersioningConfiguration: { Status: "Enabled" } };
    await bucket.client.send(new PutBucketVersioningCommand(versioning));
    const inBucket = (prefix) => ({ ...bucket.settings, type: "s3", prefix });
    const shares = {
      acme: project.config.shares.acme,
      database: postgres.settings,
      lake: { type: "delta", store: inBucket("lake/") },
      folder: { type: "local", path: "share-folder" },
      bucket: inBucket("files/"),
    };
    const own = { folder: { export: { format: "parquet" } }, bucket: { export: { format: "csv" }, ...MERGED } };
    const deliver = (settings) =>
      project.edit((config) => {
        const orders = (share) => structuredClone({ ...(own[share] ?? MERGED), ...settings });
        const transfer = (share) => [share, { source: "landing", share, entities: { orders: orders(share) } }];
        Object.assign(config, { shares, transfers: Object.fromEntries(Object.keys(shares).map(transfer)) });
      });
    async function foundAfter(kind) {
      const { runs } = await project.engine()[kind]({ transfers: Object.keys(shares) });
      expect(runs.filter(({ status }) => status !== "succeeded")).toEqual([]);
      const inFolder = (name) => textOfFiles(filesIn(project.home, name, `_freshet_${name}`));
      const texts = [
        await inFolder("share.duckdb"),
        (await textOfDatabase(postgres.admin)) + JSON.stringify(await postgres.admin.query(STATISTICS)),
        await textOfBucket(bucket, (key) => key.includes("lake/")),
        await inFolder("share-folder"),
        await textOfBucket(bucket, (key) => !key.includes("lake/")),
      ];
      return texts.map((text) => [/raw-/.test(text), text.includes("annabel")].join());
    }
    deliver({});
    await project.put({ "a.csv": csv(["annabel", 1], ["bo", 1]) });
    await foundAfter("run");
    await project.put({ "b.csv": csv(["annabel", 2]) });
    expect(await foundAfter("backfill")).toEqual(Array(5).fill("true,true"));
    // A table with settings of its own is refilled in place.
    await postgres.admin.query("ALTER TABLE acme.orders SET (fillfactor = 90)");
    deliver({ mask: { email: "hash" }, exclude: ["phone"] });
    await project.put({ "c.csv": csv(["cy", 1]) });
    for (const kind of ["run", "rollback"]) expect(await foundAfter(kind), kind).toEqual(Array(5).fill("false,true"));
  },
);
