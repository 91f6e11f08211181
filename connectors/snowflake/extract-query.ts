import { widen } from "../../src/domain/column-type.js";
import { FreshetError } from "../../src/domain/errors.js";
import { hashColumns } from "../../src/domain/hashing.js";
import { quoted } from "../../src/domain/phrases.js";
import { blanks, dropsRows, type RowFilter } from "../../src/domain/row-filter.js";
import { type Column, TEXT } from "../../src/domain/type-model.js";
import type { ExtractRequest, RowRange } from "../../src/ports/table-source.js";
import { bounded, passing } from "../../src/workbench/sql/conditions.js";
import type { HeldColumn } from "./catalog.js";
import type { DownloadRequest } from "./download.js";
import { asText, compared, isAmong, requireColumn } from "./expressions.js";
import { keyHash, rowHash } from "./hashes.js";
import { identifier } from "./names.js";
import { asColumn } from "./types.js";

const PASSES = identifier("_freshet_passes");

/** The download of an extract's rows, or of those that also meet a condition. `table` is what follows FROM. */
export function extractQuery(
  held: readonly HeldColumn[],
  table: string,
  request: ExtractRequest,
  condition?: string,
): DownloadRequest {
  const { columns, folder, oneIn, filter, hashing } = request;
  const heldOf = (names: readonly string[]): HeldColumn[] => names.map((name) => requireColumn(held, name));
  const values = columns.map((column) => {
    const text = asText(requireColumn(held, column.name));
    return blanks(filter, column) ? `CASE WHEN ${PASSES} THEN ${text} END` : text;
  });
  const hashes = hashing ? [...hashing.keys.map((key) => keyHash(heldOf(key))), rowHash(heldOf(hashing.columns))] : [];
  const read = heldOf([
    ...columns.map(({ name }) => name),
    ...(hashing?.columns ?? []),
    ...(hashing?.keys.flat() ?? []),
  ]);
  const names = [...new Set(read)].map(({ name }) => identifier(name));
  const from = filter?.keysOfOthers
    ? `(SELECT ${names.join(", ")}, ${passes(held, filter)} AS ${PASSES} FROM ${table})`
    : table;
  const conditions = [
    inRange(held, request),
    ...(oneIn ? [`RANDOM() % ${oneIn} = 0`] : []),
    ...(condition ? [condition] : []),
  ];
  const cells = [...values, ...hashes.map((hash) => `CAST(${hash} AS VARCHAR)`)];
  return {
    query: `SELECT ${cells.join(", ")} FROM ${from} WHERE ${conditions.join(" AND ")}`,
    columns: [...columns.map((column) => asItIsNow(held, column)), ...hashColumns(hashing)],
    folder,
  };
}

export function inRange(held: readonly HeldColumn[], { filter, ...bounds }: RowRange): string {
  const within = bounded(
    bounds,
    (bound, operator) => compared(held, operator, bound),
    ({ column }) => `${identifier(requireColumn(held, column.name).name)} IS NULL`,
  );
  return dropsRows(filter) ? `${within} AND ${passes(held, filter)}` : within;
}

function passes(held: readonly HeldColumn[], filter: RowFilter): string {
  return passing(
    filter,
    (listing) => isAmong(held, listing),
    (bound, operator) => compared(held, operator, bound),
  );
}

/** The table may have been replaced since it was described, and a cast to the old type could round. */
export function asItIsNow(held: readonly HeldColumn[], { name, type }: Column): Column {
  const own = requireColumn(held, name);
  const now = type.kind === "text" ? TEXT : widen(type, asColumn(own).type);
  if (now) return { name, type: now };
  throw new FreshetError("schema", `The Snowflake column ${quoted(name)} has become ${own.declared}.`, "Run again.", {
    dataFree: true,
  });
}
