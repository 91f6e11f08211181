import { randomUUID } from "node:crypto";
import { rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Bound, TimeHistogram } from "../../src/domain/bound.js";
import { sqlType } from "../../src/domain/column-type.js";
import type { Span } from "../../src/domain/contents.js";
import { explain, FreshetError, messageOf } from "../../src/domain/errors.js";
import { type Hashing, hashColumns, keyHashColumn, ROW_HASH } from "../../src/domain/hashing.js";
import { quoted } from "../../src/domain/phrases.js";
import { blanks, dropsRows, type Listing } from "../../src/domain/row-filter.js";
import { plainLocation, tableName } from "../../src/domain/table-name.js";
import { type Column, type ColumnType, TEXT } from "../../src/domain/type-model.js";
import type { TableOpenOptions } from "../../src/ports/connector.js";
import type {
  Comparison,
  Description,
  Extract,
  ExtractRequest,
  RowRange,
  TableSource,
} from "../../src/ports/table-source.js";
import { bucketOf, digestOfRows, isPicked, isSameDigest, pickByRows } from "../../src/workbench/rows/buckets.js";
import { describe } from "../../src/workbench/rows/conform.js";
import { histogramOf } from "../../src/workbench/rows/histogram.js";
import { LazyWorkbench } from "../../src/workbench/session/lazy-workbench.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { compared, extracted, passing } from "../../src/workbench/sql/conditions.js";
import { isTooDeepToType } from "../../src/workbench/sql/nesting.js";
import { identifier, literal, parquet } from "../../src/workbench/sql/sql.js";
import { findRelation, type Relation, relationsIn } from "./catalog.js";
import { fileToken, isStored } from "./change-token.js";
import { CATALOG, DatabaseFile } from "./database-file.js";
import { keyHash, rowHash } from "./hashes.js";
import { dependenciesOf } from "./view-dependencies.js";

/** A DuckDB file's tables and views. The file is open, read-only, only during a call. */
export class DuckdbSource implements TableSource {
  readonly #path: string;
  readonly #options: TableOpenOptions;
  readonly #catalog: string;
  readonly #bench: LazyWorkbench;

  constructor(path: string, options: TableOpenOptions) {
    this.#path = path;
    this.#options = options;
    this.#bench = new LazyWorkbench(options);
    // A view may name its own database, which DuckDB calls after the file.
    const [stem = ""] = basename(path).split(".");
    this.#catalog = /^(|main|memory|system|temp)$/i.test(stem) ? CATALOG : stem;
  }

  describe(name: string): Promise<Description> {
    return this.#with(name, async (bench, from, relation) => {
      const own = await describe(bench, from);
      const columns = own.map(({ name, type }) => ({ name, type: carried(type) }));
      if (!relation.isView) return { columns };
      const { text, beneath, reads } = await dependenciesOf(bench, this.#catalog, relation);
      const shape = own.map(({ name, type }) => `${name} ${sqlType(type)}`);
      return { columns, view: { identity: null, text, columns: shape, beneath }, reads };
    });
  }

  async locations(limit: number): Promise<string[]> {
    const all = await this.#reading((bench) => relationsIn(bench, this.#catalog));
    return all.slice(0, limit).map(({ schema, name }) => plainLocation(schema, name));
  }

  extract(name: string, request: ExtractRequest): Promise<Extract> {
    return this.#with(name, async (bench, from) => written(bench, await queryFor(bench, from, request), request));
  }

  extractDiffering(
    name: string,
    request: ExtractRequest & { hashing: Hashing },
    comparison: Comparison,
  ): Promise<Extract> {
    return this.#with(name, async (bench, from, relation) => {
      const query = await queryFor(bench, from, request);
      const none = { columns: columnsOf(request), parts: [], rows: 0 };
      const differing = async (rows: string): Promise<Extract> => {
        const picked = await pickByRows(bench, `(${rows})`, comparison);
        // Within the query's own WHERE, the condition spares the hashing of the other rows.
        if (picked.length === 0) return none;
        return written(bench, `${rows} AND ${isPicked(bucketOf(comparison), picked)}`, request);
      };
      // No one can write to the file while it is open here.
      if (await isStored(bench, this.#catalog, relation)) return differing(query);
      const { expected } = comparison;
      if (expected && isSameDigest(await digestOfRows(bench, `(${query})`), expected)) return none;
      // Each query of a view may give other rows, so the sums and the rows come from one copy.
      const copy = bench.scratchPath("parquet");
      try {
        await bench.write(query, copy);
        return await differing(`FROM ${parquet([copy])} WHERE true`);
      } finally {
        await rm(copy, { force: true });
      }
    });
  }

  changeToken(name: string): Promise<string | undefined> {
    return this.#with(name, async (bench, from, relation) => {
      const token = (await isStored(bench, this.#catalog, relation)) ? await fileToken(this.#path) : undefined;
      return token && `${from} ${token}`;
    });
  }

  lowest(name: string, column: Column): Promise<string | undefined> {
    return this.#extreme(name, "min", column);
  }

  highest(name: string, column: Column, below?: Bound): Promise<string | undefined> {
    return this.#extreme(name, "max", column, below);
  }

  count(name: string, range: RowRange): Promise<number> {
    return this.#with(name, async (bench, from) => {
      return bench.count(`(FROM ${rowsOf(from, await carriedColumns(bench, from))} WHERE ${inRange(range)})`);
    });
  }

  histogram(name: string, column: Column, span?: Span): Promise<TimeHistogram> {
    return this.#with(name, (bench, from) => histogramOf(bench, from, column, span));
  }

  async identity(): Promise<string> {
    const files = [this.#path, `${this.#path}.wal`].map((path) => stat(path).catch(() => undefined));
    return (await Promise.all(files)).map((file) => file && `${file.size}-${file.mtimeMs}`).join();
  }

  async close(): Promise<void> {
    await this.#bench.close();
  }

  #extreme(name: string, which: "min" | "max", column: Column, below?: Bound): Promise<string | undefined> {
    return this.#with(name, async (bench, from) => {
      const value = `CAST(${which}(${identifier(column.name)}) AS VARCHAR)`;
      const [row] = await bench.query<{ value: string | null }>(
        `SELECT ${value} AS value FROM ${rowsOf(from, [column])} WHERE ${extracted({ below })}`,
      );
      return row?.value ?? undefined;
    });
  }

  async #reading<Result>(work: (bench: Workbench) => Promise<Result>): Promise<Result> {
    const file = new DatabaseFile(this.#path, this.#options.scratch, this.#options.signal, this.#catalog);
    if (!file.exists()) {
      throw new FreshetError("notFound", `There is no file ${this.#path}.`, "Check the source's path.");
    }
    const bench = await this.#bench.get();
    return file.reading(bench, () => work(bench));
  }

  async #with<Result>(
    name: string,
    work: (bench: Workbench, from: string, relation: Relation) => Promise<Result>,
  ): Promise<Result> {
    const place = `Reading ${quoted(name)} in ${this.#path}`;
    try {
      return await this.#reading(async (bench) => {
        const { schema, table } = tableName(name);
        const relation = await findRelation(bench, schema?.text ?? "main", table.text, this.#catalog);
        if (!relation) {
          throw new FreshetError(
            "notFound",
            `${this.#path} has no table or view ${quoted(name)}.`,
            "Check the location.",
          );
        }
        return work(bench, [this.#catalog, relation.schema, relation.name].map(identifier).join("."), relation);
      });
    } catch (error) {
      const [cause = ""] = messageOf(error).split("\n");
      if (!/^(Conversion|Binder|Catalog|Invalid Input|Out of Range) Error/.test(cause)) throw explain(error, place);
      throw new FreshetError("schema", `${place}: ${cause}.`, "Correct the view, or cast that column in one.", {
        cause: error,
        alertText: `${place}: DuckDB can't evaluate it.`,
      });
    }
  }
}

