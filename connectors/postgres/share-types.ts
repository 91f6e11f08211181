import { sqlType } from "../../src/domain/column-type.js";
import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Column, ColumnType } from "../../src/domain/type-model.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { fitsName, NAME_BYTES } from "./names.js";

const INTEGERS: Readonly<Record<number, string>> = { 8: "smallint", 16: "smallint", 32: "integer", 64: "bigint" };
const SYSTEM_COLUMNS = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/** Whether a type nests in a way that no PostgreSQL array can, and so is stored as JSON. */
export function isDocument(type: ColumnType): boolean {
  if (type.kind === "list") return type.element.kind === "list" || isDocument(type.element);
  return type.kind === "map" || (type.kind === "struct" && type.fields.length > 0);
}

/** The type of a share's column, as `format_type` spells it. JSON isn't `jsonb`, which would rewrite it. */
export function pgType(type: ColumnType): string {
  if (isDocument(type)) return "json";
  switch (type.kind) {
    case "json":
    case "uuid":
    case "boolean":
    case "interval":
    case "date":
      return type.kind;
    case "binary":
      return "bytea";
    case "integer":
      return INTEGERS[type.signed ? type.bits : type.bits * 2] ?? "numeric(20,0)";
    case "decimal":
      return sqlType(type).replace("DECIMAL", "numeric");
    case "float":
      return type.bits === 32 ? "real" : "double precision";
    case "time":
    case "timestamp":
      return `${type.kind} ${type.zoned ? "with" : "without"} time zone`;
    case "list":
      return `${pgType(type.element)}[]`;
    default:
      return "text";
  }
}

/** As CREATE TABLE and ADD COLUMN take it. */
export function columnDefinition({ name, type }: Column): string {
  if (fitsName(name) && !SYSTEM_COLUMNS.includes(name)) return `${identifier(name)} ${pgType(type)}`;
  const reason = fitsName(name) ? "it keeps that name for itself" : `its names have at most ${NAME_BYTES} bytes`;
  const problem = `PostgreSQL can't hold the column ${quoted(name)}: ${reason}.`;
  throw new FreshetError("schema", problem, "Rename it in the source. Nothing was changed.", { dataFree: true });
}
