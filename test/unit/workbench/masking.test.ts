import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { typeOfSql } from "../../../src/domain/type-sql.js";
import { hashSql } from "../../../src/workbench/rows/masking.js";
import { Workbench } from "../../../src/workbench/session/workbench.js";
import { literal } from "../../../src/workbench/sql/sql.js";
import { scratchFolder } from "../../support/stores.js";

const KEY = Buffer.alloc(32, "a key");

const CASES = [
  ["Zoë 'x'", ["VARCHAR"]],
  ["", ["VARCHAR", "BLOB"]],
  ["100", ["VARCHAR", "TINYINT", "BIGINT", "DECIMAL(38, 0)", "DECIMAL(18, 3)", "FLOAT", "DOUBLE"]],
  ["0", ["INTEGER", "DECIMAL(2, 2)", "DECIMAL(9, 2)", "DOUBLE"]],
  ["-0.5", ["DECIMAL(1, 1)", "DECIMAL(38, 9)", "FLOAT", "DOUBLE"]],
  ["999999999999999", ["BIGINT", "DOUBLE"]],
  ["2026-03-01", ["DATE", "TIMESTAMP", "TIMESTAMP_NS"]],
  ["2026-03-01 00:00:00.25", ["TIMESTAMP", "TIMESTAMP_NS"]],
  ["2026-03-01 10:00:00+00", ["TIMESTAMPTZ"]],
  ["10:00:00.25", ["TIME", "TIME_NS"]],
];

test("a hash is the HMAC-SHA-256 of a value's plain text, under every type that it widens to", async () => {
  const bench = await Workbench.open(scratchFolder());
  for (const [text, types] of CASES) {
    const hash = createHmac("sha256", KEY).update(text).digest("hex");
    for (const type of types) {
      const of = (value) => hashSql(`CAST(${value} AS ${type})`, { name: "c", type: typeOfSql(type) }, KEY);
      const rows = await bench.query(`SELECT ${of(literal(text))} AS hash, ${of("NULL")} AS blank`);
      expect(rows, `${text} as ${type}`).toEqual([{ hash, blank: null }]);
    }
  }
  await bench.close();
});