/** The query for an extract. It ends in its WHERE clause. */
async function queryFor(bench: Workbench, from: string, request: ExtractRequest): Promise<string> {
  const { columns, filter, oneIn, hashing } = request;
  const values = columns.map((column) => {
    const own = identifier(column.name);
    return filter && blanks(filter, column)
      ? `CASE WHEN ${passing(filter, isAmong, compared)} THEN ${own} END AS ${own}`
      : own;
  });
  const wanted = inRange(request) + (oneIn ? ` AND random() * ${oneIn} < 1` : "");
  if (!hashing) return `SELECT ${values.join(", ")} FROM ${rowsOf(from, columns)} WHERE ${wanted}`;

  const all = [...columns, ...(await carriedColumns(bench, from))];
  const named = (names: readonly string[]): Column[] =>
    names.map((name) => all.find((column) => column.name === name) ?? { name, type: TEXT });
  const hashes = [
    ...hashing.keys.map((key, at) => `${keyHash(named(key))} AS ${keyHashColumn(at).name}`),
    `${rowHash(named(hashing.columns))} AS ${ROW_HASH.name}`,
  ];
  const read = named([...new Set([...columns.map(({ name }) => name), ...hashing.columns, ...hashing.keys.flat()])]);
  return `SELECT ${[...values, ...hashes].join(", ")} FROM ${rowsOf(from, read)} WHERE ${wanted}`;
}

async function written(bench: Workbench, query: string, request: ExtractRequest): Promise<Extract> {
  const path = join(request.folder, `${randomUUID()}.parquet`);
  return { columns: columnsOf(request), parts: [path], rows: await bench.write(query, path) };
}

function columnsOf({ columns, hashing }: ExtractRequest): Column[] {
  return [...columns, ...hashColumns(hashing)];
}

async function carriedColumns(bench: Workbench, from: string): Promise<Column[]> {
  return (await describe(bench, from)).map((column) => ({ ...column, type: carried(column.type) }));
}

function inRange({ filter, ...bounds }: RowRange): string {
  return extracted(bounds) + (dropsRows(filter) ? ` AND ${passing(filter, isAmong, compared)}` : "");
}

function isAmong({ column: { name, type }, values }: Listing): string {
  return `${identifier(name)} IN (${values.map((value) => `CAST(${literal(value)} AS ${sqlType(type)})`).join(", ")})`;
}

function rowsOf(from: string, columns: readonly Column[]): string {
  const values = columns.map(({ name, type }) => {
    const collation = type.kind === "text" ? ' COLLATE "binary"' : "";
    return `CAST(${identifier(name)} AS ${sqlType(type)})${collation} AS ${identifier(name)}`;
  });
  return `(SELECT ${values.join(", ")} FROM ${from})`;
}

/**
 * The type in which Parquet holds every value exactly. As they are, it would round a HUGEINT, an interval or an offset.
 */
function carried(type: ColumnType): ColumnType {
  if (isTooDeepToType(type)) return { kind: "json" };
  switch (type.kind) {
    case "list":
      return { ...type, element: carried(type.element) };
    case "map":
      return { ...type, key: carried(type.key), value: carried(type.value) };
    case "struct":
      return { ...type, fields: type.fields.map((field) => ({ ...field, type: carried(field.type) })) };
    case "interval":
      return TEXT;
    case "time":
      return type.zoned ? TEXT : type;
    case "opaque":
      if (/^U?HUGEINT$/.test(type.sql)) return { kind: "decimal", digits: 38, scale: 0 };
      return type.sql === "VARIANT" ? { kind: "json" } : TEXT;
    default:
      return type;
  }
}
