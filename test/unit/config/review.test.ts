import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MARKDOWN, PLAIN } from "../../../src/cli/views/markup.js";
import { reviewView } from "../../../src/cli/views/review.js";
import { reviewEdit } from "../../../src/index.js";
import { yamlOf } from "./config-file.js";
import { configFolder } from "./config-folder.js";

const ref = (name) => `\${${name}}`;

/** Each side is the parts for `yamlOf`, in a folder of its own. */
function review(before, after, environment = {}) {
  const [base, edited] = [before, after].map((parts) => configFolder({ "freshet.yaml": yamlOf(parts) }));
  return reviewEdit({ base: base.file, config: edited.file, environment });
}
const codes = ({ backfills }) => backfills.flatMap(({ reasons }) => reasons.map(({ code }) => code));
const shifts = ({ access }) =>
  access.map((one) => `${one.setting} ${one.direction}${one.withdrawn ? ", withdrawn" : one.prune ? ", prune" : ""}`);
const changes = ({ entities }) => entities.map(({ transfer, entity, change }) => `${transfer}.${entity} ${change}`);

test("a base in another folder, a respelling and an operational edit are nothing to report", () => {
  const after = { entity: { primaryKeys: ["B", "a"], where: { X: ["2", 1] } }, transfer: { concurrency: 2 } };
  const found = review({ entity: { primaryKeys: ["a", "b"], where: { x: [1, 2] } } }, after);
  expect(found).toEqual({ attention: false, backfills: [], access: [], entities: [], unknown: [], warnings: [] });
});

test.each([
  [{ select: ["a"] }, { select: ["a", "b"] }, "select", ["select widened"]],
  [{ select: ["a"] }, {}, "select", ["select widened"]],
  [{}, { select: ["a"] }, "select", ["select narrowed, withdrawn"]],
  [{ select: ["a"] }, { select: ["b"] }, "select", ["select widened", "select narrowed, withdrawn"]],
  [{ where: { r: ["EU", "UK"] } }, { where: { R: "EU" } }, "where", ["where narrowed, withdrawn"]],
  [{ where: { r: "EU" } }, { where: { r: ["EU", "UK"] } }, "where", ["where widened"]],
  [{ where: { r: "EU" } }, { where: { t: "a" } }, "where", ["where widened", "where narrowed, withdrawn"]],
  [{}, { globs: "eu/**" }, "globs", ["globs narrowed, prune"]],
  [{}, { globs: "!us/**" }, "globs", ["globs narrowed, withdrawn"]],
  [{ globs: ["**", "!tmp/**"] }, {}, "globs", ["globs widened"]],
  [{ location: "o/" }, { location: "o/eu/" }, "sourceLocation", ["sourceLocation narrowed, prune"]],
  [{ location: "o/eu/" }, { location: "o/" }, "sourceLocation", ["sourceLocation widened"]],
  [{ location: "o/" }, { location: "other/" }, "sourceLocation", ["sourceLocation widened"]],
  [{}, { target: "all" }, "shareLocation", ["shareLocation widened"]],
  [{}, { version: "2" }, "version", []],
])("from %j to %j", (before, after, code, access) => {
  const found = review({ entity: before }, { entity: after });
  expect([found.attention, codes(found), shifts(found)]).toEqual([true, [code], access]);
});

test.each([
  [{ mask: { a: "hash" } }, { exclude: ["a"] }, ['narrowed: exclude now keeps back "a".']],
  [{ exclude: ["a"] }, { mask: { a: "hash" } }, ['widened: exclude no longer keeps back "a".']],
  [{ mask: { a: "null" } }, { mask: { a: "hash" } }, ['widened: mask hides less of "a".']],
  [{ exclude: ["a"], mask: { c: "hash" } }, { rename: { a: "b", c: "d" }, exclude: ["b"], mask: { d: "hash" } }, []],
  [{ select: ["a"] }, { select: ["a"], rename: { ssn: "a" } }, ['widened: select adds "ssn".']],
  [
    { rename: { ssn: "x" }, exclude: ["x"] },
    { rename: { name: "x" }, exclude: ["x"] },
    ['widened: exclude no longer keeps back "ssn".', 'narrowed: exclude now keeps back "name".'],
  ],
  [
    { where: { t: "x" } },
    { where: { t: "x" }, rename: { t: "u", u: "t" } },
    ['widened: where no longer limits "t".', 'narrowed: where now keeps only the rows whose "u" is "x".'],
  ],
])("from %j to %j, access goes by the source's columns that are shared", (before, after, expected) => {
  const { access } = review({ entity: before }, { entity: after });
  expect(access.map(({ direction, message }) => `${direction}: ${message}`)).toEqual(expected);
});

