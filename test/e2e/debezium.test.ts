import { expect, test } from "vitest";
import { event, lines, postgres, wrapped } from "../support/debezium.js";
import { createProject } from "../support/project.js";
import { sampleTests } from "../support/sample.js";

sampleTests(24);

const DEBEZIUM = { primaryKeys: ["id"], fileOptions: { format: "debezium" } };
const PLACEHOLDER = "__debezium_unavailable_value";
const row = (id, v) => ({ id, v });

async function projectWith(files, { fileOptions = {}, ...settings } = {}) {
  const project = await createProject({
    ...DEBEZIUM,
    ...settings,
    fileOptions: { format: "debezium", ...fileOptions },
  });
  await project.put(files);
  return project;
}

const HISTORY = {
  a: lines(...[1, 2, 3, 4, 5, 6].map((id) => event("r", 90, row(id, "read")))),
  b: lines(
    event("u", 70, row(6, "the first to commit after the snapshot")),
    event("u", 90, row(1, "at the snapshot's position")),
    event("u", postgres(80, 95), row(5, "open during the snapshot")),
    event("d", 99, row(2, null)),
    null,
    event("u", 100, row(30, "moved"), row(3, "read")),
    event("d", 110, { id: 4 }),
    null,
  ),
  c: lines({ ts_ms: 1 }, event("d", 110, { id: 4 }), event("m", 120), event("c", 1000, row(4, "again"))),
};

test.for(["abc", "cba"])("files that arrive as %s give the database's table, through the command", async (order) => {
  const project = await projectWith({});
  for (const name of order) {
    await project.put({ [`${order.indexOf(name)}.json`]: HISTORY[name] });
    await project.run();
  }
  await project.put({ "replay.json": HISTORY.a });
  expect((await project.cli("run", "sales")).code).toBe(0);
  const expected = [
    "1,at the snapshot's position",
    "30,moved",
    "4,again",
    "5,open during the snapshot",
    "6,the first to commit after the snapshot",
  ];
  expect([await project.columns(), await project.rows()]).toEqual([["id", "v"], expected]);
  expect((await project.cli("verify", "sales")).code).toBe(0);
  await project.backfill();
  expect(await project.rows()).toEqual(expected);
});

test.for([
  [
    "MySQL",
    [
      ["9", 900, 0],
      ["10", 4, 9],
      ["10", 4, 10],
    ].map(([n, pos, row]) => ({ file: `bin.${n}`, pos, row })),
  ],
  [
    "SQL Server",
    [
      ["0f", "0e", 1],
      ["a0", "01", 1],
      ["a0", "01", 2],
    ].map(([commit, change, event_serial_no]) => ({
      commit_lsn: `00000027:000007${commit}:0005`,
      change_lsn: `00000027:000007${change}:0003`,
      event_serial_no,
    })),
  ],
  [
    "Oracle",
    [
      ["98", "99"],
      ["9", "100"],
      ["10", "100"],
    ].map(([scn, commit_scn]) => ({ scn, commit_scn })),
  ],
  ["PostgreSQL", ["#999", "#9007199254740992", "#9007199254740993"].map((lsn) => ({ lsn }))],
])("%s's positions are compared as numbers", async ([, [first, second, third]]) => {
  const pair = (id, later, earlier) => [event("u", later, row(id, "later")), event("u", earlier, row(id, "earlier"))];
  const project = await projectWith({ "a.json": lines(...pair(1, second, first), ...pair(2, third, second)) });
  await project.run();
  expect(await project.rows()).toEqual(["1,later", "2,later"]);
});

const at = (seconds, op, source, after) => {
  const ts_ms = 1767225600000 + seconds * 1000;
  return { ...event(op, { ...source, ts_ms }, after), ts_ms: ts_ms + 5 };
};

