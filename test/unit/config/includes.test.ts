import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ConfigWatch } from "../../../src/config/watch.js";
import { openConfigEditor, openFreshet } from "../../../src/index.js";
import { configFolder } from "./config-folder.js";

const root = (include = "customers/*.yaml") => `include: ${include}
sources: { landing: { type: local, path: ./in } }
datasets:
  orders: { primaryKeys: [id] }
defaults: { source: landing, entities: { orders: { use: orders } } }
`;
const customer = (name, path = `./${name}.duckdb`) => `shares:
  ${name}: { type: duckdb, path: "${path}" }
transfers:
  ${name}:
    # The contract of 2024.
    share: ${name}
`;
const names = ({ transfers }) => transfers.map(({ name }) => name);
const vendor = (more = {}) => configFolder({ "freshet.yaml": root(), "customers/a.yaml": customer("a"), ...more });

test.each([
  ["./out/a.duckdb", "../out/a.duckdb"],
  ["./customers/a.duckdb", "./a.duckdb"],
  ["../a.duckdb", "../../a.duckdb"],
  ["/srv/a.duckdb", "/srv/a.duckdb"],
])("the place %s is the same when an included file names it as %s", (inRoot, included) => {
  const whole = configFolder({ "freshet.yaml": root("[]") + customer("a", inRoot) });
  expect(vendor({ "customers/a.yaml": customer("a", included) }).definitions()).toEqual(whole.definitions());
});

