// What a release has stored opens, whole, in every later version. `npm run release:fixture` adds this version's.
import { copyFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { queryFile } from "../support/duckdb-file.js";
import { hasMinio } from "../support/minio.js";
import { folderPlace } from "../support/places.js";
import { hasPostgres } from "../support/postgres/database.js";
import { amountsIn, inLanding, mirrored, TABLE_SHARES } from "../support/releases/places.js";
import { archivesOf, MADE_AT, openArchive, ordersOf, requireSuccess } from "../support/releases/project.js";
import { fact, inMarts, MARTS, markerOf } from "../support/releases/shares.js";
import { sampleTests } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";

const FROM_FILES = { transfers: ["duckdb", "postgres", "delta", "mirror"], entities: ["orders"] };

const isIdle = ({ kind, files, rows }) => kind === "sync" && files.loaded + files.removed + rows.loaded === 0;

async function expectAmounts(project, shares, target, expected) {
  for (const share of shares) expect(await amountsIn(project, share, target), `${share}.${target}`).toBe(expected);
}

async function drifted(project, scope = {}) {
  const { verifications } = await project.engine().verify(scope);
  expect(verifications).not.toEqual([]);
  return verifications.filter(({ error, drift }) => error ?? drift);
}

describe.skipIf(!hasMinio || !hasPostgres)("the state and the shares of", () => {
  sampleTests(1);

  test.each(archivesOf(""))("%s carry on, with no false recommendation", async (archive) => {
    const project = await openArchive(archive);
    const { home, recommended } = project;
    const engine = project.engine();
    const expectRows = async (expected) => {
      const sql = (table) => `SELECT string_agg(id || ':' || amount, ' ' ORDER BY id) AS rows FROM ${table}`;
      const found = [
        await queryFile(join(home, "share.duckdb"), sql("orders")),
        await project.database.query(sql("acme.orders")),
      ];
      expect(found).toEqual([[{ rows: expected }], [{ rows: expected }]]);
    };
    const expectNoDrift = async () => {
      const { verifications } = await engine.verify({});
      expect(verifications.map(({ error, drift }) => error ?? drift)).toEqual(Array(7).fill(false));
    };

    expect(await recommended()).toEqual([["flagged", "version", true]]);
    expect(project.tokens().find(readFileSync(join(home, "token.txt"), "utf8"))).toMatchObject({ role: "viewer" });
    expect(project.recipients().list().recipients).toMatchObject([{ name: "acme", share: "delta" }]);
    expect((await engine.history({}, 100)).runs).toHaveLength(26);
    await expectRows("1:1.50 4:4.75");

    // Only the flagged entity has anything to do.
    const runs = requireSuccess(await engine.run());
    expect(runs.filter(({ kind, files, rows }) => kind !== "sync" || files.loaded + rows.loaded > 0)).toMatchObject([
      { entity: "flagged" },
    ]);
    await expectNoDrift();

    requireSuccess(await engine.rollback(FROM_FILES));
    await expectRows("1:1.50 4:4.50");
    expect((await folderPlace(home, "folder").read("orders/"))["dt=2026-09-02/a.csv"]).toContain("4.50");
    requireSuccess(await engine.backfill(FROM_FILES, { range: { from: "2026-09-02", to: "2026-09-02" } }));

    // The row of key 2 is older than its deletion, which only a tombstone remembers.
    await project.put(ordersOf(3, "2,2,EU,9.00,false", "5,1,EU,5.50,false"));
    await project.mart("INSERT INTO facts VALUES (3, DATE '2026-09-03')");
    requireSuccess(await engine.run());
    await expectRows("1:1.50 4:4.75 5:5.50");
    await expectNoDrift();
    expect(await recommended()).toEqual([]);

    const { receipts } = await engine.receipts(FROM_FILES);
    for (const transfer of FROM_FILES.transfers) {
      const own = receipts.filter((one) => one.transfer === transfer);
      const sum = own.reduce(
        (total, one) => total + (one.files ?? one.rows).added - (one.files ?? one.rows).removed,
        0,
      );
      const { files, rowsAfter, checksum } = own.at(-1);
      expect(
        own.map(({ kind }) => kind),
        transfer,
      ).toEqual(["opening", "rollback", "range", "sync"]);
      expect([sum, rowsAfter, checksum?.length], transfer).toEqual(
        files ? [Object.keys(await folderPlace(home, "folder").read("orders/")).length, 0, 16] : [3, 3, 16],
      );
    }
  });

  test.each(archivesOf("-shares"))("%s keep tombstones, withheld values and expired rows", async (archive) => {
    const project = await openArchive(archive);
    const engine = project.engine();
    const expectFacts = async (expected) => {
      for (const mart of MARTS) await expectAmounts(project, ["duckdb"], mart, expected);
      await expectAmounts(project, ["bucket", "folder"], "facts", expected);
    };
    expect(await project.recommended()).toEqual([]);
    expect(requireSuccess(await engine.run()).filter((run) => !isIdle(run))).toEqual([]);
    await expectAmounts(project, TABLE_SHARES, "orders", "1:1.5 4:4.5");
    await expectAmounts(project, ["duckdb"], "drops", "1:1.5 2:2.5");
    await expectFacts("1:1.5 2:2.5 4:4.5");

    // Only key 4 wins. Key 1 loses to a withheld cursor, 2 and 6 to deletions, and 3 and 5 to another region's rows.
    const late = [1, 2, 3, 5, 6].map((id) => `${id},2,EU,9.00,false`);
    await project.put(inLanding(ordersOf(5, ...late, "4,4,EU,4.75,false")), MADE_AT);
    // The marker of `a` has vouched for a drop already.
    await project.put({ ...markerOf("c"), "landing/drops/a/1.csv": "id,amount\n7,7.5\n" }, MADE_AT + 1);
    await inMarts(project, fact(5, 3));
    requireSuccess(await engine.run());
    await expectAmounts(project, TABLE_SHARES, "orders", "1:1.5 4:4.75");
    await expectAmounts(project, ["duckdb"], "drops", "1:1.5 2:2.5 3:3.5");
    await expectFacts("1:1.5 2:2.5 4:4.5 5:5.5");
    expect(await drifted(project)).toEqual([]);

    // The previous generation comes back, and the next sync delivers again what it lacks.
    requireSuccess(await engine.rollback({}));
    await expectAmounts(project, TABLE_SHARES, "orders", "1:1.5 4:4.5 5:5.5");
    requireSuccess(await engine.run());
    await expectAmounts(project, TABLE_SHARES, "orders", "1:1.5 4:4.75");
    await expectFacts("1:1.5 2:2.5 4:4.5 5:5.5");
    expect(Object.keys(await mirrored(project, "orders"))).toEqual(
      [1, 2, 3, 4, 5].map((day) => `dt=2026-09-0${day}/a.csv`),
    );
    expect(await project.snowflake.query("SHOW GRANTS TO SHARE ACME")).toContainEqual(
      expect.objectContaining({ privilege: "SELECT", name: "VENDOR.ACME.ORDERS" }),
    );
    expect(await project.recommended()).toEqual([]);
  });

  test.each(archivesOf("-shares"))(
    "%s keep their rows if an old backup is restored after the upgrade",
    async (archive) => {
      const project = await openArchive(archive);
      const engine = project.engine();
      const backup = join(project.home, "old.bak");
      copyFileSync(join(project.home, ".freshet/state.db"), backup);
      const scope = { transfers: ["duckdb"] };
      requireSuccess(await engine.run(scope));
      await engine.restoreState(backup);

      const [run] = requireSuccess(await engine.run(scope));
      expect(run.warnings.join(" ")).toContain("Lost: the withheld values of");
      await expectAmounts(project, ["duckdb"], "orders", "1:1.5 4:4.5");
      requireSuccess(await engine.backfill(scope, { onExpired: "keep" }));
      await expectAmounts(project, ["duckdb"], "orders", "1:1.5 4:4.5");
    },
  );

  test.each(archivesOf("-shares"))("%s survive the loss of their archive after the upgrade", async (archive) => {
    const project = await openArchive(archive);
    const engine = project.engine();
    requireSuccess(await engine.run());
    rmSync(join(project.home, ".freshet/archive"), { recursive: true });
    requireSuccess(await engine.run());
    // The source still has the deletion of key 2, and the move of key 5.
    await project.put(inLanding(ordersOf(5, "2,2,EU,9.00,false", "5,2,EU,9.00,false", "4,4,EU,4.75,false")), MADE_AT);
    requireSuccess(await engine.run());
    await expectAmounts(project, TABLE_SHARES, "orders", "1:1.5 4:4.75");
    expect(await drifted(project)).toEqual([]);
    requireSuccess(await engine.backfill({}, { onExpired: "keep" }));
    await expectAmounts(project, TABLE_SHARES, "orders", "1:1.5 4:4.75");
    await expectAmounts(project, ["bucket", "folder"], "facts", "1:1.5 2:2.5 4:4.5");
  });

  test.each(archivesOf("-unfinished"))("%s settle open commits once, and resume paused backfills", async (archive) => {
    const project = await openArchive(archive);
    const engine = project.engine();
    expect(await project.recommended()).toEqual([]);
    const runs = requireSuccess(await engine.run({ entities: ["reached", "unreached", "switched"] }));
    const delivering = runs.filter((run) => run.transfer !== "mirror" && !isIdle(run));
    expect(delivering.map(({ entity }) => entity)).toEqual(Array(6).fill("unreached"));

    const { backfills } = await engine.listBackfills({ statuses: ["paused"] });
    expect(backfills).toHaveLength(7);
    const read = [];
    const watching = intercepting((name, call, [file]) => {
      if (name === "read") read.push(file.key);
      return call();
    }, "source");
    for (const { id, entity } of backfills)
      requireSuccess(await (entity === "paused_full" ? project.engine(watching) : engine).manageBackfill("resume", id));
    // The paused full backfill reads each file that the archive lacks once.
    expect(read).toEqual([...new Set(read)]);
    expect(read).toContain("orders/dt=2026-09-01/a.csv");

    for (const target of ["reached", "unreached", "paused_range"]) {
      await expectAmounts(project, TABLE_SHARES, target, "2:2.5 3:3.75");
      expect((await mirrored(project, target))["dt=2026-09-04/a.csv"]).toContain("3.75");
    }
    for (const target of ["paused_full", "switched"]) await expectAmounts(project, ["duckdb"], target, "2:2.5 3:3.75");
    for (const target of ["reached", "unreached"])
      await expectAmounts(project, ["folder"], target, "1:1.5 2:2.5 3:3.5");
    expect(await project.recommended()).toEqual([]);
  });
});
