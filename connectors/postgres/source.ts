import { rm } from "node:fs/promises";
import type { Bound, TimeHistogram } from "../../src/domain/bound.js";
import { sqlType } from "../../src/domain/column-type.js";
import type { Span } from "../../src/domain/contents.js";
import { FreshetError } from "../../src/domain/errors.js";
import { type Hashing, keyHashColumn, ROW_HASH } from "../../src/domain/hashing.js";
import { quoted } from "../../src/domain/phrases.js";
import { blanks, dropsRows, type RowFilter } from "../../src/domain/row-filter.js";
import { columnNamed } from "../../src/domain/schema.js";
import { type Column, foldName } from "../../src/domain/type-model.js";
import { tableUnder } from "../../src/domain/view.js";
import type { TableOpenOptions } from "../../src/ports/connector.js";
import type {
  Comparison,
  Description,
  Extract,
  ExtractRequest,
  KeyChanges,
  RowRange,
  TableSource,
} from "../../src/ports/table-source.js";
import { bounded, passing } from "../../src/workbench/sql/conditions.js";
import { identifier, parquet } from "../../src/workbench/sql/sql.js";
import { compared, isAmong, ordered } from "./bounds.js";
import type { HashedRows } from "./bucket-sums.js";
import { attributesOf, findRelation, type Relation, withFullNames } from "./catalog.js";
import { changeToken } from "./change-token.js";
import { PostgresDatabase } from "./database.js";
import { dependenciesOf } from "./dependencies.js";
import { differingRows } from "./differing-rows.js";
import { keyHash, rowHash } from "./hashes.js";
import { histogram } from "./histogram.js";
import { PostgresChangeLog } from "./log/change-log.js";
import { sendKeys } from "./log/key-list.js";
import { layoutOf } from "./log/layout.js";
import { membersOf } from "./log/members.js";
import { currentSnapshot } from "./log/snapshot.js";
import { type Name, shown, sourceName } from "./names.js";
import { type ReadPoint, readPointOf } from "./read-point.js";
import type { Session } from "./session.js";
import type { SourceSettings } from "./settings.js";
import { columnOf, fieldOf, isMoney, mayMisfit, readAs, type SourceColumn } from "./source-types.js";
import { unload } from "./unload.js";
import { viewOf } from "./view-text.js";

const SNAPSHOT_ATTEMPTS = 5;
/** Compiling the hashes saves little, and for a wide table takes longer than computing them. */
const WITHOUT_JIT = "SET LOCAL jit = off";

/** A table or a view whose columns can't change until the transaction ends. */
interface LockedRelation extends Relation {
  readonly session: Session;
  /** Its SQL name, with the alias `held`. */
  readonly from: string;
  readonly place: string;
  field(name: string): SourceColumn;
}

export class PostgresSource implements TableSource {
  readonly log: PostgresChangeLog;
  readonly #schema: string;
  readonly #publication: string;
  readonly #database: PostgresDatabase;
  readonly #isOnThisMachine: boolean;

  constructor(settings: SourceSettings, options: TableOpenOptions) {
    this.log = new PostgresChangeLog(settings, options, (session, name) => this.#find(session, name));
    this.#schema = settings.schema;
    this.#publication = settings.publication;
    this.#database = new PostgresDatabase("source", settings, options);
    this.#isOnThisMachine = /^(\/|localhost$|127\.|::1$)/.test(settings.server.host);
  }

  describe(location: string): Promise<Description> {
    const name = sourceName(location, this.#schema);
    return this.#database.transaction("snapshot", shown(name), async (session) => {
      const relation = await this.#find(session, name);
      const { beneath, reads } = await dependenciesOf(session, relation);
      return withFullNames(session, async () => {
        const attributes = await attributesOf(session, relation);
        const fields = attributes.map(fieldOf);
        const namesOf = (test: (field: SourceColumn) => boolean): string[] =>
          fields.filter(test).map(({ name }) => name);
        const table = { columns: fields.map(columnOf), mayMisfit: namesOf(mayMisfit), formerlyText: namesOf(isMoney) };
        if (relation.kind === "v" || relation.kind === "m") {
          return { ...table, view: { ...(await viewOf(session, relation, attributes)), beneath }, reads };
        }
        return Object.keys(beneath).length > 0 ? { ...table, view: tableUnder(beneath), reads } : table;
      });
    });
  }