test("a log that starts again stops the run, and the setting that its error gives orders the events", async () => {
  const [old, moved] = [
    { server_id: 1, file: "bin.000009", pos: 900 },
    { server_id: 2, file: "bin.000002", pos: 4 },
  ];
  const project = await projectWith({ "a.json": lines(at(0, "c", old, row(1, "old"))) });
  await project.run();
  await project.put({ "b.json": lines(at(60, "u", moved, row(1, "new"))) });
  const { error } = await project.attempt();
  expect(error.message).toMatch(/"b.json", line 1.*"a.json", line 1.*failover/);
  project.set({ fileOptions: { format: "debezium", logRestarts: /Add (\S+) to/.exec(error.message).slice(1) } });
  await project.backfill();
  expect(await project.rows()).toEqual(["1,new"]);
});

const OLD_EVENTS = [1, 2].map((id) => at(0, "c", postgres(10 + id, 5), row(id, "old")));
const snapshotAt = (seconds, lsn, value) => [1, 3].map((id) => at(seconds, "r", postgres(lsn), row(id, value)));
const followAdvice = (project, text) => {
  const [, time, truncatedAt] = /add (\S+) to.*truncatedAt` to ([\w-]+)/is.exec(text);
  project.set({ fileOptions: { format: "debezium", logRestarts: [time], truncatedAt } });
};

test("a new connector's snapshot outranks earlier events, and not a transaction that was open during it", async () => {
  const project = await projectWith({ "a.json": lines(...OLD_EVENTS) });
  await project.run();
  await project.put({ "b.json": lines(...snapshotAt(60, 90, "read")) });
  await project.run();
  await project.put({ "c.json": lines(at(60.1, "u", postgres(80), row(3, "open"))) });
  const [{ message }] = (await project.attempt()).blockers;
  expect(message).toMatch(/"b.json", line 1 has finished, and lacks 1 key/);
  expect([await project.blockers("backfill"), await project.rows()]).toEqual([
    ["ambiguous"],
    ["1,read", "2,old", "3,read"],
  ]);
  project.set({ partialSnapshots: /add (\S+) to `partial/.exec(message).slice(1) });
  for (const kind of ["run", "backfill"]) {
    await project[kind]();
    expect(await project.rows()).toEqual(["1,read", "2,old", "3,open"]);
    expect((await project.engine().verify({ transfers: ["sales"] })).verifications[0].differences).toEqual([]);
  }
  project.set({ partialSnapshots: undefined });
  followAdvice(project, message);
  await project.backfill();
  expect(await project.rows()).toEqual(["1,read", "3,open"]);
});

test.for([
  ["last_in_data_collection", [1], ["ambiguous"], ["1,old", "2,old"]],
  ["last", [1, 2], [], ["1,read", "2,read"]],
  ["incremental", [1], [], ["1,read", "2,old"]],
])("a snapshot whose end is %s, of the keys %j, has the blockers %j", async ([end, keys, codes, rows]) => {
  const binlog = (pos, snapshot = "false") => ({ server_id: 1, file: "bin.000001", pos, snapshot });
  const changes = [1, 2, 3].map((id) => at(0, "c", binlog(id), row(id, "old")));
  const project = await projectWith({ "a.json": lines(...changes, at(1, "d", binlog(4), { id: 3 })) });
  await project.run();
  const reads = keys.map((id) => at(60, "r", binlog(90, id === keys.at(-1) ? end : "true"), row(id, "read")));
  await project.put({ "b.json": lines(...reads) });
  const { blockers = [] } = await project.attempt();
  expect([blockers.map(({ code }) => code), await project.rows()]).toEqual([codes, rows]);
});

test("of several new connectors' snapshots in one file, the last wins", async () => {
  const change = (seconds, lsn, id) => at(seconds, "u", postgres(lsn), row(id, "changed"));
  const events = [snapshotAt(60, 90, "a"), change(70, 95, 1), snapshotAt(80, 100, "b"), snapshotAt(90, 110, "c")];
  const project = await projectWith({ "a.json": lines(...OLD_EVENTS, ...events.flat(), change(99, 120, 2)) });
  await project.run();
  expect(await project.rows()).toEqual(["1,c", "2,changed", "3,c"]);
});

