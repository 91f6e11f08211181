// Rows that are taken back from a share lack the values that were withheld from it. See `Terms.lost`.

import { FILE, FILE_DETAILS } from "./added-columns.js";
import type { Entry } from "./contents.js";
import { type Definition, isKeyed } from "./definition.js";
import { hasName } from "./entitlement.js";
import { counted, listed } from "./phrases.js";
import type { Evidence } from "./reasons.js";
import { windowsOf } from "./windows.js";

/** The names of the columns whose values some of the entries have lost. */
export function lostColumns(entries: readonly Entry[]): string[] {
  return [...new Set(entries.flatMap(({ terms }) => terms.lost?.columns ?? []))];
}

/** The lost columns without which a sync may deliver a row beside its older version. */
function lostIdentity({ pattern, primaryKeys, cursor }: Definition, { file, terms }: Entry): string[] {
  const identity = isKeyed(pattern) ? primaryKeys : file !== null ? [FILE] : terms.lost?.mayBeInSource ? [cursor] : [];
  const needed = pattern === "overwrite" ? [] : identity.flatMap((name) => name ?? []);
  return needed.filter((name) => hasName(terms.lost?.columns ?? [], name));
}

/** The evidence that stops syncs, if they could double some of the entries' rows. `rowsOf` counts those. */
export function doublingEvidence(
  definition: Definition,
  entries: readonly Entry[],
  rowsOf: (some: readonly Entry[]) => number,
): Evidence[] {
  const doubtful = entries.filter((entry) => lostIdentity(definition, entry).length > 0);
  const columns = [...new Set(doubtful.flatMap((entry) => lostIdentity(definition, entry)))];
  return doubtful.length > 0 ? [{ code: "valuesLost", columns, rows: rowsOf(doubtful) }] : [];
}

/** Says which values some entries have lost, and what follows from that. Empty if they have lost none that matter. */
export function describeLostValues(
  { cursor, where, pattern }: Definition,
  entries: readonly Entry[],
  rowsOf: (some: readonly Entry[]) => number,
): string[] {
  const matters = (name: string): boolean => name === FILE || !hasName(FILE_DETAILS, name);
  const affected = entries.filter((entry) => lostColumns([entry]).some(matters));
  const names = lostColumns(affected).filter(matters);
  if (affected.length === 0) return [];
  const filters = Object.keys(where).filter((name) => hasName(names, name));
  return [
    `Lost: the withheld values of ${listed(names)} in ${counted(rowsOf(affected), "row")}, which stay in the share.`,
    pattern === "merge" &&
      cursor !== null &&
      hasName(names, cursor) &&
      "A row that arrives late may replace one of them.",
    filters.length > 0 && `They count as admitted by where, and narrowing it on ${listed(filters)} withdraws them all.`,
    windowsOf(where).some(([name]) => hasName(names, name)) &&
      "Their age is unknown, so last never removes them. A full backfill does, or reads them again.",
    names.includes(FILE) && "No glob or undo can take them out, and a backfill counts them as expired.",
  ].filter((sentence) => sentence !== false);
}
