import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { OVERRIDE_NAMES, parseOverride, sqlType, typeOfSql, widen } from "../../src/domain/column-type.js";
import { foldName, UNKNOWN } from "../../src/domain/type-model.js";

const SCALARS = [
  "VARCHAR",
  "BLOB",
  "BOOLEAN",
  "TINYINT",
  "UTINYINT",
  "INTEGER",
  "UINTEGER",
  "BIGINT",
  "UBIGINT",
  "DECIMAL(4,2)",
  "DECIMAL(38,30)",
  "FLOAT",
  "DOUBLE",
  "DATE",
  "TIME",
  "TIME_NS",
  "TIMESTAMP",
  "TIMESTAMP_NS",
  "TIMESTAMP WITH TIME ZONE",
  "BIT",
];

describe("SQL spellings", () => {
  test.each([...SCALARS, "DATE[][]", 'STRUCT("a, ""b""" MAP(VARCHAR, DECIMAL(4,2))[], "c" UUID)'])(
    "%s round-trips",
    (sql) => {
      expect(sqlType(typeOfSql(sql))).toBe(sql);
    },
  );

  test.each([
    ["ENUM('a', 'b)')", "VARCHAR"],
    ["TIMESTAMP_MS", "TIMESTAMP"],
    ["INTEGER[3]", "INTEGER[]"],
    ["STRUCT(a INTEGER)", 'STRUCT("a" INTEGER)'],
  ])("%s is stored as %s", (sql, stored) => {
    expect(sqlType(typeOfSql(sql))).toBe(stored);
  });

  test("an inferred decimal has room to grow", () => {
    const stored = (digits) => sqlType({ kind: "decimal", digits, scale: 2, inferred: true });
    expect([1, 16, 17].map(stored)).toEqual(["DECIMAL(18,2)", "DECIMAL(18,2)", "DECIMAL(38,2)"]);
  });
});

describe("widen", () => {
  test.each([
    ["TINYINT", "UTINYINT", "SMALLINT"],
    ["BIGINT", "UBIGINT", "DECIMAL(20,0)"],
    ["INTEGER", "DECIMAL(4,2)", "DECIMAL(12,2)"],
    ["INTEGER", "FLOAT", "DOUBLE"],
    ["DATE", "TIMESTAMP_NS", "TIMESTAMP_NS"],
    ["STRUCT(b TINYINT)", "STRUCT(a DATE, B INTEGER)", 'STRUCT("a" DATE, "b" INTEGER)'],
    ["BIGINT", "DOUBLE", undefined],
    ["BIGINT", "DECIMAL(38,30)", undefined],
    ["DECIMAL(4,2)", "DOUBLE", undefined],
    ["TIMESTAMP", "TIMESTAMP WITH TIME ZONE", undefined],
    ["INTEGER[]", "VARCHAR[]", undefined],
  ])("%s and %s give %s", (a, b, expected) => {
    const type = widen(typeOfSql(a), typeOfSql(b));
    expect(type && sqlType(type)).toBe(expected);
  });

  const { type: anyType } = fc.letrec((tie) => ({
    type: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(UNKNOWN, { kind: "date", distant: true }, ...SCALARS.map(typeOfSql)),
      fc.record(
        {
          kind: fc.constant("integer"),
          bits: fc.constant(64),
          signed: fc.constant(true),
          digits: fc.integer({ min: 1, max: 19 }),
          inferred: fc.constant(true),
        },
        { noNullPrototype: true },
      ),
      tie("type").map((element) => ({ kind: "list", element })),
      fc
        .uniqueArray(fc.record({ name: fc.constantFrom("a", "A", "b", "c"), type: tie("type") }), {
          selector: ({ name }) => foldName(name),
          maxLength: 3,
        })
        .map((fields) => ({ kind: "struct", fields })),
    ),
  }));

  test("neither order nor grouping changes the result", () => {
    const join = (a, b) => a && b && widen(a, b);
    const property = fc.property(anyType, anyType, anyType, (a, b, c) => {
      expect(join(a, a)).toEqual(a);
      expect(join(a, b)).toEqual(join(b, a));
      expect(join(join(a, b), c)).toEqual(join(a, join(b, c)));
    });
    fc.assert(property, { seed: 1, numRuns: 5000 });
  });

  test("nor does it for any three scalars", () => {
    const types = SCALARS.map(typeOfSql);
    const join = (a, b) => a && b && widen(a, b);
    for (const a of types) {
      for (const b of types) for (const c of types) expect(join(join(a, b), c)).toEqual(join(a, join(b, c)));
    }
  });
});

describe("overrides", () => {
  test("every suggested name is accepted", () => {
    expect(OVERRIDE_NAMES.filter((name) => !parseOverride(name.replace("p,s", "9,2")))).toEqual([]);
  });

  test("case and spacing don't matter", () => {
    expect(parseOverride(" Numeric ( 10 , 2 ) ")).toEqual({ kind: "decimal", digits: 8, scale: 2 });
  });

  test.each(["decimal", "decimal(39,0)", "decimal(2,3)", "integer; DROP TABLE t"])("%s is refused", (name) => {
    expect(parseOverride(name)).toBeUndefined();
  });
});
