import type { Change } from "../../../state/intents.js";
import type { Selected } from "../../config/config.js";
import { advice, type Wording } from "../../domain/advice.js";
import type { Seen } from "../../domain/consent.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import { newId } from "../../domain/ids.js";
import { describeImpact, type Notice } from "../../domain/notice.js";
import { counted, listed, quoted } from "../../domain/phrases.js";
import { Blocked } from "../../domain/plan.js";
import { keyUnder } from "../../domain/relocation.js";
import { type EntitySnapshot, ownershipBlocker } from "../../domain/run-spec.js";
import { guardShrink } from "../../domain/shrink.js";
import { type UndoneFile, undoneByKey } from "../../domain/undo.js";
import { cleanUp } from "../commit/cleanup.js";
import { commit } from "../commit/commit.js";
import type { Context } from "../context/context.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords } from "../entity/job-parts.js";
import type { Attempt } from "../pipeline/attempt.js";
import type { Delivery } from "../pipeline/delivery.js";
import type { PlannedUndo, UndoSubject } from "../pipeline/undoer.js";
import { ageOut } from "../run/age-out.js";
import { postNotices } from "../run/conclusion.js";
import { type Decision, decide } from "../run/decisions.js";
import { snapshotWithoutLease, withUnlockedEntity } from "../run/inspect.js";
import { type LockedEntity, type ObservedEntity, withLockedEntity } from "../run/locked-entity.js";
import { observe } from "../run/observe.js";
import { withdraw } from "../run/withdraw.js";
import { requireSameFingerprint, withoutSource } from "../run/without-source.js";
import { Executor } from "../tasks/executor.js";

/** It names either `file` or `run`. */
export interface UndoRequest extends Seen {
  /** A delivered file's key, relative to the entity's location. */
  readonly file?: string;
  /** The id of a sync. */
  readonly run?: string;
  /** Takes an earlier undo back. */
  readonly clear?: boolean;
  readonly dryRun?: boolean;
  readonly allowShrink?: boolean;
}

export interface Undoing extends Decision {
  readonly fingerprint?: string;
  /** What was done in words, or in a dry run what would be. */
  readonly message?: string;
  /** The files that are now kept out, or under `clear` no longer are. */
  readonly files?: readonly string[];
  /** The files of which a version came back to the share. */
  readonly restored?: readonly string[];
  /** For a table: how many rows went, and how many came. A row whose values changed counts in both. */
  readonly rows?: { readonly removed: number; readonly added: number } | null;
}

type UndoResult = Omit<Undoing, keyof Decision> & { readonly warnings: readonly Wording[] };

/** Takes back what one file or one sync delivered, or with `clear` ends that. It never asks the source. */
export function undo(
  context: Context,
  selected: Selected,
  subject: UndoSubject,
  request: UndoRequest,
): Promise<Undoing> {
  const preview = async (job: Job, opened: Delivery): Promise<UndoResult> => {
    await requireSameFingerprint(job, opened, request);
    const delivery = withoutSource(job, opened);
    const seen = await snapshotWithoutLease(job, delivery.target, (await delivery.source.define()).definition);
    const { snapshot } = await ageOut(job, delivery.target, delivery.target.pruner, seen);
    return undoIn({ job, delivery, snapshot }, subject, request);
  };
  const perform = async ({ job, delivery: opened }: LockedEntity): Promise<UndoResult> => {
    await requireSameFingerprint(job, opened, request);
    const delivery = withoutSource(job, opened);
    // The rows that come back must not be any that an edit has excluded since the last run.
    const { target } = delivery;
    const { snapshot, blocker, report } = await withdraw(job, target, target.pruner, await observe(job, delivery), {});
    if (blocker) throw new Blocked(blocker);
    const result = await undoIn({ job, delivery, snapshot }, subject, request);
    return report ? { ...result, warnings: [report.message, ...result.warnings] } : result;
  };
  return decide(context, selected, () =>
    request.dryRun ? withUnlockedEntity(context, selected, preview) : withLockedEntity(context, selected, perform),
  );
}

