import type { Selected } from "../../config/config.js";
import { deliversRows } from "../../config/config.js";
import { FILE, FILE_DETAILS } from "../../domain/added-columns.js";
import { advice, type Wording } from "../../domain/advice.js";
import { changedNames } from "../../domain/changed-names.js";
import type { Seen } from "../../domain/consent.js";
import { type Entry, type Terms, withTerms } from "../../domain/contents.js";
import { changedFields, type Definition, isKeyed, syncDefinition } from "../../domain/definition.js";
import { hasName, isSelected } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import { maskedBeyond } from "../../domain/masks.js";
import { FULL_BACKFILL } from "../../domain/next-step.js";
import { listed } from "../../domain/phrases.js";
import { Blocked, describeExtent, isEmpty, join } from "../../domain/plan.js";
import type { Reason } from "../../domain/reasons.js";
import { areNested } from "../../domain/relocation.js";
import { excludedColumns, hiddenColumns, missingKeys, undecidable } from "../../domain/retention.js";
import { type EntitySnapshot, hasReason, isFlagged, runSpecsFor } from "../../domain/run-spec.js";
import { columnNamed } from "../../domain/schema.js";
import { withWindowsOf } from "../../domain/windows.js";
import { DELETED } from "../../workbench/rows/archived-rows.js";
import { where } from "../../workbench/rows/rows.js";
import { isShown } from "../../workbench/rows/winners.js";
import { raise } from "../alerts/raise.js";
import { rewritten, winnersAmong } from "../archive/entry-rows.js";
import type { Context } from "../context/context.js";
import type { Job } from "../entity/job.js";
import type { EntityConfig } from "../entity/job-parts.js";
import type { Delivery } from "../pipeline/delivery.js";
import { findExposure } from "../plan/exposure.js";
import { type Decision, decide, refuseSuperseded, refuseWithoutState } from "../run/decisions.js";
import { type LockedEntity, withLockedEntity } from "../run/locked-entity.js";
import { observe } from "../run/observe.js";
import { changesLayout } from "../targets/exports/uniformity.js";

export interface Dismissal extends Decision {
  readonly dismissed?: readonly Reason[];
}

/** Refuses a dismissal whose note doesn't say why `what` is so. */
export function requireNote(note: string, what: string): void {
  if (note.trim() === "") throw new FreshetError("usage", "The note is empty.", `Say why ${what}.`);
}

/**
 * Dismisses a recommendation: makes the current definition the baseline without a rebuild, and records that in the
 * history.
 */
export function dismiss(context: Context, selected: Selected, note: string, seen: Seen): Promise<Dismissal> {
  const work = async ({
    job,
    delivery,
  }: LockedEntity): Promise<{ dismissed: readonly Reason[]; warnings: Wording[] }> => {
    const snapshot = await observe(job, delivery);
    const { live, reasons, definition } = snapshot;
    refuseSuperseded(seen, snapshot);
    refuseWithoutState(snapshot);
    if (reasons.length === 0) return { dismissed: [], warnings: live ? [...snapshot.warnings] : [] };
    const obstacle = live
      ? await dismissalObstacle(job, delivery, snapshot, live)
      : "There is nothing at the share's new place to accept.";
    if (obstacle || !live) {
      throw new Blocked({ code: "paused", ...advice`${obstacle ?? ""} Run ${job.step(FULL_BACKFILL)}.` });
    }
    const exposure = await findExposure(job, delivery.target.pruner, snapshot);
    const settled = await settledEntries(job, live, definition);
    job.state.transaction(() => {
      if (settled) job.state.contents(live.id).replaceAll(settled);
      if (job.windows.stand) relaxWindows(job, live, definition);
      if (exposure) job.state.entities.setNote(job.id, "exposed", "true");
      // Data that a range backfill or a repair displaced was chosen by the old settings, so it can no longer be rolled
      // back to.
      if (changedFields(live.definition, definition).length > 0)
        job.state.generations.discard(job.id, job.place, "displaced");
      job.state.generations.update(live.id, { definition, withdrawal: null });
      job.state.contents(live.id).deleteEnded("withdrawn");
      job.state.generations.setEvidence(live.id, []);
      job.record({ event: "recommendation.dismissed", message: note, details: { note, reasons } });
      if (job.state.entities.setNote(job.id, "recommended", undefined)) {
        raise(
          context,
          job.names,
          "recommendation.cleared",
          `The recommendation was dismissed by ${context.actor}: ${note}`,
          { note },
        );
      }
    });
    return {
      dismissed: reasons,
      warnings: [...snapshot.warnings, ...(exposure ? [exposure] : []), ...dismissalWarnings(job, snapshot)],
    };
  };
  return decide(context, selected, () => withLockedEntity(context, selected, work));
}

/** Keeps the delivered rows from ageing out of a window that the config no longer has. */
function relaxWindows({ state, windows }: Job, live: Generation, { where: current }: Definition): void {
  const contents = state.contents(live.id);
  const relaxed = (terms: Terms): Terms => ({ ...terms, where: withWindowsOf(terms.where, current, windows.at) });
  contents.put(withTerms(contents.all(), relaxed));
}