test.for([7, null])(
  "a snapshot at the position %s, below earlier events, stops the run, and then replaces them",
  async (lsn) => {
    const project = await projectWith({ "a.json": lines(...OLD_EVENTS, ...snapshotAt(60, lsn, "read")) });
    const { error } = await project.attempt();
    expect(error.message).toContain("line 3");
    followAdvice(project, error.message);
    await project.run();
    expect(await project.rows()).toEqual(["1,read", "3,read"]);
  },
);

const named = (type, name) => ({ type, name: `io.debezium.${name}` });
const decimal = (scale, precision) => ({
  type: "bytes",
  name: "org.apache.kafka.connect.data.Decimal",
  parameters: { scale, "connect.decimal.precision": precision },
});
const UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";

/** A column's schema, its value in an event, its type and text in the share, and its type under `columns`. */
const VALUES = {
  id: [{ type: "int64" }, "#9007199254740993", "BIGINT", "9007199254740993"],
  price: [decimal("2", "10"), "MDk=", "DECIMAL(10,2)", "123.45", "decimal(10,2)"],
  refund: [decimal("2", "10"), "+w==", "DECIMAL(10,2)", "-0.05", "decimal(10,2)"],
  rate: [named("struct", "data.VariableScaleDecimal"), { scale: 3, value: "AIA=" }, "DECIMAL(18,3)", "0.128"],
  born: [named("int32", "time.Date"), -1, "DATE", "1969-12-31", "date"],
  opens: [named("int64", "time.MicroTime"), 36_000_000_001, "TIME", "10:00:00.000001", "time"],
  ms: [named("int64", "time.Timestamp"), 1529507596945, "TIMESTAMP", "2018-06-20 15:13:16.945", "timestamp(3)"],
  us: [named("int64", "time.MicroTimestamp"), 1529507596945104, "TIMESTAMP", "2018-06-20 15:13:16.945104", "timestamp"],
  early: [named("int64", "time.MicroTimestamp"), -1, "TIMESTAMP", "1969-12-31 23:59:59.999999", "timestamp(6)"],
  ns: [
    named("int64", "time.NanoTimestamp"),
    "#1529507596945104001",
    "TIMESTAMP_NS",
    "2018-06-20 15:13:16.945104001",
    "timestamp(9)",
  ],
  paid: [named("string", "time.ZonedTimestamp"), "2018-06-20T15:13:16Z", "TIMESTAMP WITH TIME ZONE", undefined],
  token: [named("string", "data.Uuid"), UUID, "UUID", UUID, "uuid"],
  doc: [named("string", "data.Json"), '{"a": 1.10}', "JSON", '{"a": 1.10}', "json"],
  blob: [{ type: "bytes" }, "AP9c", "BLOB", "\\x00\\xFF\\x5C", "binary"],
  ratio: [{ type: "double" }, 0.5, "DOUBLE", "0.5", "double"],
  code: [{ type: "string" }, "2024-01-01", "VARCHAR", "2024-01-01", "string"],
  label: [{ type: "string" }, "14/03/2026", "VARCHAR", "14/03/2026", "string"],
  never: [named("int32", "time.Date"), null, "DATE", null, "date"],
};
const part = (at) =>
  Object.fromEntries(Object.entries(VALUES).flatMap(([name, one]) => (one[at] === undefined ? [] : [[name, one[at]]])));

test.for([
  ["its schema", wrapped(part(0), event("c", 1, part(1))), {}],
  ["`columns`", event("c", 1, part(1)), { columns: part(4) }],
])("each encoding is decoded by %s", async ([, record, settings]) => {
  const project = await projectWith({ "a.json": lines(record, { schema: null, payload: null }) }, settings);
  expect((await project.run()).warnings).toEqual([]);
  expect(await project.types()).toEqual(part(2));
  const texts = Object.keys(part(3)).map((name) => `CAST("${name}" AS VARCHAR) AS "${name}"`);
  expect(await project.share.query(`SELECT ${texts} FROM orders WHERE epoch(paid) = 1529507596`)).toEqual([part(3)]);
});