async function undoIn(entity: ObservedEntity, subject: UndoSubject, request: UndoRequest): Promise<UndoResult> {
  const { job, delivery, snapshot } = entity;
  const { target, undoer } = delivery;
  const { live, fingerprint } = snapshot;
  const refusal = ownershipBlocker(snapshot);
  if (refusal) throw new Blocked(refusal);
  if (live?.publishedAt == null)
    throw new FreshetError("usage", `${job.label} has delivered nothing to ${job.place}.`, "There is nothing to undo.");

  const warnings: Wording[] = [...snapshot.warnings];
  const attempt = attemptFor(job, snapshot, live, (warning) => warnings.push(warning));
  const keptOut = undoneFilesOf(job, live, subject);
  if (!request.clear && "run" in subject) refuseRebuilt(job, live, subject.run);
  const plan = await (request.clear
    ? undoer.clear(live, subject, keptOut, attempt)
    : undoer.undo(live, subject, attempt));
  if (!plan) {
    const isUndone = keptOut.length > 0 || hasUndoneRows(job, live, subject);
    if (!isUndone) throw nothingToUndo(job, subject, request);
    await finishUndo(entity);
    const files = keptOut.map(({ key }) => key);
    return { fingerprint, message: `${nameOf(subject)} has been undone already.`, files, restored: [], warnings };
  }

  refuseExcluded(job, live, plan);
  const blocker = plan.size && guardShrink([plan.size], job.transfer.backfill, request);
  if (blocker) throw new Blocked(blocker);
  const { restored, rows = null, undoes } = plan;
  const files = [...new Set((request.clear ? undoes.cleared : undoes.keptOut).map(({ key }) => key))];
  const message = describeUndo(subject, request, { files, restored, rows });
  if (!request.clear && "run" in subject) warnings.push(...redeliveryWarnings(job, subject.run, plan));
  if (job.lease) {
    const details = { ...subject, files: files.length, restored: restored.length, rows };
    const change: Change = {
      generation: live.id,
      undoes,
      notice: plan.writes ? noticeOf(job, attempt.id, request) : undefined,
      events: [{ event: request.clear ? "undo.cleared" : "undo.published", message, details }],
    };
    job.purpose = { kind: "undo" };
    await commit(job, target, await plan.prepare(change));
    await finishUndo(entity);
  }
  return { fingerprint, message, files, restored, rows, warnings };
}

/** An undo writes as a sync under the baseline would, so it applies no edit of the config. */
function attemptFor(job: Job, snapshot: EntitySnapshot, live: Generation, warn: Attempt["warn"]): Attempt {
  const spec = { kind: "sync", trigger: null, definition: live.definition, given: {}, stored: [] } as const;
  const report = { warn, count(): void {}, published(): void {} };
  return { ...report, id: newId(job.now()), snapshot, spec, consent: {}, executor: new Executor() };
}

/** Does what follows an undo's commit, also for an earlier undo that was cut off there. */
async function finishUndo({ job, delivery }: ObservedEntity): Promise<void> {
  const live = job.lease && job.generation("live");
  if (!live) return;
  await delivery.target.pruner.finish(live);
  await postNotices(job, delivery.notices);
  await cleanUp(job, delivery.target);
}

function undoneFilesOf({ state, id }: EntityRecords, live: Generation, subject: UndoSubject): UndoneFile[] {
  const active = state.undoneFiles.of(id).filter(({ hasChanged }) => !hasChanged);
  if ("run" in subject) return active.filter(({ run }) => run === subject.run);
  return undoneByKey(active, live.definition.sourceLocation).get(subject.file) ?? [];
}

function hasUndoneRows({ state }: EntityRecords, live: Generation, subject: UndoSubject): boolean {
  const undone = state.contents(live.id).list("undone");
  return "run" in subject && undone.some(({ file, addedBy }) => file === null && addedBy === subject.run);
}