test.each([
  { type: "local", path: "./in" },
  { type: "duckdb", path: "./in.duckdb" },
])("an edit of changes from $type is told in the config's words", (source) => {
  const side = (pattern, format) => ({
    source,
    share: { type: "local", path: "./out" },
    entity: { location: "orders", pattern, primaryKeys: ["id"], export: { format } },
  });
  const told = (before, after) =>
    review(before, after).backfills[0].reasons.map(({ message }) => message.split(". ")[0]);
  expect(told(side("merge", "csv"), side("changes", "csv"))).toEqual(['pattern changed from "merge" to "changes"']);
  for (const pattern of ["changes", "merge"])
    expect(told(side(pattern, "csv"), side(pattern, "json"))).toEqual([
      'export changed from {"format":"csv"} to {"format":"json"}',
    ]);
});

test("roles gained and lost change access, and recommend nothing", () => {
  const share = (...grantTo) => ({ share: { type: "postgres", url: ref("URL"), grantTo } });
  const { backfills, access } = review(share("kept", "old"), share("kept", ref("ROLE")));
  expect([backfills, access.map(({ message }) => message)]).toEqual([
    [],
    [`Access is granted to "role ${ref("ROLE")}".`, 'Access is revoked from "role old".'],
  ]);
});

test("so do another secure share, and another name for a share that has recipients", () => {
  const snowflake = { type: "snowflake", account: "o-a", username: "U", privateKeyPath: "k", database: "D" };
  const secure = (share) => ({ share: { ...snowflake, share } });
  const lake = (name) => ({
    shares: { [name]: { type: "delta", store: { type: "local", path: "./lake" } } },
    transfer: { share: name },
  });
  for (const found of [review(secure("A"), secure("B")), review(lake("a"), lake("b"))]) {
    expect([codes(found), shifts(found)]).toEqual([[], ["audience widened", "audience narrowed"]]);
  }
});

describe("entities", () => {
  const having = (entities) => ({ transfer: { entities } });
  const named = (name, more = {}) => ({
    transfers: { [name]: { source: "landing", share: "acme", entities: { orders: null }, ...more } },
  });

  test("are listed when removed, added or disabled", () => {
    const found = review(having({ a: { location: "a" }, b: null }), having({ b: { enabled: false }, c: null }));
    expect(changes(found)).toEqual(["sales.a removed", "sales.c added", "sales.b disabled"]);
    expect([shifts(found), found.warnings]).toEqual([["entity widened"], []]);
  });

  test("are followed through renamedFrom, also once the base has it too", () => {
    const renamed = named("trade", { renamedFrom: "sales" });
    const found = review(named("sales"), renamed);
    expect([found.attention, changes(found)]).toEqual([false, ["trade.orders renamed"]]);
    expect(changes(review(renamed, renamed))).toEqual([]);
    const edited = having({ trades: { renamedFrom: "orders", target: "orders", version: "2" } });
    expect(codes(review({}, edited))).toEqual(["version"]);
  });

  test.each([
    [named("trade"), 'give the transfer renamedFrom: "sales"'],
    [having({ trades: null }), 'give the entity renamedFrom: "orders"'],
    [having({ trades: { renamedFrom: "orders" } }), 'add target: "orders"'],
  ])("%j gets a warning", (after, advice) => {
    expect(review({}, after).warnings).toMatchObject([{ message: expect.stringContaining(advice) }]);
  });
});