/**
 * Entries that give the live table as it is, whatever ranks its rows from now on. Undefined if that doesn't change, since
 * the contents then give the table already.
 */
async function settledEntries(job: Job, live: Generation, definition: Definition): Promise<Entry[] | undefined> {
  const isRanked = isKeyed(live.definition.pattern) || isKeyed(definition.pattern);
  if (
    !live.archived ||
    !isRanked ||
    changedFields(syncDefinition(live.definition, definition), definition).every((field) => field === "export")
  )
    return undefined;
  const entries = job.state.contents(live.id).list();
  const winners = await winnersAmong(job, entries, live);
  // Under other keys, a deletion would end rows that the source hasn't deleted.
  const all = changedFields(live.definition, definition).includes("primaryKeys")
    ? where(winners, `NOT ${DELETED}`)
    : winners;
  const isVisible = isShown(live.definition, all.columns);
  const [rows, hidden] = [
    await rewritten(job, entries, where(all, isVisible)),
    await rewritten(job, entries, where(all, `NOT ${isVisible}`)),
  ];
  return [
    ...withTerms(rows, (terms) => ({ ...terms, settled: true })),
    ...withTerms(hidden, (terms) => ({ ...terms, settled: true, hidden: true })),
    ...job.state.contents(live.id).list("undone"),
  ];
}

/** Why syncs couldn't safely go on from the live generation under the current definition, if they couldn't. */
async function dismissalObstacle(
  job: EntityConfig,
  delivery: Delivery,
  snapshot: EntitySnapshot,
  live: Generation,
): Promise<string | undefined> {
  const { definition } = snapshot;
  const fromFiles = job.route.source.holds === "files";
  const wasFromFiles = live.columns.length === 0 || columnNamed(live.columns, FILE) !== undefined;
  if (fromFiles !== wasFromFiles) return "The share was built from another kind of source.";
  if (fromFiles && areNested(live.definition.sourceLocation, definition.sourceLocation)) {
    return "One source location is inside the other, so every file has a new key, and a sync would deliver it twice.";
  }
  const isUnload = job.route.share.holds === "files" && deliversRows(job.route);
  if (isUnload && definition.pattern === "append" && live.rows > 0 && changesLayout(live.definition, definition)) {
    return "The delivered folders were written in another format, and wouldn't read as one table with new ones.";
  }
  const isOfChanges = [live.definition, definition].some((one) => one.export?.changes);
  if (isOfChanges && (changesLayout(live.definition, definition) || hasReason(snapshot, "primaryKeys"))) {
    return "The delivered folders have other keys, another format or another pattern, so new ones couldn't be applied after them.";
  }
  const renamed = Object.keys(changedNames(live, definition.rename));
  if (renamed.length > 0)
    return `The table has ${listed(renamed)} under the old names, and no sync would change those.`;
  const lacking = missingKeys(definition, live.columns);
  if (lacking.length > 0) return `The table has no key column ${listed(lacking)}.`;
  const unread = live.rows > 0 ? undecidable(live, definition.where) : [];
  if (unread.length > 0) return `The delivered rows lack ${listed(unread)}, which where names.`;
  const withheld = hiddenColumns(live).filter((name) => isSelected(definition, name));
  if (withheld.length > 0) return `The table was built without ${listed(withheld)}, and no sync would add it.`;
  const masked = maskedBeyond(live.masked, definition.mask).filter((name) => isSelected(definition, name));
  if (masked.length > 0) return `The table has ${listed(masked)} masked, and no sync would change that.`;
  const details = excludedColumns(live, definition).filter((name) => hasName(FILE_DETAILS, name));
  if (details.length > 0) return `The table shows ${listed(details)}, and syncs would go on filling it.`;

  if (definition.pattern !== "overwrite" || live.definition.pattern === "overwrite") return undefined;
  const [spec] = runSpecsFor(snapshot, { kind: "backfill", consent: {} });
  const { loss, kept } = (await delivery.source.plan(snapshot, spec)).forecast;
  const history = join(loss, kept);
  return isEmpty(history)
    ? undefined
    : `An overwrite would drop ${describeExtent(history)} that the source no longer has.`;
}

/** Warns of what a dismissal leaves as it is, and a backfill would have corrected. */
function dismissalWarnings(job: EntityConfig, snapshot: EntitySnapshot): Wording[] {
  const moved = hasReason(snapshot, "sourceLocation") && job.route.source.holds === "files";
  const flagged = advice`A backfill is still flagged, so the next run rebuilds. Take the flag back with ${job.step({ action: "unflag" })}.`;
  return [
    ...(moved ? ["Files are taken to have moved with their keys: one at the new location replaces its namesake."] : []),
    ...(isFlagged(snapshot) ? [flagged] : []),
  ];
}