test("a key is decoded in a delete too, in a printed array that is longer than one read", async () => {
  const schema = { id: named("string", "data.Uuid"), v: { type: "array", items: decimal("2", "10") } };
  const idOf = (n) => UUID.slice(0, -4) + String(n).padStart(4, "0");
  const creates = Array.from({ length: 2000 }, (_, n) => wrapped(schema, event("c", n, row(idOf(n), ["MDk="]))));
  const project = await projectWith({ "a.json": JSON.stringify(creates, null, 2) });
  await project.run();
  await project.put({ "b.json": lines(wrapped(schema, event("d", 5000, row(idOf(7), null)))) });
  await project.run();
  const found = await project.share.query("SELECT concat_ws(' ', count(*), min(v[1])) AS found FROM orders");
  expect(found).toEqual([{ found: "1999 123.45" }]);
});

test("without a schema, encoded columns arrive as they are, with a warning for each", async () => {
  const project = await projectWith({ "a.json": lines(event("c", 1, { id: 5000, n: 3, due: 19000, sum: "MDk=" })) });
  const { warnings } = await project.run();
  expect(warnings).toEqual([expect.stringMatching(/"due".*`columns`/), expect.stringMatching(/"sum".*`columns`/)]);
  expect(await project.rows()).toEqual(["5000,3,19000,MDk="]);
});

test.for([
  ["an unknown unit", { columns: { v: "timestamp" } }, event("c", 2, row(2, 1529507596945)), /"v".*timestamp\(3\)/],
  ["digits or base64", { columns: { v: "decimal(12,2)" } }, event("c", 2, row(2, "1234")), /decimalHandlingMode/],
  ["a placeholder", {}, event("u", 2, row(1, PLACEHOLDER), row(1, null)), /"v".*REPLICA IDENTITY FULL/],
  ["a placeholder in bytes", {}, event("u", 2, row(1, btoa(PLACEHOLDER))), /placeholder/],
  ["a placeholder in an array", {}, event("u", 2, row(1, [...Buffer.from(PLACEHOLDER)])), /placeholder/],
  ["a delete without its key", {}, event("d", 2, row(null, "x")), /"id".*which row goes/],
  ["no position", {}, event("u", { ts_ms: 1 }, row(1, "x")), /no log position/],
  ["a second table", {}, event("c", { ...postgres(2), table: "staff" }, row(1, "x")), /staff.*orders/],
  ["a flattened event", {}, { id: 1, __op: "c" }, /no Debezium change event/],
])("%s fails the file, naming the line", async ([, settings, record, cause]) => {
  const project = await projectWith({ "a.json": lines(event("c", 1, row(1, null)), record) }, settings);
  const { error } = await project.attempt();
  expect(error).toMatchObject({ code: "badFile", message: expect.stringContaining('"a.json", line 2') });
  expect(error.message).toMatch(cause);
});

test.for([
  ["precise", "1,-26588.24"],
  ["string", "1,1234.00"],
])("decimalHandlingMode: %s settles a decimal that is both digits and base64", async ([mode, expected]) => {
  const settings = { columns: { v: "decimal(12,2)" }, fileOptions: { decimalHandlingMode: mode } };
  const project = await projectWith({ "a.json": lines(event("c", 1, row(1, "1234"))) }, settings);
  await project.run();
  expect(await project.share.query("SELECT concat_ws(',', id, v) AS line FROM orders")).toEqual([{ line: expected }]);
});

