// Finds the delivered rows that a source table no longer has, and which of those it has deleted.

import type { Entry } from "../../../domain/contents.js";
import { hasName } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { lostColumns } from "../../../domain/lost-values.js";
import type { Column } from "../../../domain/type-model.js";
import type { VerdictRule } from "../../../domain/verdicts.js";
import { DELETED, KEYLESS } from "../../../workbench/rows/archived-rows.js";
import { commonColumns, unpaired, valuesLacking } from "../../../workbench/rows/pairing.js";
import { both, kept, matchOf, type Rows, rowsIn, type SavedRows, where, within } from "../../../workbench/rows/rows.js";
import { deletedCondition } from "../../../workbench/rows/verdicts.js";
import { keysOf, winnersOf } from "../../../workbench/rows/winners.js";
import { compared } from "../../../workbench/sql/conditions.js";
import { entryRows } from "../../archive/entry-rows.js";
import { hasLost, isKnownAdmitted } from "../../archive/lost-rows.js";
import type { EntityConfig, Workspace } from "../../entity/job-parts.js";
import { ageNames, type Presence } from "./presence.js";
import { keptCondition, ruleFor, withoutSpared } from "./verdict-rule.js";

/** A generation, with its live entries. */
export interface Held extends Generation {
  readonly entries: readonly Entry[];
}

/** How the rows that a source lacks are told apart. */
export interface Verdicts extends Pick<VerdictRule, "verdict"> {
  /** A condition, never NULL, for the values of the age column that make such a row deleted. Any other has the `verdict`. */
  readonly isDeleted: string;
}

/** The generation's primary keys, if the source has them all in types that compare. */
function comparableKeys({ definition, columns }: Held, { rows }: Presence): Column[] {
  const keys = commonColumns(keysOf(definition, columns), rows.columns);
  return keys.length === definition.primaryKeys.length ? keys : [];
}

/** Whether a generation's rows can be looked for in the source at all. If not, all of them count as missing. */
export function isComparable(held: Held, presence: Presence): boolean {
  return presence.column !== undefined || comparableKeys(held, presence).length > 0;
}

/**
 * The winners that the source lacks, among those that meet a condition. A row is known by its key. Without keys it is known
 * by its values, or else stands for any row of the same age, since a backfill may give it other values.
 */
export async function missingRows(
  job: Workspace,
  held: Held,
  presence: Presence,
  among: string = "true",
): Promise<SavedRows> {
  const { definition, columns, entries } = held;
  const { column, lowest, wheres } = presence;
  const bench = await job.bench();
  const all = await entryRows(job, entries, columns, definition);
  const winners = (rows: Rows): Rows => where(winnersOf(rows, definition, entries), `NOT ${DELETED} AND ${among}`);
  const isRead = wheres
    ? `(${[...wheres.map((one) => isKnownAdmitted(entries, one, columns, job.windows.at)), "false"].join(" OR ")})`
    : "true";
  // Of a row that the read had no use for, only its age can show that the source lacks it.
  const isTooOld =
    column && lowest !== undefined ? `coalesce(${compared({ column, value: lowest }, "<")}, false)` : "true";

  const keys = comparableKeys(held, presence);
  if (keys.length > 0) {
    const lacked = await matchOf(bench, valuesLacking(where(all, among), presence.rows, keys, "all"), keys);
    if (lacked.rows === 0) return kept(bench, await rowsIn(bench, [], all.columns));
    return kept(bench, where(winners(within(all, lacked)), `${KEYLESS} OR ${isRead} OR ${isTooOld}`));
  }
  if (!column) return kept(bench, winners(all));
  const isUnknown = hasLost(entries, column.name);
  const sought = where(winners(all), `${isRead} AND NOT ${isUnknown}`);
  const unsought = where(winners(all), `${isUnknown} OR (NOT ${isRead} AND ${isTooOld})`);
  const unreliable = [...lostColumns(entries), ...(held.position.partial ?? [])];
  const common = commonColumns(columns, presence.rows.columns).filter(({ name }) => !hasName(unreliable, name));
  const filtered = [definition.where, ...(wheres ?? [])].flatMap(Object.keys);
  const alike = [column, ...common.filter(({ name }) => name !== column.name && hasName(filtered, name))];
  const fewer = await matchOf(bench, valuesLacking(sought, presence.rows, alike, "once"), alike);
  const [own, theirs] = [await kept(bench, within(sought, fewer)), within(presence.rows, fewer)];
  return kept(bench, both(await unpaired(bench, own, theirs, [{ on: common }, { on: alike }]), unsought));
}

/** Judges all of a generation's `missing` rows by the entity's `ttl` and `onDeleted`. */
export async function verdictsOn(
  job: Workspace & EntityConfig,
  held: Held,
  presence: Presence,
  missing: Rows,
): Promise<Verdicts> {
  const { column, rows, remaining: present = rows } = presence;
  const isNamed = ageNames(job, { live: held, current: job.route.definition }).length > 0;
  // Rows that can't be compared with the source's by age may all have expired.
  const rule: VerdictRule =
    presence.isGuess || (!column && isNamed) ? { kind: "all", verdict: "expired" } : ruleFor(job, held, column);
  const judged = where(missing, `NOT ${keptCondition(held, held.entries)}`);
  return {
    verdict: rule.verdict,
    isDeleted: await deletedCondition(await job.bench(), rule, {
      missing: judged,
      present: withoutSpared(held, present),
    }),
  };
}

/** A condition, never NULL, for the missing rows that aren't deleted. A backfill may have kept them, or their age be lost. */
export function expiredCondition(held: Held, { column }: Presence, { isDeleted }: Verdicts): string {
  const { entries } = held;
  return `(NOT ${isDeleted} OR ${keptCondition(held, entries)} OR ${KEYLESS} OR ${hasLost(entries, column?.name ?? "")})`;
}
