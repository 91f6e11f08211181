import { FILE } from "../../src/domain/added-columns.js";
import { type FreshetError, messageOf, valueError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import { excerpt } from "../../src/workbench/read/bad-file.js";
import { columnNames } from "../../src/workbench/rows/conform.js";
import type { RawChunk } from "../../src/workbench/session/raw-chunk.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, parquet } from "../../src/workbench/sql/sql.js";
import { binaryCopy } from "./binary-copy.js";
import { type BinaryForm, binaryFormOf } from "./binary-values.js";
import { csvCopy } from "./csv-copy.js";
import { encoded, restrictionOf } from "./encode.js";
import { sqlState } from "./failures.js";
import type { Session } from "./session.js";
import { pgType } from "./share-types.js";

const REFUSED = "a value that PostgreSQL would change";

export interface LoadRequest {
  readonly table: string;
  readonly columns: readonly Column[];
  /** Parquet files that have those columns. */
  readonly paths: readonly string[];
  /** For a table made or truncated in this transaction. Its rows are then visible even to older snapshots. */
  readonly freeze?: boolean;
  /** Leaves out the rows that PostgreSQL can't hold, rather than failing. */
  readonly skipRefused?: boolean;
}

/** Copies Parquet into a table, and returns how many rows the server took. */
export async function load(session: Session, bench: Workbench, request: LoadRequest): Promise<number> {
  const { table, columns, paths, freeze = false } = request;
  if (paths.length === 0) return 0;
  const forms = await binaryForms(session, request);
  const sql = `COPY ${table} (${columnNames(columns)}) FROM STDIN (FORMAT ${forms ? "binary" : "csv"}, FREEZE ${freeze})`;
  const values = columns.map((column, at) => {
    const value = heldValue(column);
    return `${forms?.[at]?.select(value) ?? encoded(value, column.type)} AS c${at}`;
  });
  const query = (from: string): string => `SELECT ${values.join(", ")} FROM ${from} AS held WHERE ${isSent(request)}`;
  async function* chunks(): AsyncGenerator<RawChunk> {
    for (const path of paths) yield* bench.stream(query(parquet([path])));
  }
  try {
    return await session.copyIn(sql, forms ? binaryCopy(chunks(), forms) : csvCopy(bench, request, query));
  } catch (error) {
    const isAboutAValue = sqlState(error)?.startsWith("22") || messageOf(error).includes(REFUSED);
    throw (isAboutAValue && (await firstRefusal(bench, request))) || error;
  }
}

/**
 * Undefined if the rows must go as text. Binary values don't say their types, so they also go as text to a column that
 * someone has given another type. The lock, which COPY would take anyway, keeps the types as they are.
 */
async function binaryForms(session: Session, { table, columns }: LoadRequest): Promise<BinaryForm[] | undefined> {
  const forms = columns.flatMap(({ type }) => binaryFormOf(type) ?? []);
  if (forms.length < columns.length) return undefined;
  await session.run(`LOCK TABLE ${table} IN ROW EXCLUSIVE MODE`);
  const attributes = await session.query<{ name: string; type: string }>(
    "SELECT attname AS name, format_type(atttypid, atttypmod) AS type FROM pg_attribute WHERE attrelid = $1::regclass",
    table,
  );
  const declared = new Map(attributes.map(({ name, type }) => [name, type]));
  return columns.every(({ name, type }) => declared.get(name) === pgType(type)) ? forms : undefined;
}

/** A condition for the rows to send. Unless those are skipped, it fails for a value that the server would change. */
function isSent({ columns, skipRefused }: LoadRequest): string {
  const restrictions = columns.flatMap((column) => restrictionOf(heldValue(column), column.type) ?? []);
  const checked = restrictions.filter(({ isSilent }) => isSilent || skipRefused);
  const refused = `(${["false", ...checked.map(({ condition }) => `(${condition})`)].join(" OR ")})`;
  return skipRefused ? `${refused} IS NOT TRUE` : `CASE WHEN ${refused} THEN error('${REFUSED}') ELSE true END`;
}

async function firstRefusal(bench: Workbench, { columns, paths }: LoadRequest): Promise<FreshetError | undefined> {
  for (const column of columns) {
    const restriction = restrictionOf(heldValue(column), column.type);
    if (!restriction) continue;
    const [found] = await bench.query<{ value: string; file: string | null }>(
      `SELECT CAST(${heldValue(column)} AS VARCHAR) AS value, ${columnNamed(columns, FILE) ? FILE : "NULL"} AS file
       FROM ${parquet(paths)} AS held WHERE ${restriction.condition} LIMIT 1`,
    );
    if (!found) continue;
    const place = `${found.file === null ? "Column" : `File ${quoted(found.file)}, column`} ${quoted(column.name)}`;
    const problem = (value: string): string =>
      `${place}: PostgreSQL can't hold ${value}, because ${restriction.reason}.`;
    const type = column.type.kind === "text" ? "binary" : "string";
    const nextStep = `Nothing was changed. Correct the value, or give the column the type ${type} under \`columns\`.`;
    return valueError("schema", excerpt(found.value), problem, nextStep);
  }
  return undefined;
}

function heldValue({ name }: Column): string {
  return `held.${identifier(name)}`;
}