test("an unavailable value comes from `before`, or is NULL if nullValues says so", async () => {
  const file = lines(event("u", 1, row(1, PLACEHOLDER), row(1, "long")), event("u", 2, row(2, PLACEHOLDER)));
  const project = await projectWith({ "a.json": file }, { fileOptions: { nullValues: [PLACEHOLDER] } });
  await project.run();
  expect(await project.rows()).toEqual(["1,long", "2,"]);
});

test("a truncate stops syncs, and the setting that its error gives applies it", async () => {
  const project = await projectWith({ "a.json": lines(event("c", 1, row(1, "old"))) });
  await project.run();
  await project.put({ "b.json": lines(event("c", 2, row(2, "old")), event("t", 3), event("c", 4, row(3, "new"))) });
  const { error } = await project.attempt();
  expect(await project.rows()).toEqual(["1,old"]);
  const [, truncatedAt] = /truncatedAt` to ([\w-]+)/.exec(error.message);
  project.set({ fileOptions: { format: "debezium", truncatedAt } });
  await project.backfill();
  expect(await project.rows()).toEqual(["3,new"]);
});

test("under `where` and `select`, a file of deletes needs only keys, and the share has no event columns", async () => {
  const file = lines(...["EU", "EU", "US"].map((v, id) => event("c", id, row(id, v))));
  const project = await projectWith({ "a.json": file }, { where: { v: "EU" }, select: ["id"] });
  await project.run();
  await project.put({ "b.json": lines(event("d", 9, { id: 0 })) });
  await project.run();
  expect(await project.rows()).toEqual(["1"]);
  expect((await project.share.read("orders")).columns).toEqual(["id", "_freshet_loaded_at", "_freshet_id"]);
});

test("a Kafka partition's folder adds no column, and keeps the rows of a file that has been cleared away", async () => {
  const project = await projectWith({ "partition=0/a.json": lines(event("c", 1, row(1, "a"))) }, { ttl: "10d" });
  await project.run();
  await project.remove("partition=0/a.json");
  await project.put({ "partition=0/b.json": lines(event("c", 2, row(2, "b"))) });
  await project.run();
  expect(await project.rows()).toEqual(["1,a", "2,b"]);
});

test("a column that is renamed partway through a file stops the run", async () => {
  const file = lines(event("c", 1, { id: 1, price: 1 }), event("c", 2, { id: 2, cost: 2 }));
  const project = await projectWith({ "a.json": file });
  expect((await project.attempt()).error.message).toMatch(/"price".*"cost"/);
  project.set({ optionalColumns: ["price"] });
  await project.run();
  expect(await project.rows()).toEqual(["1,1,", "2,,2"]);
});

test("a sync doesn't merge events into a table that was ranked otherwise", async () => {
  const project = await createProject({ primaryKeys: ["id"] });
  await project.put({ "a.csv": "id,v\n1,x\n" });
  await project.run();
  project.set(DEBEZIUM);
  await project.put({ "b.json": lines(event("d", 1, { id: 1 })) });
  expect((await project.attempt()).error.message).toMatch(/debezium.*backfill/);
});

test.for([event("c", 1, row(1, "x")), wrapped({ id: { type: "int32" } }, event("c", 1, { id: 1 }))])(
  "events that are read as plain JSON name the setting",
  async (record) => {
    const project = await createProject({ primaryKeys: ["id"] });
    await project.put({ "a.json": lines(record) });
    expect((await project.attempt()).error.message).toContain("`debezium`");
    project.set({ primaryKeys: undefined });
    expect((await project.run()).warnings.join()).toContain("`debezium`");
  },
);

test.for([
  [{ primaryKeys: undefined }, /merge with primaryKeys/],
  [{ cursor: "v" }, /order of the database's log/],
  [{ fileOptions: { decimalHandlingMode: "string" } }, /format: debezium/],
])("the config refuses %o", async ([settings, advice]) => {
  const project = await createProject({ ...DEBEZIUM, ...settings });
  await expect(project.attempt()).rejects.toThrow(advice);
});
