import { expect, test } from "vitest";
import { attachmentsIn } from "../../connectors/snowflake/protection.js";
import { callsIn, queryOf, relationsIn } from "../../connectors/snowflake/references.js";

test.for([
  ["SELECT region, orders FROM daily", "D.S.DAILY"],
  ['SELECT * FROM a x, raw.b AS y, e.raw."c.d" JOIN e..f ON x.n = y.n, g', "D.S.A D.RAW.B E.RAW.c.d E.PUBLIC.F D.S.G"],
  ["SELECT 'FROM x', $$ FROM y $$, \"FROM z\" /* FROM c */ FROM a -- , d\n // , e\n ORDER BY n, m", "D.S.A"],
  ["SELECT EXTRACT(year FROM placed), n IS DISTINCT FROM m, v:from, v:a.join k FROM a GROUP BY n, m", "D.S.A"],
  ["SELECT NTH_VALUE(n, 2) FROM LAST OVER (ORDER BY m), k FROM a", "D.S.A"],
  [
    "SELECT (SELECT 1 FROM a) FROM (b JOIN (SELECT n, m FROM c) USING (n, m)) WHERE n IN (SELECT n FROM d)",
    "D.S.A D.S.B D.S.C D.S.D",
  ],
  ["WITH a AS (SELECT * FROM a), b (n) AS (SELECT * FROM a, c) SELECT * FROM b, s.b", "D.S.A D.S.C D.S.B"],
  ["WITH RECURSIVE r AS (SELECT n FROM a UNION ALL SELECT n FROM r, b) SELECT * FROM r", "D.S.A D.S.B"],
  ["SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM a), a", "D.S.A"],
  [
    "SELECT * FROM a, LATERAL FLATTEN(input => v), TABLE(f(n, m)), @stage, IDENTIFIER('raw.b'), TABLE('c')",
    "D.S.A D.RAW.B D.S.C",
  ],
  [
    "SELECT * FROM (VALUES (NULL, TRUE), (n, m)) JOIN a ON v = [n, m] UNION SELECT n, m FROM b AT(OFFSET => -1)",
    "D.S.A D.S.B",
  ],
])("%s reads %s", ([query, expected]) => {
  const sql = `CREATE VIEW v (n, m) WITH JOIN POLICY p COMMENT = 'FROM x' AS ${query}`;
  const found = relationsIn(sql, { database: "D", schema: "S" }).map((one) => Object.values(one).join("."));
  expect([...new Set(found)].join(" ")).toBe(expected);
});

test.for([
  ['net(a) + raw.tax(e..rate(), d.s."x y"(1))', "NET RAW.TAX E.PUBLIC.RATE D.S.x y"],
  ["SELECT 'f(x)', {'k': g(1)} /* h(x) */ FROM TABLE(rows_of(1)) WHERE n IN (1) AND NOT (ok(n))", "G ROWS_OF OK"],
  ["WITH a AS (SELECT 1), b (n) AS (SELECT n::NUMBER(9, 2)) SELECT CAST(n AS VARCHAR(9)) FROM b", "VARCHAR?"],
  ["SELECT TOP 1 net(a), sum(n) OVER (ORDER BY (n)) FROM (VALUES (1)) t (n)", "NET? SUM OVER? T?"],
])("%s may call %s", ([sql, expected]) => {
  const calls = callsIn(sql).map(({ parts, mayBeAlias }) => parts.join(".") + (mayBeAlias ? "?" : ""));
  expect(calls.join(" ")).toBe(expected);
});

test("a view's policies are read with their names, and its query is left alone", () => {
  const ddl = `create or replace view V(A WITH MASKING POLICY D."s".M, B) WITH ROW ACCESS POLICY #unknown_policy
    as WITH policy AS (SELECT 1, 2) SELECT * FROM policy;`;
  expect(attachmentsIn(ddl).map(({ kind, name }) => [kind, ...name])).toEqual([
    ["masking policy", "D", "s", "M"],
    ["row access policy", "#UNKNOWN_POLICY"],
  ]);
});

test("a definition is its columns and its query, whatever its settings", () => {
  expect(queryOf("create or replace view v (a, b) copy grants as select 1, 2")).toBe("(a, b) select 1, 2");
  expect(queryOf("CREATE DYNAMIC TABLE t TARGET_LAG = '1 hour' CLUSTER BY (n) AS (SELECT 1 AS n)")).toBe(
    "(SELECT 1 AS n)",
  );
});

test("a table's policies and tags are read from its DDL, whether or not their names are shown", () => {
  const ddl = `create or replace TABLE T cluster by LINEAR(A)(
    POLICY NUMBER(38,0) COMMENT 'it''s WITH MASKING POLICY x',
    "e, mail" VARCHAR(9) NOT NULL WITH MASKING POLICY D.S.M USING ("e, mail", A) WITH TAG (#UNKNOWN_TAG='#UNKNOWN_VALUE'),
    primary key (A)
  ) WITH ROW ACCESS POLICY #unknown_policy
  COMMENT='x' WITH AGGREGATION POLICY D.S.P ENTITY KEY (A);`;
  expect(attachmentsIn(ddl).map((one) => [one.kind, one.column, ...one.arguments])).toEqual([
    ["masking policy", "e, mail", "e, mail", "A"],
    ["tag", "e, mail"],
    ["row access policy", undefined],
    ["aggregation policy", undefined, "A"],
  ]);
});
