import { randomBytes } from "node:crypto";
import { describe, expect, it, vi } from "vitest";
import { FILE_COLUMN } from "../../src/domain/schema.js";
import { hasPostgres } from "../support/postgres/database.js";
import { postgresPlace } from "../support/postgres/kinds.js";
import { COLUMNS, columnsOf, ShareDriver, TARGET } from "../support/share-driver.js";

const [A, B, C] = ["a", "b", "c"].map((note, at) => [String(at + 1), note]);
const LIVE = { target: TARGET };
const WIDER = columnsOf({ id: "BIGINT", note: "VARCHAR" });
const DENIED = { code: "42501" };

/** A live table with one row, unless `first` is null. */
async function start(settings = {}, first = { insert: [A] }) {
  const place = await postgresPlace(settings);
  const driver = await ShareDriver.open(place);
  if (first) await driver.live(first);
  let generation = 1;
  const values = async (login, sql) => (await login.query(sql)).map((row) => Object.values(row).join(" "));
  return {
    ...place,
    driver,
    values,
    async backfill(step) {
      const [previous, shadow] = [`g${generation}`, `g${++generation}`];
      await driver.shadow(shadow, step);
      const base = (await driver.share.inspect(TARGET))?.mark;
      await driver.share.publish({ ...LIVE, shadow, previous, base, mark: shadow });
    },
    sync: async (step) => driver.apply(LIVE, await driver.batch({ before: COLUMNS, ...step })),
    /** Until some session waits for a lock that meets the condition. */
    blockedOn: (condition) =>
      vi.waitUntil(
        async () => {
          const here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())";
          return (await place.admin.query(`SELECT FROM pg_locks WHERE NOT granted AND ${here} AND ${condition}`))
            .length;
        },
        { timeout: 30_000, interval: 10 },
      ),
  };
}