  /** Those that the role may read some column of, without partitions. */
  async locations(limit: number): Promise<string[]> {
    const names = await this.#database.transaction("snapshot", "the list of tables", (session) =>
      session.query<{ schema: string; table: string }>(
        `SELECT n.nspname::text AS "schema", c.relname::text AS "table"
         FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
         WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
           AND n.nspname !~ '^(pg_|information_schema$|_freshet)'
           AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT')
         ORDER BY 1, 2 LIMIT ${limit}`,
      ),
    );
    return names.map(shown);
  }

  /**
   * The start time of a server on this machine. Any other host is assumed to be one database, although replicas behind
   * it started at different times.
   */
  async identity(): Promise<string | undefined> {
    if (!this.#isOnThisMachine) return undefined;
    const [row] = await this.#database.transaction("snapshot", "the server's start time", (session) =>
      session.query<{ started: string }>("SELECT pg_postmaster_start_time()::text AS started"),
    );
    return row?.started;
  }

  extract(location: string, request: ExtractRequest): Promise<Extract> {
    return this.#read(location, async (relation) => {
      if (!request.hashing) return this.#unload(relation, request);
      const { point } = await startHashing(relation, request, request.hashing);
      return { ...(await this.#unload(relation, request)), readToken: JSON.stringify(point) };
    });
  }

  extractDiffering(
    location: string,
    request: ExtractRequest & { hashing: Hashing },
    comparison: Comparison,
  ): Promise<Extract> {
    return this.#read(location, async (relation) => {
      const { point, ...hashed } = await startHashing(relation, request, request.hashing);
      const key = (request.hashing.keys[comparison.key] ?? []).map(relation.field);
      const rows = { ...hashed, bucket: `(${keyHash(key)} & ${comparison.buckets - 1})` };
      const table = { ...relation, key, rows, point, bench: () => this.#database.bench() };
      const condition = await differingRows(table, comparison);
      return { ...(await this.#unload(relation, request, condition)), readToken: JSON.stringify(point) };
    });
  }

  extractChanged(
    location: string,
    request: ExtractRequest,
    { key, keysAt }: KeyChanges,
  ): Promise<(Extract & { readonly keys: Extract }) | undefined> {
    return this.#read(location, async (relation) => {
      const { session, place, field } = relation;
      const members = await membersOf(session, await this.#find(session, sourceName(location, this.#schema)));
      const layout = await layoutOf(session, members, this.#publication);
      const list = await keysAt({ layout, snapshot: await currentSnapshot(session) });
      if (list === undefined) return undefined;
      const fields = key.map(field);
      const { from, condition } = await sendKeys(session, fields, list);
      const keys = await unload(session, await this.#database.bench(), { fields, from, folder: request.folder, place });
      return { ...(await this.#unload(relation, request, keys.rows > 0 ? condition : "false")), keys };
    });
  }

  changeToken(location: string): Promise<string | undefined> {
    const name = sourceName(location, this.#schema);
    return this.#database.transaction("snapshot", shown(name), async (session) =>
      changeToken(session, await this.#find(session, name)),
    );
  }

  lowest(location: string, column: Column): Promise<string | undefined> {
    return this.#first(location, column, "ASC");
  }

  highest(location: string, column: Column, below?: Bound): Promise<string | undefined> {
    return this.#first(location, column, "DESC", below);
  }

  count(location: string, range: RowRange): Promise<number> {
    return this.#read(location, async (relation) => {
      const sql = `SELECT count(*) AS n FROM ${relation.from} WHERE ${inRange(relation, range)}`;
      const [row] = await relation.session.query<{ n: string }>(sql);
      return Number(row?.n);
    });
  }

  histogram(location: string, { name, type }: Column, span?: Span): Promise<TimeHistogram> {
    return this.#read(location, ({ session, from, field }) => histogram(session, from, field(name), type, span));
  }

  async close(): Promise<void> {
    await Promise.all([this.#database.close(), this.log.close()]);
  }

  /** Extracts the requested rows that also meet `condition`. */
  async #unload(relation: LockedRelation, request: ExtractRequest, condition = "true"): Promise<Extract> {
    const { session, from, place, field } = relation;
    const { columns, folder, oneIn, filter, hashing } = request;
    const fields = columns.map(({ name, type }) => readAs(field(name), type));
    checkFields(place, fields, columns);
    const where = `${inRange(relation, request)} AND ${condition}${oneIn ? ` AND random() * ${oneIn} < 1` : ""}`;
    // OFFSET keeps the planner from evaluating the filter once for each column.
    const test = filter?.keysOfOthers
      ? `, LATERAL (SELECT ${passes(relation, filter)} AS passes OFFSET 0) AS test`
      : "";
    const value = (column: Column, sql: string): string =>
      blanks(filter, column) ? `CASE WHEN test.passes THEN ${sql} END` : sql;
    const computed = hashing && [
      ...hashing.keys.map((key, at) => ({ ...keyHashColumn(at), sql: keyHash(key.map(field)) })),
      { ...ROW_HASH, sql: rowHash(hashing.columns.map(field)) },
    ];
    const unloaded = { fields, computed, from: `${from}${test} WHERE ${where}`, value, folder, place };
    return unload(session, await this.#database.bench(), unloaded);
  }

  #first(location: string, column: Column, direction: "ASC" | "DESC", below?: Bound): Promise<string | undefined> {
    return this.#read(location, async (relation) => {
      const { session, from, place, field } = relation;
      const bench = await this.#database.bench();
      const own = readAs(field(column.name), column.type);
      const order = ordered(own, column.type);
      const first = `${from} WHERE ${order} IS NOT NULL AND ${inRange(relation, { below })} ORDER BY ${order} ${direction} LIMIT 1`;
      const { parts } = await unload(session, bench, { fields: [own], from: first, folder: bench.folder, place });
      if (parts.length === 0) return undefined;
      const value = own.undecided ? identifier(own.name) : `CAST(${identifier(own.name)} AS ${sqlType(column.type)})`;
      const [row] = await bench.query<{ text: string }>(
        `SELECT CAST(${value} AS VARCHAR) AS text FROM ${parquet(parts)}`,
      );
      for (const part of parts) await rm(part);
      return row?.text;
    });
  }

  async #read<Result>(location: string, work: (opened: LockedRelation) => Promise<Result>): Promise<Result> {
    const name = sourceName(location, this.#schema);
    const place = `The source ${this.#database.place}/${shown(name)}`;
    for (let attempt = 0; attempt < SNAPSHOT_ATTEMPTS; attempt++) {
      const outcome = await this.#database.transaction("snapshot", shown(name), async (session) => {
        const relation = await this.#find(session, name);
        if (!(await lockWithinSnapshot(session, relation))) return undefined;
        const fields = (await attributesOf(session, relation)).map(fieldOf);
        const field = (wanted: string): SourceColumn => fieldNamed(place, fields, wanted);
        return { result: await work({ ...relation, session, from: `${relation.sql} AS held`, place, field }) };
      });
      if (outcome) return outcome.result;
    }
    const problem = `${place} was truncated or replaced each of the ${SNAPSHOT_ATTEMPTS} times that a read began.`;
    throw new FreshetError("locked", problem, "Run again when it has been loaded.", { transient: true });
  }

  async #find(session: Session, name: Name): Promise<Relation> {
    const relation = await findRelation(session, name);
    if (relation) return relation;
    throw new FreshetError(
      "notFound",
      `The source ${this.#database.place} has no table or view ${shown(name)}.`,
      "Check the entity's location. A name with capitals needs double quotes.",
    );
  }
}

