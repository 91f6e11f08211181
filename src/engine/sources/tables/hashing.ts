import { isDeepStrictEqual } from "node:util";
import type { Route } from "../../../config/config.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import type { Hashing } from "../../../domain/hashing.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { readKey } from "../../context/source-reads.js";
import type { Job } from "../../entity/job.js";
import { heldColumns, type Reader } from "./need.js";
import { readerInSource } from "./table-naming.js";

/** Whether an entity keeps the hashes of its source's rows. An `overwrite` sync reads them all anyway. */
export function keepsHashes({ definition, reading }: Pick<Route, "definition" | "reading">): boolean {
  return definition.pattern !== "overwrite" && (reading.reconcile !== "never" || reading.changes === "log");
}

/**
 * The columns that put a row in its bucket, among `columns`. Rows that agree in them are always read together, so that a
 * sync can tell which of them the source has lost.
 */
export function bucketKeyOf({ pattern, primaryKeys, cursor }: Definition, columns: readonly Column[]): Column[] {
  return (isKeyed(pattern) ? primaryKeys : [cursor ?? ""]).flatMap((name) => columnNamed(columns, name) ?? []);
}

/** The index of an entity's bucket key among a `Hashing`'s keys, or -1. */
export function keyIndex(hashing: Hashing | undefined, definition: Definition, columns: readonly Column[]): number {
  const names = bucketKeyOf(definition, columns).map(({ name }) => name);
  return hashing?.keys.findIndex((key) => isDeepStrictEqual(key, names)) ?? -1;
}

/**
 * The hashes that serve every configured entity of a table, so that a row's hash doesn't depend on which of them a command
 * runs. `own` and `all` are in the source's names. Undefined if none keeps hashes.
 */
export function hashingFor({ context, route }: Job, own: Reader, all: readonly Column[]): Hashing | undefined {
  const others = context.config.transfers
    .flatMap(({ entities }) => entities)
    .flatMap(({ route: other, enabled }) => (other instanceof FreshetError || !enabled ? [] : other))
    .filter((other) => readKey(other) === readKey(route))
    .map((other) => readerInSource(other, all));
  const readers = [{ ...own, also: [] }, ...others].filter(keepsHashes);
  if (readers.length === 0) return undefined;
  const keys = readers.map(({ definition }) => JSON.stringify(bucketKeyOf(definition, all).map(({ name }) => name)));
  const held = new Set(readers.flatMap((reader) => heldColumns(reader, all)).map(({ name }) => name));
  return {
    keys: [...new Set(keys)].sort().flatMap((text) => (text === "[]" ? [] : [JSON.parse(text) as string[]])),
    columns: all.map(({ name }) => name).filter((name) => held.has(name)),
  };
}

/** The part of a `Hashing` that names only some columns. */
export function hashingWithin({ keys, columns }: Hashing, names: readonly string[]): Hashing {
  const has = (name: string): boolean => names.includes(name);
  return { keys: keys.filter((key) => key.every(has)), columns: columns.filter(has) };
}
