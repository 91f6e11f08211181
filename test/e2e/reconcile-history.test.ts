// Reconciling meets kept history, other customers' rows and changed settings.
import { describe, expect, test } from "vitest";
import { sampleTests } from "../support/sample.js";
import { tableCustomers } from "../support/table-customers.js";

sampleTests(3);

const MERGE = { primaryKeys: ["id"], cursor: "seen" };
const APPEND = { cursor: "seen" };
const KEEP = { onExpired: "keep" };
const only = (...region: string[]) => ({ where: { region } });

describe("a sync under merge", () => {
  test("keeps a small purge's rows, although an earlier purge has spared more", async () => {
    const project = await tableCustomers([{}], MERGE);
    await project.source.execute("INSERT INTO orders SELECT range, range, 'eu', 'n', 's' FROM range(20)");
    await project.all();
    await project.source.execute("DELETE FROM orders WHERE id BETWEEN 2 AND 9");
    await project.all("backfill", {}, KEEP);
    await project.source.execute("DELETE FROM orders WHERE id IN (10, 15)");
    const { verifications } = await project.engine().verify({ transfers: ["c0"] });
    expect.soft(verifications[0]?.counts).toMatchObject({ expired: 8, undecided: 1, extra: 1 });
    await project.all();
    const ids = await project.rowsOf(0);
    expect([ids.length, ids.includes("10"), ids.includes("15")]).toEqual([19, true, false]);
  });

  test("finds every spelling of a key that columns converts", async () => {
    const project = await tableCustomers([{ primaryKeys: ["note"], columns: { note: "integer" } }], MERGE);
    await project.source.execute(
      "INSERT INTO orders SELECT range, range, 'eu', range, 's' FROM range(1000); INSERT INTO orders VALUES (2000, 400, 'eu', '500.0', 's')",
    );
    await project.all();
    await project.source.execute("DELETE FROM orders WHERE id = 2000");
    await project.all();
    expect(await project.rowsOf(0)).toHaveLength(1000);
  });

  test("doesn't apply a deletion under other keys that were dismissed", async () => {
    const project = await tableCustomers([{ primaryKeys: ["id", "region"] }], MERGE);
    await project.add([1, 1, "eu"], [2, 2, "eu"], [3, 3, "eu"], [1, 4, "us"]);
    await project.all();
    await project.source.execute("DELETE FROM orders WHERE region = 'us'");
    await project.all();
    project.change(0, { primaryKeys: ["id"] });
    await project.engine().dismiss({ transfers: ["c0"] }, "Checked");
    await project.source.execute("DELETE FROM orders WHERE id = 1");
    await project.all("backfill", {}, KEEP);
    expect(await project.rowsOf(0)).toEqual(["1", "2", "3"]);
  });
});

describe("an appended table has a row once", () => {
  async function delivered() {
    const project = await tableCustomers([only("eu"), only("us")], APPEND);
    await project.add([1, 1, "eu"], [2, 2, "us"]);
    await project.all();
    return project;
  }

  test("in kept history, if a sync delivered it when where had widened", async () => {
    const project = await delivered();
    project.change(0, only("eu", "us"));
    await project.all();
    await project.source.execute("DELETE FROM orders");
    await project.add([3, 3, "eu"], [4, 4, "us"]);
    await project.all("backfill", { transfers: ["c0"] }, KEEP);
    expect(await project.rowsOf(0)).toEqual(["1", "2", "3", "4"]);
  });

  test("after a revert and a rollback, if a wider where was dismissed", async () => {
    const project = await delivered();
    const scope = { transfers: ["c0"] };
    project.change(0, only("eu", "us"));
    await project.engine().dismiss(scope, "Checked");
    await project.all("run", scope);
    await project.all("backfill", scope);
    await project.all("rollback", scope);
    expect.soft(await project.rowsOf(0)).toEqual(["1", "2"]);
    project.change(0, only("eu"));
    await project.all("run", scope);
    project.change(0, only("eu", "us"));
    await project.all("run", scope);
    expect(await project.rowsOf(0)).toEqual(["1", "2"]);
  });

  test.each([
    [1, "us"],
    [2, "eu"],
  ])("after a revert, if row %s moved to %s while a tenant was withdrawn", async (id, region) => {
    const project = await tableCustomers([only("eu", "us")], APPEND);
    await project.add([1, 1, "eu"], [2, 2, "us"], [3, 3, "eu"], [4, 4, "eu"]);
    await project.all();
    project.change(0, only("eu"));
    await project.all();
    await project.source.execute(`UPDATE orders SET region = '${region}' WHERE id = ${id}`);
    await project.all();
    project.change(0, only("eu", "us"));
    for (const _ of [1, 2]) {
      await project.all();
      expect(await project.rowsOf(0)).toEqual(["1", "2", "3", "4"]);
    }
  });

  test("in kept history, if it was another customer's, and was updated below the cursor", async () => {
    const project = await delivered();
    await project.add([3, 3, "eu"], [4, 4, "us"]);
    await project.all();
    await project.source.execute("UPDATE orders SET note = 'edited' WHERE id = 2");
    await project.all();
    await project.source.execute("DELETE FROM orders WHERE id < 3");
    project.change(0, only("eu", "us"));
    await project.all("backfill", { transfers: ["c0"] }, KEEP);
    expect(await project.rowsOf(0)).toEqual(["1", "2", "3", "4"]);
  });
});