/** A full backfill reads a sync's data again as its own, so that only a part of the sync could be taken back. */
function refuseRebuilt(job: EntityRecords, live: Generation, run: string): void {
  const { state } = job;
  const startedAt = Date.parse(state.history.run(run)?.startedAt ?? "");
  const later = state
    .contents(live.id)
    .list()
    .filter(({ loadedAt }) => (loadedAt ?? 0) > startedAt);
  const backfill = [...new Set(later.flatMap(({ addedBy }) => addedBy ?? []))].find((id) => {
    const record = state.backfills.get(id);
    return record?.options.mode === "full" && record.updatedAt > startedAt;
  });
  if (backfill === undefined) return;
  const problem = `The full backfill ${backfill} has delivered everything again since the sync ${run}.`;
  const other =
    job.route.source.holds === "files"
      ? advice`take back each file with ${job.step({ action: "undo" })}`
      : "correct the source and backfill again";
  throw new FreshetError("usage", problem, advice`Run ${job.step({ action: "rollback" })} first, or ${other}.`);
}

function refuseExcluded({ route }: EntityRecords, live: Generation, { restored }: PlannedUndo): void {
  const keyNow = keyUnder(live.definition, route.definition);
  const excluded = restored.filter((key) => keyNow(key) === undefined);
  if (excluded.length === 0) return;
  const problem = `This would bring back ${listed(excluded)}, which the globs or the location now exclude.`;
  throw new FreshetError("usage", problem, "Revert that edit first.");
}

/** Says how many of a sync's files an undo leaves alone. */
function redeliveryWarnings({ state }: EntityRecords, run: string, { undoes }: PlannedUndo): string[] {
  const left = (state.history.run(run)?.files.loaded ?? 0) - undoes.files.length;
  const isWhole = undoes.keptOut.length === 0 || left <= 0;
  if (isWhole) return [];
  const cause = "unchanged, empty, undone already, or delivered again by a later run";
  return [`This leaves ${counted(left, "file")} of the sync alone, as ${cause}.`];
}

function nothingToUndo(job: EntityRecords, subject: UndoSubject, { clear }: UndoRequest): FreshetError {
  if (clear)
    return new FreshetError(
      "usage",
      advice`${nameOf(subject)} isn't kept out.`,
      advice`${job.step({ action: "status" })} lists what is.`,
    );
  const problem =
    "file" in subject
      ? `${job.label} holds no file ${quoted(subject.file)}.`
      : `The share holds nothing of the sync ${subject.run}: it delivered nothing, or later runs have replaced it all.`;
  return new FreshetError("usage", problem, advice`${job.step({ action: "history" })} lists the runs.`);
}

function nameOf(subject: UndoSubject): string {
  return "file" in subject ? `The file ${quoted(subject.file)}` : `The sync ${subject.run}`;
}

function describeUndo(
  subject: UndoSubject,
  { clear, dryRun }: UndoRequest,
  { files, restored, rows }: Required<Pick<Undoing, "files" | "restored" | "rows">>,
): string {
  const is = dryRun ? "would be" : "is";
  const effect = rows && `: ${counted(rows.removed, "row")} out, ${counted(rows.added, "row")} in`;
  if (clear) {
    if (restored.length > 0) return `${nameOf(subject)} ${is} delivered again${effect ?? ""}.`;
    return `${nameOf(subject)} ${dryRun ? "would no longer be" : "is no longer"} kept out.`;
  }
  return [
    `${nameOf(subject)} ${is} undone${effect ?? ""}.`,
    files.length > 0 ? `Kept out until the content changes: ${listed(files)}.` : [],
    files.length === 0 && restored.length === 0 ? "Syncs leave its rows out until they change in the source." : [],
    restored.length > 0 ? `Back as before the sync: ${listed(restored)}.` : [],
  ]
    .flat()
    .join(" ");
}

/** Consumers read the notice, so it names no file. */
function noticeOf({ now }: EntityRecords, id: string, { clear }: UndoRequest): Notice {
  const impact = { changed: null, schemaChanged: false };
  const message = `A delivery was ${clear ? "put" : "taken"} back. ${describeImpact(impact)}`;
  return { id, backfillId: id, kind: "undo", publishedAt: new Date(now()).toISOString(), ...impact, message };
}
