import { cpSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { inspectFile, openConfigEditor, openDatasetEditor } from "../../src/index.js";
import { createProject } from "../support/project.js";

const FILES = {
  "1.csv": "id,seen,region,email\n1,5,eu,ann@x.test\n2,1,us,bo@x.test\n3,1,eu,cy@x.test\n",
  "2.csv": "id,seen,region,email\n1,2,eu,ann@y.test\n4,1,us,di@x.test\n",
};

async function delivered(settings = {}) {
  const project = await createProject({ pattern: "merge", primaryKeys: ["id"], fileOrder: "name", ...settings });
  await project.put(FILES);
  await project.run();
  return project;
}

function previewOf(project, settings) {
  const { sales } = project.config.transfers;
  const yaml = stringify({ ...sales, entities: { orders: { ...sales.entities.orders, ...settings } } });
  return openConfigEditor({ config: project.path("freshet.yaml") }).preview("sales", yaml);
}

async function effectsOf(project, settings) {
  const { problems, entities } = await previewOf(project, settings);
  expect(problems).toEqual([]);
  return entities[0].effects;
}

/** The rows that a share has after an effect. */
function applied(rows, effect) {
  const lines = (some = []) => some.map((row) => row.join(","));
  const gone = (effect?.rows ?? []).flatMap((one) => lines(one.change === "go" ? one.rows : one.before));
  const come = (effect?.rows ?? []).flatMap((one) => (one.change === "go" ? [] : lines(one.rows)));
  expect(rows).toEqual(expect.arrayContaining(gone));
  return [...rows.filter((row) => !gone.includes(row)), ...come].sort();
}

const briefly = ({ columns }) =>
  columns.map(({ change, name, before, after }) => `${change} ${name} ${before} ${after}`);

describe("an edit's effects", () => {
  test("are what the next run and then a backfill do", async () => {
    const project = await delivered({ where: { region: ["eu"] }, backfill: { maxShrink: 1 } });
    const edits = [
      [{ where: { id: { from: 2 } } }, ["nextRun", "backfill"]],
      [{ where: undefined, cursor: "seen" }, ["backfill"]],
      [{ globs: ["!1.csv"] }, ["nextRun"]],
      [{ globs: undefined }, ["nextRun"]],
      [{ cursor: undefined }, ["backfill"]],
      [{ pattern: "append", primaryKeys: undefined }, ["backfill"]],
    ];
    for (const [edit, times] of edits) {
      const [effects, before] = [await effectsOf(project, edit), await project.rows()];
      expect(
        effects.map(({ when, unknown }) => [when, ...unknown]),
        JSON.stringify(edit),
      ).toEqual(times.map((when) => [when]));
      const at = (time) => effects.find(({ when }) => when === time);
      project.set(edit);
      await project.run();
      expect(await project.rows()).toEqual(applied(before, at("nextRun")));
      await project.backfill();
      expect(await project.rows()).toEqual(applied(applied(before, at("nextRun")), at("backfill")));
    }
    expect(await effectsOf(project, {})).toEqual([]);
  });

  test("list the columns that change, and say what only the source can tell", async () => {
    const project = await delivered({ exclude: ["seen"] });
    const [next, backfill] = await effectsOf(project, {
      exclude: ["region"],
      mask: { mail: "null" },
      rename: { email: "mail" },
      columns: { id: "string" },
    });
    expect(briefly(next)).toEqual([
      "removed region VARCHAR null",
      "masked email null null",
      "added _freshet_id null UUID",
    ]);
    expect(next.rows).toMatchObject([{ change: "change", count: 4, columns: ["id", "email"] }]);
    expect([next.rows[0].before[0], next.rows[0].rows[0]]).toEqual([
      ["2", "bo@x.test"],
      ["2", null],
    ]);
    expect(briefly(backfill)).toEqual([
      "retyped id BIGINT VARCHAR",
      "renamed mail email mail",
      "added seen null BIGINT",
    ]);
    expect(backfill).toMatchObject({
      rows: [],
      unknown: [expect.stringMatching(/depend on "id".*only from the source/)],
    });
    expect(await effectsOf(project, { where: { region: ["asia"] } })).toMatchObject([{ blocker: { code: "shrink" } }]);
  });

  test("come with the next run under onChange: auto, and have no erased row", async () => {
    const project = await delivered({ where: { region: ["eu"] }, backfill: { onChange: "auto" } });
    cpSync(project.path(".freshet"), project.path("older"), { recursive: true });
    await project.engine().erase({}, { where: { email: ["bo@x.test"] } });
    expect(await effectsOf(project, { where: undefined })).toMatchObject([
      { when: "nextRun", rows: [{ change: "come", count: 1, rows: [["4", "1", "us", "di@x.test"]] }] },
    ]);

    await project.put({ "3.csv": "id,seen,region,email\n5,1,eu,ed@x.test\n" });
    await project.run();
    rmSync(project.path(".freshet"), { recursive: true });
    cpSync(project.path("older"), project.path(".freshet"), { recursive: true });
    expect(await effectsOf(project, { where: undefined })).toMatchObject([
      { rows: [], unknown: [expect.stringContaining("state recorded")] },
    ]);
  });

  test("of a source table say that rows which it wasn't asked for are unknown, and of copies name the files", async () => {
    const project = await createProject({ from: "duckdb", where: { region: ["eu"] }, select: ["id", "region"] });
    await project.source.execute(
      "CREATE TABLE orders AS FROM (VALUES (1, 'eu', 1.5), (2, 'us', 2.5)) AS t(id, region, price)",
    );
    await project.run();
    const [effect] = await effectsOf(project, { where: undefined, select: undefined });
    expect(briefly(effect)).toEqual(["added price null DECIMAL(2,1)"]);
    expect(effect.unknown).toEqual([
      expect.stringContaining('values of "price"'),
      expect.stringContaining("lacks rows"),
    ]);

    const copies = await createProject({ to: "local" });
    await copies.put(FILES);
    await copies.run();
    expect(await effectsOf(copies, { globs: ["!1.csv"] })).toMatchObject([
      { when: "nextRun", rows: [{ change: "go", unit: "file", rows: [["1.csv"]] }] },
    ]);
    expect(await effectsOf(copies, { globs: ["1.*"] })).toMatchObject([
      { when: "backfill", rows: [{ change: "go", rows: [["2.csv"]] }] },
    ]);
  });
});

describe("a column that the source lacks", () => {
  const TYPOS = {
    "primaryKeys[1]": { primaryKeys: ["id", "regoin"] },
    cursor: { cursor: "regoin" },
    "deleteFlags[0]": { deleteFlags: ["regoin"] },
    "select[1]": { select: ["id", "regoin"] },
    "exclude[0]": { exclude: ["regoin"] },
    "where.regoin": { where: { regoin: ["eu"] } },
    "mask.regoin": { mask: { regoin: "hash" } },
    "rename.regoin": { rename: { regoin: "area" }, mask: { area: "hash" } },
    "partition.column": { partition: { column: "regoin" } },
    "expect.notNull[0]": { expect: { notNull: ["regoin"] } },
  };
  const found = (field) => ({
    field: `transfers.sales.entities.orders.${field}`,
    message: 'No such column in the source: "regoin". Did you mean "region"?',
  });

  test("is a problem in every setting that names it, from files and from a table", async () => {
    const files = await delivered({ select: ["id", "email"] });
    for (const [field, edit] of Object.entries(TYPOS))
      expect((await previewOf(files, edit)).problems).toMatchObject([found(field)]);
    const { warnings } = await previewOf(files, {
      columns: { regoin: "string" },
      optionalColumns: ["regoin", "later"],
    });
    expect(warnings).toMatchObject([found("optionalColumns[0]"), found("columns.regoin")]);

    const table = await createProject({ from: "duckdb", pattern: "merge", primaryKeys: ["id"] });
    await table.source.execute("CREATE TABLE orders (id INTEGER, region VARCHAR)");
    expect((await previewOf(table, TYPOS["primaryKeys[1]"])).problems).toMatchObject([
      { ...found("primaryKeys[1]"), line: 9 },
    ]);
  });

  test("is a problem on its line of a dataset", async () => {
    const project = await delivered();
    project.edit((config) => {
      config.datasets = { orders: config.transfers.sales.entities.orders };
      config.transfers.sales.entities.orders = { use: "orders" };
    });
    const editor = openDatasetEditor({ config: project.path("freshet.yaml") });
    const { problems } = await editor.preview("orders", `exclude: [regoin]\n${editor.read("orders").yaml}`);
    expect(problems).toMatchObject([{ ...found(""), field: "datasets.orders.exclude[0]", line: 1 }]);
  });

  test("is only a warning while an unread file may have it, and status, inspect and a run name the nearest too", async () => {
    const project = await delivered();
    await project.put({ "3.csv": "id,seen,region,email,tier\n5,1,eu,e@x.test,gold\n" });
    const { problems, warnings } = await previewOf(project, { exclude: ["tier"] });
    expect(problems).toEqual([]);
    expect(warnings).toMatchObject([{ message: expect.stringContaining("yet to be read may have it") }]);

    project.set(TYPOS["primaryKeys[1]"]);
    const nearest = expect.stringMatching(/column "regoin".*Did you mean "region"\?/);
    expect((await project.status()).warnings).toEqual([nearest]);
    expect((await project.attempt("backfill")).error.message).toEqual(nearest);
    project.set({ primaryKeys: ["id"], ...TYPOS["mask.regoin"] });
    const inspection = await inspectFile(project.path("landing/orders/1.csv"), {
      config: project.path("freshet.yaml"),
      scope: {},
    });
    expect(inspection.warnings).toEqual([expect.stringMatching(/^mask names.*Did you mean "region"/)]);
  });
});