describe.skipIf(!hasPostgres)("the postgres share", () => {
  it("indexes a large table's key at its first small change, unless an index starts with it", async () => {
    const { writer, driver, values } = await start();
    await writer.query("INSERT INTO acme.orders SELECT n, 'n' || n FROM generate_series(2, 100000) AS n");
    const indexes = () =>
      values(writer, "SELECT split_part(indexdef, 'USING ', 2) FROM pg_indexes WHERE schemaname = 'acme' ORDER BY 1");
    const update = async (at, row) => {
      const keys = [COLUMNS[at]];
      const remove = { columns: keys, path: await driver.parquet(keys, [[row[at]]]) };
      await driver.apply(LIVE, { ...(await driver.batch({ remove, insert: [row] })), keys });
    };
    await update(0, A);
    expect(await indexes()).toEqual([]);
    await writer.query("ANALYZE acme.orders; CREATE INDEX ON acme.orders (id, _freshet_loaded_at)");
    await update(0, A);
    // Too long for a B-tree, even when compressed.
    await update(1, ["0", randomBytes(4000).toString("hex")]);
    await update(1, A);
    expect(await indexes()).toEqual(["btree (id, _freshet_loaded_at)", "hash (note)"]);
    expect(await driver.share.tally(LIVE)).toMatchObject({ rows: 100_001 });
  });

  it("indexes the column that gives the slices for a small range, which then reads only its own rows", async () => {
    const { writer, driver } = await start();
    await writer.query(
      `INSERT INTO acme.orders SELECT n, 'n', TIMESTAMPTZ '2020-01-01Z' + n * INTERVAL '1 minute' FROM generate_series(2, 100000) AS n;
       ANALYZE acme.orders`,
    );
    const rowsScannedAfter = async (rows) => {
      await driver.apply(LIVE, { ...(await driver.batch({})), range: { column: "_freshet_loaded_at", rows } });
      const hour = "_freshet_loaded_at >= '2020-01-02 00:00Z' AND _freshet_loaded_at < '2020-01-02 01:00Z'";
      const [explained] = await writer.query(`EXPLAIN (ANALYZE, FORMAT json) SELECT * FROM acme.orders WHERE ${hour}`);
      const [{ Plan }] = explained["QUERY PLAN"];
      return Plan["Actual Rows"] + (Plan["Rows Removed by Filter"] ?? 0);
    };
    expect([await rowsScannedAfter(5000), await rowsScannedAfter(60)]).toEqual([100_000, 60]);
  });

  describe("privileges", () => {
    it("hides the private schema despite default privileges, which do reach the live table", async () => {
      const { admin, writer, reader, driver, backfill, values } = await start({}, null);
      await writer.query(
        `ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
         ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO PUBLIC`,
      );
      await driver.live({ insert: [A] });
      await writer.query(`GRANT UPDATE (note) ON acme.orders TO ${reader.role} WITH GRANT OPTION`);
      await backfill({ insert: [B] });
      await driver.shadow("g9", { insert: [C] });

      const reachable = `SELECT has_schema_privilege('${reader.role}', relnamespace, 'USAGE')
        OR has_any_column_privilege('${reader.role}', oid, 'SELECT, UPDATE') FROM pg_class
        WHERE relkind = 'r' AND relnamespace = '_freshet_acme'::regnamespace`;
      expect(await values(admin, reachable)).toEqual(Array(4).fill("false"));
      expect(await values(await admin.createRole("anyone"), "SELECT id FROM acme.orders")).toEqual(["2"]);
    });

    it("shuts each table in a private schema that is open to all", async () => {
      const { writer, reader, driver } = await start({ private: "open" }, null);
      await writer.query(
        `CREATE SCHEMA open; GRANT USAGE ON SCHEMA open TO PUBLIC;
         ALTER DEFAULT PRIVILEGES IN SCHEMA open GRANT SELECT ON TABLES TO PUBLIC`,
      );
      await driver.live({ insert: [A] });
      expect(await driver.place.tables()).toEqual([TARGET]);
      await expect(reader.query("TABLE open._freshet_tables")).rejects.toMatchObject(DENIED);
    });

    it("grants a live table to a role added later, and never a foreign table", async () => {
      const { admin, settings, driver, values } = await start();
      await driver.place.tamper("other", "CREATE TABLE {} (id int)");
      const late = await admin.createRole("late");
      settings.grantTo.push(late.role);
      const share = await driver.place.open();
      for (const target of [TARGET, TARGET, "other", "absent"]) await share.access.grant(target);
      expect(await values(late, "SELECT note FROM acme.orders")).toEqual(["a"]);
      await expect(late.query("TABLE acme.other")).rejects.toMatchObject(DENIED);
    });

    it("names a missing role, and a schema that it may not open to one", async () => {
      const { admin, writer, settings, driver } = await start({}, null);
      await admin.query(`CREATE SCHEMA acme; GRANT USAGE, CREATE ON SCHEMA acme TO ${writer.role}`);
      const advice = { code: "accessDenied", message: expect.stringContaining('GRANT USAGE ON SCHEMA "acme"') };
      await expect(driver.live({})).rejects.toMatchObject(advice);
      settings.grantTo.push("no_such_role");
      const attempt = (await driver.place.open()).create({ ...LIVE, generation: "g1" }, COLUMNS);
      await expect(attempt).rejects.toMatchObject({ code: "notFound", message: expect.stringMatching(/no_such_role/) });
    });
  });

  describe.each([
    ["a switch", (test) => test.backfill({ insert: [A, B] })],
    ["a switch that retypes a column", (test) => test.backfill({ columns: WIDER, insert: [A, B] })],
    ["a sync that widens a column", (test) => test.sync({ columns: WIDER, insert: [B] })],
  ])("%s", (_, change) => {
    const ATTACHED = `SELECT * FROM (
      SELECT concat_ws(' ', oid::regclass, relowner::regrole, reloptions, obj_description(oid),
                       (SELECT array_agg(a::text ORDER BY a::text) FROM unnest(relacl) a), pg_get_indexdef(oid))
      FROM pg_class WHERE relnamespace IN ('acme'::regnamespace, 'public'::regnamespace)
      UNION ALL SELECT concat_ws(' ', attrelid::regclass, attname, attacl, col_description(attrelid, attnum))
      FROM pg_attribute WHERE attrelid > 16383 AND attacl IS NOT NULL
      UNION ALL SELECT concat_ws(' ', conname, conrelid::regclass) FROM pg_constraint
      WHERE connamespace = 'acme'::regnamespace AND contype <> 'n') found ORDER BY 1`;

    it("keeps grants, indexes, comments and nested views", async () => {
      const test = await start();
      const { admin, writer, reader, values } = test;
      const [owner, narrow] = [await admin.createRole("owner"), await admin.createRole("narrow")];
      await admin.query(
        `GRANT ${owner.role} TO ${writer.role}; GRANT CREATE ON SCHEMA public TO ${owner.role};
         GRANT SELECT ON acme.orders TO ${owner.role} WITH GRANT OPTION; GRANT USAGE ON SCHEMA acme TO PUBLIC;
         GRANT SELECT (note) ON acme.orders TO ${narrow.role};
         ALTER TABLE acme.orders ADD CONSTRAINT "The Key" PRIMARY KEY (id);
         CREATE UNIQUE INDEX by_note ON acme.orders (lower(note) DESC) INCLUDE (id) WHERE note <> ' ON x';
         COMMENT ON TABLE acme.orders IS 'It''s \\ ours'; COMMENT ON COLUMN acme.orders.note IS 'Free text'`,
      );
      await owner.query(
        `CREATE VIEW inner_view (n, note) WITH (security_barrier) AS SELECT id, note FROM acme.orders WITH CHECK OPTION;
         CREATE VIEW "Outer" AS SELECT n, o.note FROM inner_view JOIN acme.orders o ON id = n;
         CREATE VIEW grouped AS SELECT note FROM acme.orders GROUP BY id;
         CREATE VIEW top AS SELECT n FROM "Outer";
         GRANT SELECT ON top TO ${reader.role}; GRANT SELECT (n) ON "Outer" TO ${narrow.role};
         COMMENT ON VIEW top IS 'Top'; COMMENT ON COLUMN "Outer".n IS 'Number'`,
      );
      const before = await values(admin, ATTACHED);
      await change(test);
      expect(await values(admin, ATTACHED)).toEqual(before);
      expect(await values(reader, "SELECT n FROM top ORDER BY n")).toEqual(["1", "2"]);
      expect(await values(narrow, "SELECT note FROM acme.orders ORDER BY 1")).toEqual(["a", "b"]);
      await test.driver.share.drop({ ...LIVE, generation: "g1" });
      expect((await test.footprint()).filter((name) => /_freshet_(old|new|wider|moving)/.test(name))).toEqual([]);
    });

    it("keeps row security, and views that it may not replace", async () => {
      const test = await start();
      const { admin, writer, reader, values } = test;
      await admin.query(
        `ALTER TABLE acme.orders ENABLE ROW LEVEL SECURITY; CREATE POLICY only_b ON acme.orders USING (note = 'b');
         CREATE VIEW theirs AS SELECT note FROM acme.orders; CREATE MATERIALIZED VIEW kept AS TABLE theirs`,
      );
      await writer.query("CREATE VIEW acme.ours AS SELECT id FROM acme.orders");
      await change(test);
      expect(await values(reader, "SELECT note FROM acme.orders")).toEqual(["b"]);
      expect(await values(admin, "REFRESH MATERIALIZED VIEW kept; TABLE kept ORDER BY 1")).toEqual(["a", "b"]);
      expect(await values(writer, "TABLE acme.ours ORDER BY 1")).toEqual(["1", "2"]);
    });

    it.for(["swapped", "refilled"])("shows a whole table to a snapshot that is older than it, %s", async (how) => {
      const test = await start();
      if (how === "refilled") await test.admin.query("ALTER TABLE acme.orders REPLICA IDENTITY FULL");
      await test.reader.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
      await change(test);
      expect([["a"], ["a", "b"]]).toContainEqual(
        await test.values(test.reader, "SELECT note FROM acme.orders ORDER BY 1"),
      );
    });
  });

  describe("what new columns don't allow", () => {
    const dropsNote = (test) => test.backfill({ columns: columnsOf({ id: "INTEGER" }), insert: [["2"]] });
    const widens = (test) => test.sync({ columns: WIDER, insert: [B] });
    const VIEW = "CREATE VIEW acme.needy AS SELECT id, note FROM acme.orders";

    it.each([
      ["its own view of a dropped column", "writer", VIEW, dropsNote],
      ["another's view of a dropped column", "admin", VIEW, dropsNote],
      ["another's view of a widened column", "admin", VIEW, widens],
      ["a materialized view of a widened column", "writer", VIEW.replace("VIEW", "MATERIALIZED VIEW"), widens],
      ["a view with a rule", "writer", `${VIEW}; CREATE RULE r AS ON DELETE TO acme.needy DO INSTEAD NOTHING`, widens],
      [
        "a nested view that the wider type breaks",
        "writer",
        "CREATE VIEW acme.base AS TABLE acme.orders; CREATE VIEW acme.needy AS SELECT repeat(note, id) FROM acme.base",
        widens,
      ],
      [
        "a unique index that the rows break",
        "writer",
        "CREATE UNIQUE INDEX needy ON acme.orders (id)",
        (test) => test.backfill({ insert: [B, B] }),
      ],
      [
        "a foreign key that would delete another's rows",
        "admin",
        `ALTER TABLE acme.orders ADD PRIMARY KEY (id);
         CREATE TABLE acme.needy (id int REFERENCES acme.orders ON DELETE CASCADE)`,
        (test) => test.backfill({ insert: [B] }),
      ],
    ])("fails naming %s, and changes nothing", async (_, role, sql, change) => {
      const test = await start();
      await test[role].query(sql);
      const identity = () => test.values(test.admin, "SELECT 'acme.needy'::regclass::oid");
      const before = await identity();
      await expect(change(test)).rejects.toMatchObject({ code: "schema", message: expect.stringContaining("needy") });
      const { driver } = test;
      expect([await driver.share.inspect(TARGET), await driver.seen()]).toEqual([{ mark: "m1" }, [A]]);
      expect(await identity()).toEqual(before);
    });

    it("leaves out the index and the grant of a dropped column", async () => {
      const test = await start();
      await test.writer.query(
        `CREATE INDEX by_id ON acme.orders (id); CREATE INDEX by_note ON acme.orders (note);
         GRANT SELECT (note) ON acme.orders TO PUBLIC`,
      );
      await dropsNote(test);
      expect(await test.values(test.admin, "SELECT indexname FROM pg_indexes WHERE schemaname = 'acme'")).toEqual([
        "by_id",
      ]);
    });

    it("keeps a previous generation of a table that was refilled", async () => {
      const test = await start();
      await test.admin.query("CREATE VIEW theirs AS SELECT id FROM acme.orders");
      await dropsNote(test);
      expect([await test.driver.seen(), await test.driver.scan({ ...LIVE, generation: "g1" })]).toEqual([[["2"]], [A]]);
    });
  });

  describe("locks", () => {
    it("lets other readers pass a long one, and switches once that has gone", async () => {
      const { reader, backfill, blockedOn, values } = await start();
      const long = await reader.connect();
      await long.query("BEGIN; TABLE acme.orders");
      const switching = backfill({ insert: [B] });
      await blockedOn("mode = 'AccessExclusiveLock'");
      expect(await values(reader, "SELECT note FROM acme.orders")).toEqual(["a"]);
      await long.query("COMMIT");
      await switching;
      expect(await values(reader, "SELECT note FROM acme.orders")).toEqual(["b"]);
    });

    it("names a reader that outlasts lockWait, which holds up no plain sync", async () => {
      const { reader, driver, backfill, sync } = await start({ lockWait: "1s" });
      await reader.query("BEGIN; TABLE acme.orders");
      const locked = { code: "locked", transient: true, message: expect.stringContaining(reader.role) };
      await expect(backfill({ insert: [B] })).rejects.toMatchObject(locked);
      await sync({ remove: "all", insert: [C] });
      expect(await driver.seen()).toEqual([C]);
    });

    it("waits out a commit whose client has gone", async () => {
      const { admin, driver, blockedOn } = await start();
      await admin.query(
        `CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
           AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
         CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON acme.orders INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall();
         SELECT pg_advisory_lock(7)`,
      );
      const dying = await driver.place.open();
      const cut = dying
        .apply(LIVE, await driver.batch({ insert: [B] }), { base: "m1", mark: "m2" })
        .catch((error) => error);
      await blockedOn("objid = 7");
      await dying.close();
      expect(await cut).toMatchObject({ name: "FreshetError", code: "unreachable" });

      const answer = driver.share.inspect(TARGET);
      await blockedOn("mode = 'ShareLock'");
      await admin.query("SELECT pg_advisory_unlock(7)");
      expect([await answer, await driver.seen()]).toEqual([{ mark: "m2" }, [A, B]]);
    });

    it("publishes several targets at once into an empty database", async () => {
      const { driver } = await start({}, null);
      const targets = ["a", "b", "c", "d"];
      const drivers = await Promise.all(targets.map(() => ShareDriver.open(driver.place)));
      await Promise.all(drivers.map((one, at) => one.live({ insert: [A] }, targets[at])));
      expect(await driver.place.tables()).toEqual(targets);
    });
  });

  describe("names and values", () => {
    it("takes names of 63 bytes, and refuses longer ones", async () => {
      const longest = `${"é".repeat(31)}a`;
      const { driver } = await start({ schema: longest }, null);
      const columns = columnsOf({ [longest]: "INTEGER" });
      for (const target of [longest, longest.replace("a", "b")]) {
        await driver.live({ columns, insert: [["1"]] }, target);
      }
      expect(await driver.place.tables()).toHaveLength(2);
      await expect(driver.share.inspect(`${longest}x`)).rejects.toMatchObject({ code: "config" });
      for (const name of [`${longest}x`, "xmin"]) {
        const naming = { code: "schema", message: expect.stringContaining(name) };
        await expect(driver.live({ columns: columnsOf({ [name]: "INTEGER" }) })).rejects.toMatchObject(naming);
      }
    });

    it("names the file, the column and the value that it can't hold", async () => {
      const { driver } = await start({}, null);
      for (const [type, value, shown = value] of [
        ["VARCHAR", "a\0b", "a\\u0000b"],
        ["VARCHAR[]", "[a\0b]", "a\\u0000b"],
        ["TIMESTAMP_NS", "2026-01-01 00:00:00.0000001"],
        ["DATE", "5000-01-01 (BC)"],
        ["JSON", "[NaN]"],
      ]) {
        const columns = columnsOf({ [FILE_COLUMN.name]: "VARCHAR", odd: type });
        const error = await driver
          .live({ columns, insert: [["good.csv"], ["bad.csv", value]] })
          .catch((thrown) => thrown);
        expect(error).toMatchObject({
          code: "schema",
          message: expect.stringContaining('File "bad.csv", column "odd"'),
        });
        expect(error.message).toContain(shown);
      }
    });

    it("stores arrays as arrays and other nested values as JSON, and scans all back exactly", async () => {
      const cases = [
        ["VARCHAR[]", "text[]", String.raw`['a"b', 'c\\d', 'NULL', NULL, '', '{,}']`],
        ["BLOB[]", "bytea[]", String.raw`['\\x00\\xFF', NULL]`],
        ["JSON[]", "json[]", `[{"a":"\\n"}, 1]`],
        ["TIMESTAMP WITH TIME ZONE[]", "timestamp with time zone[]", "['0044-03-15 (BC) 12:00:00+00', infinity]"],
        ["BOOLEAN[]", "boolean[]", "[]"],
        ["DATE", "date", "0044-03-15 (BC)"],
        ["TIMESTAMP_NS", "timestamp without time zone", "2026-01-01 00:00:00.000001"],
        ["DECIMAL(2,2)", "numeric(2,2)", "-.50"],
        ["JSON", "json", '{"nan": "inf, ]"}'],
        ["BIT", "text", "0101"],
        ["VARCHAR", "text", "\uFEFF\\.\r\n\\.\n"],
        ["INTEGER[][]", "json", "[[1], [], NULL, [2, NULL]]"],
        ["MAP(INTEGER, DOUBLE[])", "json", "{1=[nan, -inf, 0.1, 1e+300], 2=NULL}"],
        [
          'STRUCT("d" DECIMAL(38,20), "e" DECIMAL(2,2), "j" JSON, "b" BLOB, "t" VARCHAR, "q""1" BOOLEAN)[]',
          "json",
          `[{'d': 123456789012345678.12345678901234567891, 'e': -.05, 'j': 'null', 'b': '\\\\xFF', 't': '1\n"\\\\ 2', 'q"1': true}]`,
        ],
      ];
      const columns = columnsOf(Object.fromEntries(cases.map(([type], at) => [`c${at}`, type])));
      const step = { columns, insert: [cases.map(([, , value]) => value), []] };
      const { driver, reader, values } = await start({}, step);
      const sent = (await driver.batch(step)).insert[0];
      const back = await driver.share.scan(LIVE, { columns, folder: driver.bench.folder });
      const read = (path) => driver.bench.query(`SELECT CAST(COLUMNS(*) AS VARCHAR) FROM '${path}'`);
      expect(await read(back[0])).toEqual(await read(sent));

      const types = await values(
        reader,
        `SELECT ${cases.map((_, at) => `pg_typeof(c${at})::text AS t${at}`)} FROM acme.orders`,
      );
      expect(types[0]).toBe(cases.map(([, stored]) => stored.replace("(2,2)", "")).join(" "));
      const inside = "SELECT c0[2], c13->0->>'d' AS d, json_typeof(c13->0->'e') FROM acme.orders WHERE c0 IS NOT NULL";
      expect(await values(reader, inside)).toEqual(["c\\d 123456789012345678.12345678901234567891 number"]);
    });

    it("matches arrays, JSON and nested values as keys", async () => {
      const types = { list: "INTEGER[]", json: "JSON", nested: 'STRUCT("a" INTEGER)' };
      const rows = [
        ["[1]", "{}", "{'a': 1}"],
        ["[1]", "{}", "{'a': 2}"],
        ["[]", null, null],
        [null, null, null],
      ];
      const columns = columnsOf(types);
      const { driver, sync } = await start({}, { columns, insert: rows });
      const wider = await driver.match({ ...types, nested: 'STRUCT("a" BIGINT, "b" DATE)' }, [
        ["[1]", "{}", "{'a': 2, 'b': NULL}"],
      ]);
      expect(await driver.scan(LIVE, { columns, match: wider })).toEqual([rows[1]]);
      await sync({ before: columns, columns, remove: await driver.match(types, [rows[0], rows[3]]) });
      expect(await driver.scan(LIVE, { columns })).toEqual([rows[1], rows[2]]);
    });

    it("loads a large file in slices of text, and matches many keys with NULLs in them", async () => {
      const columns = columnsOf({ id: "INTEGER", note: "VARCHAR", list: "INTEGER[]" });
      const { driver } = await start({}, { columns });
      const { bench } = driver;
      const [rows, keys] = [bench.scratchPath("parquet"), bench.scratchPath("parquet")];
      const select = "SELECT range::INTEGER AS id, CASE WHEN range % 2 = 0 THEN 'x' END AS note";
      await bench.write(`${select}, [id] AS list, now() AS _freshet_loaded_at FROM range(300000)`, rows);
      await bench.write(`${select} FROM range(100000, 400000)`, keys);
      const empty = await driver.batch({ columns });
      await driver.apply(LIVE, { ...empty, insert: [rows], rows: 300_000 });
      // Comparing every pair would take hours.
      await driver.apply(LIVE, { ...empty, remove: { path: keys, columns: COLUMNS.slice(0, 2) } });
      expect(await driver.share.tally(LIVE)).toMatchObject({ rows: 100_000 });
    });

    it("reads a foreign table's own types without rounding them", async () => {
      const { driver } = await start({}, null);
      await driver.place.tamper(TARGET, "CREATE TABLE {} (n numeric, j jsonb); INSERT INTO {} VALUES (1.25, '[1]')");
      const { columns } = await driver.share.tally(LIVE);
      expect(await driver.scan(LIVE, { columns })).toEqual([["1.25", "[1]"]]);
    });
  });
});
