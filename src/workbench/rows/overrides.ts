import { sqlType } from "../../domain/column-type.js";
import { valueError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import { excerpt } from "../read/bad-file.js";
import { exactCast } from "../read/exact-cast.js";
import type { Workbench } from "../session/workbench.js";
import { identifier } from "../sql/sql.js";
import { firstMisfit } from "./misfit.js";
import type { Rows } from "./rows.js";

/** Gives a table's rows the types of the `columns` setting, or fails at a value that would be changed by that. */
export async function overridden(
  bench: Workbench,
  rows: Rows,
  overrides: readonly Column[],
  place: string,
): Promise<Rows> {
  const columns: Column[] = [];
  const values: string[] = [];
  for (const column of rows.columns) {
    const { name } = column;
    const type = columnNamed(overrides, name)?.type;
    const misfit = type && (await firstMisfit(bench, { from: rows.from, hasFiles: false }, column, type));
    if (misfit) {
      const problem = (value: string): string =>
        `${place}, column ${quoted(name)}: ${value} can't be ${sqlType(type)} exactly.`;
      throw valueError(
        "schema",
        excerpt(misfit.value),
        problem,
        "Give it another type in `columns`, or correct the value.",
      );
    }
    const value = type && `CAST(${exactCast(identifier(name), column.type, type).value} AS ${sqlType(type)})`;
    columns.push({ name, type: type ?? column.type });
    values.push(`${value ?? identifier(name)} AS ${identifier(name)}`);
  }
  return { columns, from: `(SELECT ${values.join(", ")} FROM ${rows.from})` };
}
