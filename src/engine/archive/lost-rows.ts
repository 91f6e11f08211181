import { ROW_ID } from "../../domain/added-columns.js";
import { type Entry, withTerms } from "../../domain/contents.js";
import type { Definition } from "../../domain/definition.js";
import { hasName, type Where } from "../../domain/entitlement.js";
import type { Generation } from "../../domain/generation.js";
import { lostColumns } from "../../domain/lost-values.js";
import type { Column } from "../../domain/type-model.js";
import { isAdmitted } from "../../workbench/rows/admission.js";
import { checkable } from "../../workbench/rows/archived-rows.js";
import { commonColumns, without } from "../../workbench/rows/pairing.js";
import { where } from "../../workbench/rows/rows.js";
import { ownColumns, shown } from "../../workbench/rows/winners.js";
import type { ArchiveAccess } from "./archive.js";
import { entryRows, isFrom, narrowedTo, winnersAmong } from "./entry-rows.js";

// Works with the entries whose withheld values were lost. See `Terms.lost`.

/** Counts the rows of some entries, as their chunks have them. */
export function rowCount({ archive }: ArchiveAccess, entries: readonly Entry[]): number {
  const chunks = archive.chunksOf(entries);
  return entries.reduce((sum, { chunk }) => sum + (chunks.get(chunk)?.rows ?? 0), 0);
}

/** A condition for the rows of `entries` that have lost their values in a column. */
export function hasLost(entries: readonly Entry[], name: string): string {
  return isFrom(entries.filter(({ terms }) => hasName(terms.lost?.columns ?? [], name)));
}

/** `isAdmitted` for the rows of `entries`. It goes by what is known of the values that were lost. */
export function isKnownAdmitted(
  entries: readonly Entry[],
  filter: Where,
  columns: readonly Column[],
  at: number,
): string {
  const cases = [...new Set(entries.flatMap(({ terms }) => terms.lost ?? []))].map((lost) => {
    const own = entries.filter(({ terms }) => terms.lost === lost);
    return `WHEN ${isFrom(own)} THEN ${isAdmitted(checkable({ where: filter, lost }), columns, at)}`;
  });
  const plain = isAdmitted(filter, columns, at);
  return cases.length > 0 ? `(CASE ${cases.join(" ")} ELSE ${plain} END)` : plain;
}

/** A table's contents, and what it takes to work out its rows. */
interface Table extends Pick<Generation, "columns"> {
  readonly definition: Definition;
  readonly entries: readonly Entry[];
}

/**
 * The entries that a backfill keeps of `live`, less the rows that it has read from the source too. That is in doubt only
 * where `mayBeInSource` is set. Such a row is known by the values that the share has.
 */
export async function withoutReadAgain(
  job: ArchiveAccess,
  kept: readonly Entry[],
  { live, read }: Readonly<Record<"live" | "read", Table>>,
): Promise<readonly Entry[]> {
  const isDoubtful = ({ terms }: Entry): boolean => terms.lost?.mayBeInSource === true;
  const doubtful = kept.filter(isDoubtful);
  if (doubtful.length === 0) return kept;
  const lost = [...lostColumns(doubtful), ROW_ID];
  const on = commonColumns(ownColumns(live.columns), read.columns).filter(({ name }) => !hasName(lost, name));
  const [before, after] = [await winnersAmong(job, live.entries, live), await winnersAmong(job, read.entries, read)];
  const certain = where(shown(before, live.definition), `NOT ${isFrom(live.entries.filter(isDoubtful))}`);
  const unexplained = without(shown(after, read.definition), certain, on, "once");
  const rest = without(await entryRows(job, doubtful, live.columns), unexplained, on, "once");
  const expired = withTerms(await narrowedTo(job, doubtful, rest), (terms) => ({
    ...terms,
    lost: terms.lost && { columns: terms.lost.columns, where: terms.lost.where },
  }));
  return [...kept.filter((entry) => !isDoubtful(entry)), ...expired];
}
