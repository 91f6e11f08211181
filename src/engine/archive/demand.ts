import { createHash } from "node:crypto";
import type { Config, Route } from "../../config/config.js";
import { deliversRows } from "../../config/config.js";
import { readsChangeEvents } from "../../domain/change-events.js";
import { inSourceNames, selectionUnder, sourceNames } from "../../domain/column-renames.js";
import { canonicalValue, type Definition } from "../../domain/definition.js";
import { type ColumnSelection, widestSelection } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import { READER_VERSION } from "../../domain/improvements.js";
import { retainedSelection } from "../../domain/retention.js";

/** Goes up when change events get other positions, so that a backfill reads their files again. */
const EVENT_READER = 2;

/** Identifies all that decides a file's archived rows, besides its key and its content. */
export function readingOf(definition: Definition): string {
  const { sourceLocation, fileOptions, columns, version, primaryKeys } = inSourceNames(definition);
  // An update that changes a key gives a delete too, so the rows of change events depend on the keys.
  const keys = readsChangeEvents(definition) ? [canonicalValue("primaryKeys", primaryKeys), EVENT_READER] : [];
  const settings = [canonicalValue("fileOptions", fileOptions), canonicalValue("columns", columns), version];
  const text = JSON.stringify([READER_VERSION, sourceLocation, ...settings, ...keys]);
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

/** Whether two definitions give the same rows of a route's source, under the same names. From a table, `fileOptions` is only about writing. */
export function readAlike({ source }: Pick<Route, "source">, a: Definition, b: Definition): boolean {
  const reading = (one: Definition): string => readingOf(source.holds === "tables" ? { ...one, fileOptions: {} } : one);
  return reading(a) === reading(b) && canonicalValue("rename", a.rename) === canonicalValue("rename", b.rename);
}

/** The columns that a table under `definition` holds. */
export function neededColumns(definition: Definition, { reading }: Pick<Route, "reading">): ColumnSelection {
  return retainedSelection(definition, reading.partition?.column);
}

/** `neededColumns`, by the names that the archive has them under. */
export function archivedColumns(definition: Definition, route: Pick<Route, "reading" | "source">): ColumnSelection {
  const needed = neededColumns(definition, route);
  return route.source.holds === "files"
    ? selectionUnder((name) => sourceNames(definition.rename, name), needed)
    : needed;
}

/** The columns to archive of what is read under `definition`: all that it needs, or any entity that reads alike. */
export function demandedColumns({ transfers }: Config, route: Route, definition: Definition): ColumnSelection {
  const reading = readingOf(definition);
  const others = transfers
    .flatMap(({ entities }) => entities)
    .flatMap(({ route: other, enabled }) => (other instanceof FreshetError || !enabled || other === route ? [] : other))
    .filter(deliversRows)
    .filter(
      (other) =>
        other.definition.sourceLocation === definition.sourceLocation && readingOf(other.definition) === reading,
    );
  const lists = [
    archivedColumns(definition, route),
    ...others.map((other) => archivedColumns(other.definition, other)),
  ];
  return widestSelection(lists);
}
