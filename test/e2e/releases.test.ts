// What a release has stored opens, whole, in every later version. `npm run release:fixture` adds this version's.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { queryFile } from "../support/duckdb-file.js";
import { hasMinio } from "../support/minio.js";
import { CHECKOUT } from "../support/peers.js";
import { folderPlace } from "../support/places.js";
import { hasPostgres } from "../support/postgres/database.js";
import { openProject, ordersOf, requireSuccess } from "../support/release.js";
import { scratchFolder } from "../support/stores.js";

const RELEASES = join(CHECKOUT, "test/releases");
const FROM_FILES = { transfers: ["duckdb", "postgres", "delta", "mirror"], entities: ["orders"] };

describe.skipIf(!hasMinio || !hasPostgres)("the state and the shares of", () => {
  test.each(readdirSync(RELEASES))("%s carry on, with no false recommendation", async (archive) => {
    const home = scratchFolder();
    execFileSync("tar", ["-xzf", join(RELEASES, archive), "-C", home]);
    const project = await openProject(home);
    const engine = project.engine();
    const recommended = async () =>
      (await engine.status()).transfers.flatMap(({ entities }) =>
        entities.flatMap(
          ({ name, backfill, error }) => error ?? backfill.reasons.map(({ code }) => [name, code, backfill.onNextRun]),
        ),
      );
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
  });
});
