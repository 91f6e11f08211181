import { type Column, type ColumnType, fallback, foldName, TEXT, widen } from "../../domain/column-type.js";
import type { ReadRequest } from "./request.js";
import type { Table } from "./table.js";

/** By folded name: the types that the settings ask for. */
export function askedTypes({ asText, overrides }: ReadRequest): Map<string, ColumnType> {
  return new Map([
    ...asText.map((name): [string, ColumnType] => [foldName(name), TEXT]),
    ...overrides.map(({ name, type }): [string, ColumnType] => [foldName(name), type]),
  ]);
}

/** By folded name: each column's first spelling, and the type that is asked for, or else that all the files widen to. */
export function settleColumns(tables: readonly Table[], asked: ReadonlyMap<string, ColumnType>): Map<string, Column> {
  const columns = new Map<string, Column>();
  for (const { fields } of tables) {
    for (const { name, type: own } of fields) {
      const folded = foldName(name);
      const known = columns.get(folded);
      const type = asked.get(folded) ?? (known ? (widen(known.type, own) ?? fallback(known.type, own)) : own);
      columns.set(folded, { name: known?.name ?? name, type });
    }
  }
  return columns;
}
