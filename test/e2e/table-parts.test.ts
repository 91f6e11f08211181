// A full backfill reads a large table in parts, and resumes from those that it has archived.
import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { NO_LOG } from "../../src/engine/context/engine-options.js";
import { sampleTests } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";
import { tableCustomers } from "../support/table-customers.js";
import { WAREHOUSES } from "../support/warehouses.js";

sampleTests(3);

const MERGE = { primaryKeys: ["id"], cursor: "seen" };
const APPEND = { pattern: "append", cursor: "seen" };
const BY_KEY = { primaryKeys: ["id"] };
const C0 = { transfers: ["c0"] };

async function projectWith(settings, entities = [{}]) {
  const project = await tableCustomers(entities, { backfill: { rowsPerPart: 4 }, ...settings });
  await project.add(...Array.from({ length: 12 }, (_, at) => [at + 1, at + 1, at % 2 ? "US" : "EU"]));
  return Object.assign(project, {
    /** Does `work` once, when the source has given its `n`th part. */
    afterPart(n, work) {
      let left = n;
      // Neither the sample nor the plan's extract has a bound.
      project.hooks.after = async ({ name, request }) =>
        name === "extract" && (request.from || request.below) && --left === 0 && work();
    },
    /** Interrupts a run as it reads its `n`th part, which therefore isn't archived, once the one before is. */
    async cutOffAt(n) {
      const controller = new AbortController();
      let archived = 0;
      const log = { ...NO_LOG, info: ({ part }) => (archived = part ?? archived) };
      project.afterPart(n, async () => {
        await vi.waitUntil(() => archived === n - 1, { timeout: 60_000 });
        controller.abort();
      });
      expect((await project.engine({ signal: controller.signal, log }).run()).runs[0].status).toBe("failed");
    },
    async expectSource(filter = "true") {
      const rows = await project.source.query(`SELECT id, seen, region FROM orders WHERE ${filter}`);
      expect(await project.rowsOf(0, 3)).toEqual(rows.map((row) => Object.values(row).join()).sort());
    },
    bounds: () =>
      project
        .extracts()
        .filter(({ name }) => name === "extract")
        .map(({ request: { from, below } }) => `${from?.value ?? ""}-${below?.value ?? ""}`),
  });
}

