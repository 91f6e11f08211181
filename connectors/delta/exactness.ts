import { FILE } from "../../src/domain/added-columns.js";
import { sqlType } from "../../src/domain/column-type.js";
import { FreshetError, valueError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Column, ColumnType } from "../../src/domain/type-model.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, literal } from "../../src/workbench/sql/sql.js";
import { storedType } from "./types.js";

const SHOWN_LENGTH = 100;

/** Fails on the first value of `from`, a query in brackets, that a Delta table can't hold exactly. */
export async function requireExact(bench: Workbench, from: string, columns: readonly Column[]): Promise<void> {
  const checks = columns.flatMap(({ name, type }) => {
    const value = misfit(identifier(name), type);
    return value === undefined ? [] : [{ name, value }];
  });
  if (checks.length === 0) return;
  const values = checks.map(({ value }) => value);
  const [found] = await bench.query<{ misfits: (string | null)[]; file: string | null }>(
    `SELECT [${values.join(", ")}] AS misfits, ${columnNamed(columns, FILE) ? FILE : "NULL"} AS file
     FROM ${from} WHERE coalesce(${values.join(", ")}) IS NOT NULL LIMIT 1`,
  );
  if (!found) return;
  const at = found.misfits.findIndex((value) => value !== null);
  const value = quoted(String(found.misfits[at]).slice(0, SHOWN_LENGTH));
  const origin = found.file === null ? "" : ` of ${quoted(found.file)}`;
  throw valueError(
    "schema",
    `the value ${value}`,
    (what) =>
      `The column ${quoted(checks[at]?.name ?? "")}${origin} has ${what}, which a Delta table can't hold exactly.`,
    "Give the column the type string under `columns`.",
  );
}

/** Fails on two names that differ only by case, which Delta ignores, beyond ASCII too. */
export function requireDistinctNames(columns: readonly Column[], within?: string): void {
  const seen = new Map<string, string>();
  for (const { name, type } of columns) {
    const twin = seen.get(name.toLowerCase());
    if (twin !== undefined) {
      const names = `${quoted(twin)} and ${quoted(name)}`;
      const problem = `${within === undefined ? "The table" : `The column ${quoted(within)}`} has both ${names}`;
      const nextStep = within === undefined ? "Rename one." : "Give the column the type json under `columns`.";
      throw new FreshetError("schema", `${problem}, which are one name to Delta.`, nextStep, { dataFree: true });
    }
    seen.set(name.toLowerCase(), name);
    for (const fields of structsIn(type)) requireDistinctNames(fields, within ?? name);
  }
}

function structsIn(type: ColumnType): (readonly Column[])[] {
  if (type.kind === "list") return structsIn(type.element);
  if (type.kind === "map") return [...structsIn(type.key), ...structsIn(type.value)];
  return type.kind === "struct" ? [type.fields] : [];
}

/** SQL for the text of a part of `value` that Delta can't hold, or NULL. Undefined if every value of the type fits. */
function misfit(value: string, type: ColumnType, depth = 0): string | undefined {
  const shown = (condition: string): string => `CASE WHEN ${condition} THEN CAST(${value} AS VARCHAR) END`;
  const stored = `CAST(${value} AS ${sqlType(storedType(type))})`;
  const altered = `TRY_CAST(${stored} AS ${sqlType(type)}) IS DISTINCT FROM ${value}`;
  const first = (parts: readonly (string | undefined)[]): string | undefined => {
    const checked = parts.filter((part) => part !== undefined);
    return checked.length > 0 ? `coalesce(${checked.join(", ")})` : undefined;
  };
  const among = (list: string, element: ColumnType): string | undefined => {
    const item = `_freshet_item${depth}`;
    const inner = misfit(item, element, depth + 1);
    return inner && `list_min(list_transform(${list}, lambda ${item}: ${inner}))`;
  };
  switch (type.kind) {
    case "date":
      return shown(`isinf(${value})`);
    case "timestamp":
      return shown(type.unit === "ns" ? `isinf(${stored}) OR ${altered}` : `isinf(${value})`);
    case "opaque":
      return shown(altered);
    case "list":
      return among(value, type.element);
    case "map":
      return first([among(`map_keys(${value})`, type.key), among(`map_values(${value})`, type.value)]);
    case "struct":
      return first(
        type.fields.map(({ name, type }) => misfit(`struct_extract(${value}, ${literal(name)})`, type, depth)),
      );
    default:
      return undefined;
  }
}