/** Readies the transaction for hashing the requested rows, and gives the SQL for that and the moment of the read. */
async function startHashing(
  relation: LockedRelation,
  request: ExtractRequest,
  { columns }: Hashing,
): Promise<Omit<HashedRows, "bucket"> & { readonly point: ReadPoint }> {
  const { session, field } = relation;
  await session.run(WITHOUT_JIT);
  const rows = { from: `${relation.from} WHERE ${inRange(relation, request)}`, rowHash: rowHash(columns.map(field)) };
  const attributes = [...columns, ...request.columns.map(({ name }) => name)].map((name) => field(name).attribute);
  return { ...rows, point: await readPointOf(session, relation, JSON.stringify(rows), attributes) };
}

function inRange(relation: LockedRelation, { filter, ...bounds }: RowRange): string {
  const { field } = relation;
  const within = bounded(
    bounds,
    (bound, operator) => compared(field(bound.column.name), operator, bound),
    ({ column }) => `${ordered(field(column.name), column.type)} IS NULL`,
  );
  return dropsRows(filter) ? `${within} AND ${passes(relation, filter)}` : within;
}

function passes({ field }: LockedRelation, filter: RowFilter): string {
  return passing(
    filter,
    (listing) => isAmong(field(listing.column.name), listing),
    (bound, operator) => compared(field(bound.column.name), operator, bound),
  );
}

/**
 * Locks a relation and all beneath it, and says whether the snapshot still sees their storage. A table that was
 * truncated, rewritten or swapped while this waited would look empty. LOCK TABLE, which could go before the snapshot,
 * refuses materialized views and roles that may read only some columns.
 */
async function lockWithinSnapshot(session: Session, { sql, oid }: Relation): Promise<boolean> {
  await session.run(`SELECT FROM ${sql} LIMIT 0`);
  const replaced = await session.query(
    `SELECT FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation
     WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation'
       AND (c.oid IS NULL OR c.relfilenode NOT IN (0, pg_relation_filenode(l.relation)) OR $1::regclass <> $2::oid)`,
    sql,
    oid,
  );
  return replaced.length === 0;
}

function fieldNamed(place: string, fields: readonly SourceColumn[], name: string): SourceColumn {
  const spelled = fields.find((field) => field.name === name)?.name ?? columnNamed(fields, name)?.name;
  const field = fields.find((one) => one.name === spelled);
  if (field) return field;
  throw new FreshetError("schema", `${place} has no column ${quoted(name)}.`, "Check the entity's settings.", {
    dataFree: true,
  });
}

function checkFields(place: string, fields: readonly SourceColumn[], asked: readonly Column[]): void {
  const seen = new Map<string, string>();
  for (const [at, { name, type, undecided }] of fields.entries()) {
    const twin = seen.get(foldName(name));
    if (twin !== undefined) {
      const problem = `${place} has the columns ${quoted(twin)} and ${quoted(name)}, which Freshet takes for one.`;
      throw new FreshetError("schema", problem, "Read it through a view that renames one of them.", { dataFree: true });
    }
    seen.set(foldName(name), name);
    if (undecided || sqlType(type) === sqlType(asked[at]?.type ?? type)) continue;
    const problem = `${place}: the column ${quoted(name)} became ${sqlType(type)} during this run.`;
    throw new FreshetError("superseded", problem, "Nothing was changed. Run again.");
  }
}