describe("a full backfill from a table", () => {
  test.each(WAREHOUSES)(
    "reads $name in parts, once for all customers, with the rows that have no cursor",
    async ({ name }) => {
      const project = await projectWith({ from: name, ...APPEND }, [
        { where: { region: "EU" } },
        { where: { region: "US" } },
      ]);
      await project.add([13, null, "EU"]);
      const [{ warnings }] = await project.all();
      expect(project.bounds()).toEqual(["-4", "4-7", "7-10", "10-12", "12-"]);
      expect(warnings).toEqual([expect.stringMatching(/read in 5 parts by "seen"\. The newest part was read last/i)]);
      expect(await project.rowsOf(0)).toEqual(["1", "11", "13", "3", "5", "7", "9"]);
      expect((await project.all()).map(({ rows }) => rows.loaded)).toEqual([0, 0]);
    },
  );

  test.each([MERGE, APPEND, BY_KEY])("goes on after the parts that it had archived, under %j", async (settings) => {
    const project = await projectWith(settings);
    await project.cutOffAt(3);
    const [{ warnings }] = await project.all();
    expect(project.bounds()).toEqual(settings.cursor ? ["9-12", "12-"] : ["9-"]);
    // Under merge the parts are then compared with the source, which reads no row again.
    const compared = project.calls.filter(({ name }) => name === "extractDiffering").map(({ result }) => result.rows);
    expect(compared).toEqual(settings.primaryKeys ? [0] : []);
    expect(warnings).toEqual([expect.stringMatching(/2 of them by an earlier attempt/)]);
    await project.expectSource();
  });

  test.each([MERGE, APPEND, BY_KEY])(
    "loses and doubles no row that changes while it is cut off, under %j",
    async (settings) => {
      const project = await projectWith(settings, [{ where: { region: "EU" } }]);
      await project.cutOffAt(3);
      await project.source.execute(`UPDATE orders SET seen = 20 WHERE id IN (1, 11);
      UPDATE orders SET seen = 21, region = 'US' WHERE id = 3; UPDATE orders SET seen = 22, region = 'EU' WHERE id = 2;
      DELETE FROM orders WHERE id = 7`);
      await project.add([13, 23, "EU"]);
      await project.all();
      if (settings === MERGE) expect(project.bounds()).not.toContain("-5");
      if (settings.cursor) await project.expectSource("region = 'EU'");
      await project.all();
      await project.expectSource("region = 'EU'");
    },
  );

  test("takes one snapshot in the end if an append's rows keep moving", async () => {
    const project = await projectWith(APPEND);
    let id = 0;
    project.hooks.after = async ({ name, request }) => {
      if (name === "extract" && request.below && !request.from)
        await project.source.execute(`UPDATE orders SET seen = 99 WHERE id = ${++id}`);
    };
    await project.all();
    expect(project.bounds().at(-1)).toBe("-");
    await project.expectSource();
  });

  test.each([
    ["id < 7", "always"],
    ["id < 7", "never"],
    ["id BETWEEN 2 AND 6", "always"],
  ])("counts as expired what a purge of %s takes between two parts, with reconcile: %s", async (purged, reconcile) => {
    const project = await projectWith({ ...MERGE, reconcile });
    await project.all();
    project.afterPart(1, () => project.source.execute(`DELETE FROM orders WHERE ${purged}`));
    await project.all("backfill", C0, { onExpired: "keep" });
    expect(await project.rowsOf(0)).toHaveLength(12);
  });

  test("pauses between parts, and doesn't undo what syncs deliver meanwhile", async () => {
    const project = await projectWith(MERGE);
    await project.all();
    let id = "";
    project.afterPart(2, async () => {
      [{ id }] = (await project.cli("backfills", "list", "--json")).json.backfills;
      expect((await project.cli("backfills", "pause", id)).code).toBe(0);
    });
    expect((await project.engine().backfill(C0)).runs[0].blockers).toMatchObject([{ code: "paused" }]);
    await project.source.execute("UPDATE orders SET seen = 20, region = 'JP' WHERE id = 2");
    await project.all();
    const { code, stdout } = await project.cli("backfills", "resume", id);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/2 of them by an earlier attempt/)]);
    await project.expectSource();
  });

  test("reads the source afresh after a failure that correcting it would cure", async () => {
    const project = await projectWith({ ...MERGE, columns: { note: "int" } });
    await project.source.execute("UPDATE orders SET note = CASE WHEN id = 11 THEN 'x' ELSE '1' END");
    expect((await project.engine().run()).runs[0].error.code).toBe("schema");
    await project.source.execute("UPDATE orders SET note = '2', region = 'JP'");
    await project.all();
    await project.expectSource();
  });

  test.each([{ pattern: "overwrite" }, MERGE])(
    "has a finished snapshot for its checkpoint, under %j",
    async (settings) => {
      const project = await projectWith({ ...settings, backfill: {} });
      const controller = new AbortController();
      const stopping = (name, call) => (name === "publish" ? controller.abort() : undefined) ?? call();
      const connectors = intercepting(stopping, "share", project.connectors);
      expect((await project.engine({ connectors, signal: controller.signal }).run()).runs[0].status).toBe("failed");
      const [{ warnings }] = await project.all();
      expect([project.extracts(), warnings]).toEqual([[], [expect.stringMatching(/archived one whole snapshot/)]]);
      await project.expectSource();
    },
  );

  test("resumes after SIGKILL", async () => {
    const project = await projectWith(MERGE);
    project.edit((config) => Object.assign(config.transfers.c0, { rateLimit: { requests: 2 } }));
    const child = project.start("run", "--json");
    child.stderr.on("data", (chunk) => String(chunk).includes("part archived") && child.kill("SIGKILL"));
    await once(child, "close");
    project.edit((config) => delete config.transfers.c0.rateLimit);
    const [{ warnings }] = await project.all();
    expect([project.bounds().includes("-5"), warnings]).toEqual([false, [expect.stringMatching(/earlier attempt/)]]);
    await project.expectSource();
  });
});
