import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../../src/config/load.js";
import { CONNECTORS } from "../../../src/connectors.js";
import { DAY } from "../../../src/domain/duration.js";
import { scratchFolder } from "../../support/stores.js";
import { load, problemsOf, refusal, routeOf, yamlOf } from "./config-file.js";

const PLAIN = yamlOf({ entity: { primaryKeys: ["é"] } });
/** The entity's settings, as written, start on line 15. */
const withEntity = (...lines) => yamlOf().replace(" {}", lines.map((line) => `\n        ${line}`).join(""));

test("what is left out has its default, and paths start at the file's folder", () => {
  const home = scratchFolder();
  expect(load(withEntity(), { home })).toMatchObject({
    stateDir: join(home, ".freshet"),
    warnings: [],
    transfers: [
      {
        timezone: "UTC",
        concurrency: 32,
        backfill: { onChange: "recommend", onExpired: "ask", maxShrink: 0.5, keepPreviousFor: 7 * DAY },
        entities: [
          { backfillLabels: [], route: { location: "", target: "orders", definition: { pattern: "append" } } },
        ],
      },
    ],
  });
});

test.each([
  ["a byte-order mark", `\ufeff${PLAIN}`],
  ["CRLF", PLAIN.replaceAll("\n", "\r\n")],
  ["UTF-16LE", Buffer.from(`\ufeff${PLAIN}`, "utf16le")],
  ["UTF-16BE", Buffer.from(`\ufeff${PLAIN}`, "utf16le").swap16()],
  ["tabs after colons", PLAIN.replaceAll(": ", ":\t")],
  ["a document marker and no last newline", `---\n${PLAIN.trimEnd()}`],
  ["a single value for a list", withEntity("primaryKeys: é")],
  ["a merge key", withEntity("<<: { primaryKeys: [é] }")],
])("a file with %s is read", (_, content) => {
  expect(routeOf(content).definition).toMatchObject({ pattern: "merge", primaryKeys: ["é"] });
});

test.each([
  ["version: 1.10", { version: "1.10" }],
  ["version: 2026-01-01", { version: "2026-01-01" }],
  ["version: 12345678901234567890", { version: "12345678901234567890" }],
  ["location: 007", { sourceLocation: "./in/007/" }],
  ["cursor: no", { cursor: "no" }],
  ["where: { paid: True }", { where: { paid: ["True"] } }],
  ["deleteFlags: gone", { deleteFlags: [{ column: "gone" }] }],
  ["deleteFlags: { column: op, values: [007, 1, D] }", { deleteFlags: [{ values: ["007", "1", "D"] }] }],
  ["fileOptions: { delimiter: '\\t', skipRows: 02 }", { fileOptions: { delimiter: "\t", skipRows: 2 } }],
  ["fileOptions: { nullValues: [NULL, null, NA, ''] }", { fileOptions: { nullValues: ["NULL", "null", "NA", ""] } }],
  ["globs: ['a (1).csv', 'b[(].csv', 'c\\{.csv']", { globs: ["a (1).csv", "b[(].csv", "c\\{.csv"] }],
  ["fileOptions: { nullValues: [FALSE] }", { fileOptions: { nullValues: ["FALSE"] } }],
  ["fileOptions: { encoding: Latin-1 }", { fileOptions: { encoding: "windows-1252" } }],
])("%s means what it says", (line, definition) => {
  expect(routeOf(withEntity(line)).definition).toMatchObject(definition);
});

test.each([
  ["10d", 10 * DAY],
  ["10 days", 10 * DAY],
  ["1.5 Hours", 5_400_000],
  ["None", "none"],
])("a ttl of %s is read", (ttl, expected) => {
  expect(routeOf({ source: { type: "local", path: "in", ttl } }).source.ttl).toBe(expected);
});

test.each([
  ["a tab", withEntity("cursor: a").replace("        cursor", "\tcursor"), 15, /indented with a tab.*Use spaces/],
  ["a repeated key", withEntity("cursor: a", "cursor: b"), 16, /appears twice/],
  ["a repeated key and CRLF", withEntity("cursor: a", "cursor: b").replaceAll("\n", "\r\n"), 16, /appears twice/],
  ["a bare *", withEntity("globs: **/*.csv"), 15, /starts with \*.*Put it in quotes/],
  ["a bare !", withEntity("globs:", "  - !tmp/**"), 16, /starts with !.*Put it in quotes/],
  ["a bare ! and a space", withEntity("globs:", "  - ! tmp/**"), 16, /starts with !.*Put it in quotes/],
  ["a bare variable in braces", `sources:\n  a: { type: local, path: \${A} }\n`, 2, /variable must be in quotes/],
  ["two documents", `${withEntity()}---\na: 1\n`, 15, /more than one YAML document/],
  ["bytes that aren't UTF-8", Buffer.from(withEntity("globs: '!privé/**'"), "latin1"), 15, /Save it as UTF-8/],
  ["a list at the top", "- a\n", 1, /Expected a mapping/],
  ["nothing in it", "# To do\n", 1, /Required, but missing/],
])("a file with %s is refused at its line", (_, content, line, message) => {
  expect(refusal(content).problems[0]).toMatchObject({ line, message: expect.stringMatching(message) });
});

test("many entities may share an anchor", () => {
  const aliases = Array.from({ length: 500 }, (_, at) => `      e${at}: *usual\n`).join("");
  const { transfers } = load(yamlOf().replace(" {}", " &usual { primaryKeys: id }") + aliases);
  expect(transfers[0].entities.filter(({ route }) => route.definition.pattern === "merge")).toHaveLength(501);
});

test("aliases that expand without bound are refused", () => {
  const levels = Array.from({ length: 12 }, (_, at) => `a${at + 1}: &a${at + 1} [${Array(9).fill(`*a${at}`)}]\n`);
  expect(problemsOf(`a0: &a0 x\n${levels.join("")}`)).toEqual([expect.stringContaining("aliases can't be expanded")]);
});

test("an alias inside its own anchor is refused", () => {
  const text = yamlOf({ source: "HERE" }).replace("HERE", "&a { type: local, path: *a }");
  expect(problemsOf(text)).toEqual([expect.stringContaining("inside its own anchor")]);
});

test("nesting without bound is refused", () => {
  expect(refusal(`a: ${"[".repeat(20_000)}${"]".repeat(20_000)}`).code).toBe("config");
});

test("a file that is too large, missing or a folder is refused", () => {
  const home = scratchFolder();
  expect(() => load(`${PLAIN}#${"x".repeat(10 * 2 ** 20)}`)).toThrow("over 10 MB");
  expect(() => loadConfig(join(home, "absent.yaml"), CONNECTORS, {})).toThrow("doesn't exist. Run `freshet init`");
  expect(() => loadConfig(home, CONNECTORS, {})).toThrow(/can't be read.*Check the --config path/);
});
