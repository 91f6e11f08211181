import { FILE, ROW_ID } from "../../../domain/added-columns.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { columnNamed, LOADED_COLUMN } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { keysOf } from "../../../workbench/rows/winners.js";
import type { EntityConfig } from "../../entity/job-parts.js";

/** Of the share's columns, those that single out rows best. */
export function addressOf({ route }: EntityConfig, definition: Definition, shared: readonly Column[]): Column[] {
  const keys = keysOf(definition, shared);
  if (keys.length > 0 && keys.length === definition.primaryKeys.length) return keys;
  const slice = isKeyed(definition.pattern) ? [] : [FILE, route.reading.partition?.column ?? definition.cursor ?? ""];
  const named = slice.flatMap((name) => columnNamed(shared, name) ?? []);
  return named.length > 0 ? named : [columnNamed(shared, ROW_ID) ?? LOADED_COLUMN];
}