describe("variables", () => {
  const key = { username: ref("U"), privateKey: ref("K"), timeout: `${ref("N")}h` };
  const [A, B] = [ref("A"), ref("B")];
  test.each([
    [{ type: "local", path: A }, `${A}/orders/`],
    [{ type: "duckdb", path: `./out/${A}.duckdb`, schema: B }, `./out/${A}.duckdb:${B}.orders`],
    [{ type: "postgres", url: A, lockWait: B }, `${A}/public.orders`],
    [{ type: "postgres", url: `${A}/db` }, `${A}/db/public.orders`],
    [
      { type: "postgres", url: `postgres://u:hunter22@${A}:${B}/db?sslmode=${ref("M")}` },
      `postgres://${A}:${B}/db/public.orders`,
    ],
    [{ type: "s3", endpoint: A, bucket: B, prefix: "p" }, `${A}/${B}/p/orders/`],
    [{ type: "delta", store: { type: "s3", endpoint: A, bucket: B, prefix: "p" } }, `delta:${A}/${B}/p/orders/`],
    [{ type: "snowflake", account: A, database: B, ...key }, `snowflake://${A}/${B}.PUBLIC.ORDERS`],
  ])("%j is compared by name while they are unset", (share, place) => {
    expect(codes(review({ share }, { share, entity: { version: "2" } }))).toEqual(["version"]);
    expect(review({}, { share }).backfills[0].reasons[0]).toMatchObject({ code: "shareLocation", after: place });
  });

  test("those of workers needn't be set, and no edit to workers is reported", () => {
    const scratch = { type: "s3", endpoint: A, bucket: B, accessKeyId: ref("ID"), secretAccessKey: ref("SECRET") };
    const workers = { type: "temporal", address: ref("AT"), apiKey: ref("KEY"), tls: ref("TLS"), scratch };
    const written = { type: "temporal", apiKey: "hunter22", scratch: { type: "local", path: A } };
    const nothing = { attention: false, backfills: [], access: [], entities: [], unknown: [], warnings: [] };
    expect([review({}, { workers }), review({ workers }, { workers: written })]).toEqual([nothing, nothing]);
  });

  test("values that are set settle whether a place has moved, and are never shown", () => {
    const sides = ["A", "B"].map((name) => ({ share: { type: "postgres", url: ref(name) } }));
    const url = (host) => `postgres://u:hunter22@${host}/hidden`;
    expect(review(...sides, { A: url("127.0.0.1"), B: url("127.0.0.1:5432") }).attention).toBe(false);
    const moved = review(...sides, { A: url("127.0.0.1"), B: url("127.0.0.1:1") });
    expect(codes(moved)).toEqual(["shareLocation"]);
    expect(JSON.stringify(moved)).not.toMatch(/hunter22|hidden|127/);
  });

  test("one that no stand-in suits makes its entities unknown, not unchanged", () => {
    const share = { type: "postgres", url: `post${A}` };
    expect(review({ share }, { share })).toMatchObject({
      attention: true,
      unknown: [expect.stringContaining('"acme"')],
    });
  });
});

describe("the base's includes", () => {
  const root = { include: "customers/*.yaml", sources: { landing: { type: "local", path: "./in" } } };
  const customer = (tenant) => ({
    shares: { a: { type: "duckdb", path: "./a.duckdb" } },
    transfers: { a: { source: "landing", share: "a", where: { tenant }, entities: { orders: null } } },
  });
  const edited = () => configFolder({ "freshet.yaml": root, "customers/a.yaml": customer(["a", "b"]) });

  test("are read from its checkout, and nothing is written", () => {
    const [base, { file, home }] = [
      configFolder({ "freshet.yaml": root, "customers/a.yaml": customer("a") }),
      edited(),
    ];
    const found = reviewEdit({ base: base.file, config: file });
    expect([codes(found), shifts(found)]).toEqual([["where"], ["where widened"]]);
    for (const folder of [home, base.home]) expect(readdirSync(folder)).toEqual(["customers", "freshet.yaml"]);
  });

  test("are missed when only the root was copied", () => {
    const base = configFolder({ "freshet.yaml": root }).file;
    expect(() => reviewEdit({ base, config: edited().file })).toThrow(/^The base has 1 problem.*git worktree/s);
  });

  test("are unknown when they are the config's own", () => {
    const { file, home, write } = edited();
    write({ "base.yaml": root });
    const { attention, unknown } = reviewEdit({ base: join(home, "base.yaml"), config: file });
    expect([attention, unknown]).toEqual([true, [expect.stringMatching(/Both configs include .*customers\/a.yaml/)]]);
  });
});

test("a changed stateDir needs attention", () => {
  expect(review({}, { stateDir: "state" })).toMatchObject({ attention: true, unknown: [expect.any(String)] });
});

test("users' text stays text, on its line", () => {
  const name = "a`b\n# @c";
  const where = (...values) => ({ transfer: { entities: { [name]: { target: "t", where: { r: values } } } } });
  const found = review(where("x"), where("x", "<img> [l](u) `` @all"));
  expect(reviewView(found, MARKDOWN).slice(0, 4)).toEqual([
    "### Access widened (1 entity)",
    "",
    '- where adds the rows whose `"r"` is ``` "<img> [l](u) `` @all" ```.',
    "  - `` a`b\\n# @c `` of `sales`",
  ]);
  expect(reviewView(found, PLAIN)[2]).toBe('      "a`b\\n# @c" of sales');
});