test("so is the place of a store within a share", () => {
  const lake = (path) =>
    customer("a").replace(/type: duckdb, path: .*"/, `type: delta, store: { type: local, path: ${path} }`);
  const whole = configFolder({ "freshet.yaml": root("[]") + lake("./lake") });
  expect(vendor({ "customers/a.yaml": lake("../lake") }).definitions()).toEqual(whole.definitions());
});

test("an included file's paths start at its folder, and its variables come from beside the root", async () => {
  const { home, file } = vendor({
    "customers/a.yaml": customer("a", `./\${NAME}.duckdb`),
    ".env": "NAME=right",
    "customers/.env": "NAME=wrong",
    "in/1.csv": "id\n1\n",
  });
  const { runs } = await openFreshet({ config: file, environment: {} }).run();
  expect([runs[0].status, existsSync(join(home, "customers/right.duckdb"))]).toEqual(["succeeded", true]);
});

test.each([
  ['"**/*.yaml"', ["a", "b", "c"]],
  ['["**/*.{yaml,yml}", "!customers/old/**"]', ["a", "c", "d"]],
  ["[customers/a.yaml, customers/*.yaml, ./customers/../customers/a.yaml]", ["a"]],
  ["[customers/old/b.yaml]", ["b", "a"]],
])("include: %s reads each of its files once, and never the root", (include, expected) => {
  const folder = vendor({
    "freshet.yaml": root(include),
    "customers/old/b.yaml": `include: ../a.yaml\n${customer("b")}`,
    "customers/.hidden.yaml": "[",
    "empty.yaml": "# Nothing yet.\n",
    "more/c.yaml": customer("c"),
    "more/d.yml": customer("d"),
  });
  expect([names(folder.load()), folder.warnings()]).toEqual([expected, []]);
});

test("a glob that matches nothing is a warning, or a problem if it leaves a section missing", () => {
  expect(vendor({ "freshet.yaml": root("[customers/*.yaml, costumers/*.yaml]") }).warnings()).toEqual([
    expect.stringMatching(/^freshet.yaml:1:29: include\[1\]: No other file matches/),
  ]);
  expect(vendor({ "freshet.yaml": root("costumers/*.yaml") }).problems()).toContainEqual(
    expect.stringContaining("No other file matches"),
  );
});

test.each([
  [`${customer("b")}    concurrency: 0\n`, /^customers\/b.yaml:7:5: transfers.b.concurrency: Too small/],
  ["a: [\n", /^customers\/b.yaml:\d:\d: Not valid YAML/],
  ["- a\n", /^customers\/b.yaml:1:1: Expected a mapping/],
  ["transfer: {}\n", /^customers\/b.yaml:1:1: transfer: .*Did you mean "transfers"/],
  ["transfers:\n  a: { share: a }\n", /^customers\/b.yaml:2:3: transfers.a: This is also in customers\/a.yaml:4/],
  ["datasets: { orders: {} }\n", /^customers\/b.yaml:1:13: datasets.orders: This is also in freshet.yaml:4/],
  ["defaults: {}\n", /^customers\/b.yaml:1:1: defaults: This is also in freshet.yaml:5/],
  ["stateDir: x\n", /^customers\/b.yaml:1:1: stateDir: .*Move it to freshet.yaml/],
  ["include: gone.yaml\n", /^customers\/b.yaml:1:1: include.*There is no file "gone.yaml"/],
  ["include: ../freshet.yaml\n", /^customers\/b.yaml:1:1: include.*include itself/],
  [customer("b", "./a.duckdb"), /^freshet.yaml:5:\d+: .*b.orders and a.orders .*\(customers\/b.yaml:4\)/],
])("%j in an included file is reported where it is", (text, problem) => {
  expect(vendor({ "customers/b.yaml": text }).problems()).toEqual([expect.stringMatching(problem)]);
});

test("defaults beside one customer's transfer are refused, since they would reach the others", () => {
  const [defaults] = /defaults.*\n/.exec(root());
  const folder = vendor({ "freshet.yaml": root().replace(defaults, ""), "customers/b.yaml": defaults + customer("b") });
  expect(folder.problems()).toEqual([expect.stringMatching(/^customers\/b.yaml:1:1: defaults: .*other files too/)]);
  folder.write({ "customers/b.yaml": defaults });
  expect(folder.problems()).toEqual([]);
});

test("the watch reloads when an included file changes, appears or goes, and at no other time", () => {
  const { home, file, load, write } = vendor({ "freshet.yaml": root("[customers/*.yaml, later/*/*.yaml]") });
  let loads = 0;
  const watch = new ConfigWatch(file, () => ++loads && load());
  const now = () => [names(watch.latest()).join(), watch.error !== undefined, loads];

  write({ "customers/a.duckdb.wal": "x" });
  expect(now()).toEqual(["a", false, 1]);
  write({ "customers/a.yaml": customer("a2") });
  expect(now()).toEqual(["a2", false, 2]);
  write({ "later/eu/b.yaml": "[" });
  expect([now(), now()]).toEqual([0, 1].map(() => ["a2", true, 3]));
  write({ "later/eu/b.yaml": `include: ../../c.yaml\n${customer("b")}` });
  expect(now()).toEqual(["a2", true, 4]);
  write({ "c.yaml": customer("c") });
  expect(now()).toEqual(["a2,b,c", false, 5]);
  rmSync(join(home, "customers/a.yaml"));
  expect([now(), now()]).toEqual([0, 1].map(() => ["b,c", false, 6]));
});

describe("the editor, on a transfer in an included file", () => {
  const open = (more?) => {
    const folder = vendor({ "in/1.csv": "id,region\n1,EU\n", ...more });
    const options = { config: folder.file, environment: {} };
    const text = (name) => readFileSync(join(folder.home, name), "utf8");
    return { ...folder, options, text, editor: openConfigEditor(options) };
  };

  test("previews and saves there, and refuses to overwrite a newer edit", async () => {
    const { editor, options, text } = open();
    await openFreshet(options).run();
    const { yaml, revision } = editor.read("a");
    const addition = "entities: { orders: { primaryKeys: [id, region] } }\n";

    const [{ change, recommendation }] = (await editor.preview("a", yaml + addition)).entities;
    expect([change, recommendation.reasons[0].code]).toEqual(["kept", "primaryKeys"]);
    const swapped = await editor.preview("a", `${yaml}unset: entities\nentities: { x: {} }\n`);
    expect(swapped.entities.map(({ name, change }) => `${name} ${change}`)).toEqual(["x added", "orders removed"]);

    await editor.save("a", yaml + addition, revision);
    expect([text("freshet.yaml"), text("customers/a.yaml")]).toEqual([root(), `${customer("a")}    ${addition}`]);
    await expect(editor.save("a", yaml, revision)).rejects.toMatchObject({ code: "superseded" });
  });

  test("places its own problems in the snippet, and shows what it does to a dataset's settings", async () => {
    const { editor } = open();
    const own = await editor.preview("a", "share: a\nconcurrency: 0\n");
    expect(own.problems).toMatchObject([{ line: 2, field: "transfers.a.concurrency" }]);
    const { warnings } = await editor.preview("a", "share: a\nentities: { orders: { pattern: append } }\n");
    expect(warnings).toMatchObject([{ line: 0, field: "datasets.orders.primaryKeys" }]);
  });

  test("hides a secret of another file, even while the config has problems", () => {
    const { editor } = open({
      "customers/a.yaml": customer("a").replace("The contract of 2024.", "Signs in with hunter2hunter2"),
      "customers/b.yaml": "shares: { b: { type: s3, secretAccessKey: hunter2hunter2 } }\n",
    });
    expect(editor.read("a").yaml).toBe("# Signs in with [secret]\nshare: a\n");
  });

  test("allows an alias to a dataset's anchor, unless that leads to a share's settings", async () => {
    const anchors = `shares: { b: { type: duckdb, path: &path ./b.duckdb } }
datasets: { x: { select: &columns [id], globs: &label [*path] } }
transfers:
  a:
    share: b
`;
    const problems = async (setting) => {
      const { editor } = open({ "customers/a.yaml": anchors });
      return (await editor.preview("a", `share: b\nentities: { orders: { select: ${setting} } }\n`)).problems;
    };
    expect(await problems("*columns")).toEqual([]);
    expect(await problems("*label")).toMatchObject([{ message: expect.stringContaining("credentials") }]);
  });
});
