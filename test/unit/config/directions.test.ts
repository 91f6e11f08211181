import { expect, test } from "vitest";
import { LOCAL_SHARE, problemsOf, routeOf, warningsOf } from "./config-file.js";

const source = { type: "duckdb", path: "./mart.duckdb" };
const unload = { source, share: LOCAL_SHARE };

test.each([
  [{ source }, "overwrite"],
  [{ source, entity: { cursor: "at" } }, "append"],
  [{ source, entity: { cursor: "at", primaryKeys: ["id"] } }, "merge"],
  [unload, "overwrite"],
  [{ ...unload, entity: { cursor: "at" } }, "append"],
  [{ ...unload, entity: { primaryKeys: ["id"] } }, "merge"],
  [{ share: LOCAL_SHARE, entity: { export: {} } }, "append"],
  [{ share: LOCAL_SHARE, entity: { export: {}, primaryKeys: ["id"] } }, "merge"],
])("%j has the pattern %s", (parts, pattern) => {
  expect(routeOf(parts).definition.pattern).toBe(pattern);
  expect(warningsOf(parts)).toEqual([]);
});

test("export leaves a table share's definition as it is, and from a table it is fileOptions", () => {
  const csv = { format: "csv" };
  expect(routeOf({ entity: { export: csv } }).definition).toEqual(routeOf({}).definition);
  const [named, former] = [{ export: csv }, { fileOptions: csv }].map((entity) => routeOf({ ...unload, entity }));
  expect(named.definition).toEqual(former.definition);
});

test("changes is merge on a table share", () => {
  const [changes, merge] = ["changes", "merge"].map((pattern) => routeOf({ entity: { pattern, primaryKeys: "id" } }));
  expect(changes.definition).toEqual(merge.definition);
});

test("a table's location is the entity's name unless it is given, and its spelling doesn't matter", () => {
  const placeOf = (location) => routeOf({ source, entity: { location } }).definition.sourceLocation;
  expect([undefined, "main.Orders", '"orders"'].map(placeOf)).toEqual(Array(3).fill("./mart.duckdb:main.orders"));
});

test.each([
  [{ source, entity: { location: "a.b.c" } }, /location: Expected name or schema.name/],
  [{ source, entity: { pattern: "append" } }, /pattern: append from a table needs a cursor/],
  [{ source, entity: { pattern: "mirror" } }, /pattern: From tables to tables, mirror can't be used/],
  [{ source, entity: { globs: ["*"] } }, /globs: The source is a table/],
  [{ source, entity: { fileOptions: { format: "csv" } } }, /fileOptions: Neither the source nor the share/],
  [{ source, share: source }, /target: The share is inside this entity's own source/],
  [
    { share: LOCAL_SHARE, entity: { where: { tenant: "a" } } },
    /where: A file share gets files byte for byte.*Add export/,
  ],
  [
    { share: LOCAL_SHARE, entity: { pattern: "mirror", export: {} } },
    /pattern: export delivers rows, and mirror copies/,
  ],
  [
    { entity: { export: { sheet: "a" } } },
    /export.sheet: Unknown setting. Use one of: delimiter, quote, escape, header, format/,
  ],
  [{ entity: { expect: { newDataEvery: "nevr" } } }, /newDataEvery: .*Did you mean "never"/],
  [{ entity: { export: { format: "parqet" } } }, /export.format: .*Did you mean "parquet"/],
  [{ entity: { export: { delimiter: ";" } } }, /export.delimiter: This is for CSV/],
  [{ ...unload, entity: { export: {}, fileOptions: { format: "csv" } } }, /fileOptions: From a table.*Move it there/],
  [{ ...unload, entity: { fileOptions: { format: "debezium" } } }, /format: This format is only read/],
  [{ ...unload, entity: { fileOptions: { delimiter: ";" } } }, /delimiter: This is for CSV/],
  [
    { ...unload, entity: { fileOptions: { format: "csv", encoding: "utf-16le" } } },
    /encoding: Files are written in UTF-8/,
  ],
  ...["yyyy-MM-dd", "%Y %Q"].map((timestampFormat) => [
    { ...unload, entity: { fileOptions: { format: "csv", timestampFormat } } },
    /Expected a strftime format/,
  ]),
  [{ share: LOCAL_SHARE, entity: { pattern: "changes" } }, /pattern: changes needs primaryKeys/],
  [
    { ...unload, entity: { pattern: "changes", primaryKeys: "id", select: "note" } },
    /select: Changes are applied by key.*"id"/,
  ],
  [{ entity: { lookback: "5m" } }, /lookback: The source holds files/],
  [{ alerts: [{ type: "webhook", url: "ftp://127.0.0.1/x" }] }, /alerts\[0\].url: Expected a URL/],
  [{ alerts: [{ type: "slack", url: "http://127.0.0.1/x", secret: "s" }] }, /secret: Slack checks no signature/],
  [{ alerts: [{ type: "slack", url: "http://127.0.0.1/x", events: "run.faild" }] }, /Did you mean "run.failed"/],
  [{ entity: { partition: { path: "dt=yyyy-mm-dd" } } }, /partition.path: Expected YYYY and MM/],
  [{ entity: { partition: { path: "YYYY/MM", by: "day" } } }, /partition.by: The path tells only the month/],
  [{ entity: { partition: { path: "YYYY/MM", column: "at" } } }, /partition.column: A slice comes from path or/],
  [{ transfer: { backfill: { frozenBefore: "2025-02-30" } } }, /frozenBefore: Expected a day/],
  [{ share: LOCAL_SHARE, entity: { onBadFile: "skip" } }, /onBadFile: A file share gets files byte for byte/],
  [{ entity: { readyWhen: "done/_SUCCESS" } }, /readyWhen: Expected a file's name alone/],
])("%j is refused", (parts, problem) => {
  expect(problemsOf(parts)).toEqual([expect.stringMatching(problem)]);
});
