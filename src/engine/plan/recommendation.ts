import { createHash } from "node:crypto";
import { advice, firstCommand, joinAdvice } from "../../domain/advice.js";
import { canonicalValue, type Definition, FIELDS } from "../../domain/definition.js";
import { recommendationFrom, sentenceOf } from "../../domain/forecast.js";
import type { Advice } from "../../domain/next-step.js";
import type { Blocker } from "../../domain/plan.js";
import { type Reason, withGlobEffect } from "../../domain/reasons.js";
import { resolutionOf } from "../../domain/recommended-steps.js";
import type { Occurrence, Recommendation } from "../../domain/run.js";
import { type EntitySnapshot, hasReason, isRevision, type RunSpec, runSpecsFor } from "../../domain/run-spec.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords, Monitoring } from "../entity/job-parts.js";
import { basesOf, recordObservations, shareIn, viewIn } from "../entity/observations.js";
import type { Source } from "../pipeline/source.js";
import type { SourcePlan } from "../pipeline/source-plan.js";
import { summarizePlan } from "./summary.js";

/**
 * The reasons for a backfill, with what one would do if it ran now. `unknown` says why that can't be told. `planned` is
 * the source's plan of that backfill, if the caller has it.
 */
export async function recommendationOf(
  job: EntityRecords & Monitoring,
  source: Source,
  snapshot: EntitySnapshot,
  planned?: Pick<SourcePlan, "forecast" | "globs">,
): Promise<{
  readonly recommendation: Recommendation;
  readonly blockers?: readonly Blocker[];
  readonly unknown?: Advice;
}> {
  const { reasons, fingerprint } = snapshot;
  try {
    const [spec] = runSpecsFor(snapshot, { kind: "backfill", consent: {} });
    const { forecast, globs } = planned ?? (await source.plan(snapshot, spec));
    const detailed = reasons.map((one) => (one.code === "globs" && globs ? withGlobEffect(one, globs) : one));
    return {
      recommendation: recommendationFrom(
        { reasons: detailed, fingerprint },
        summarizePlan(job, snapshot, spec, forecast),
      ),
      blockers: forecast.blockers,
    };
  } catch (error) {
    return {
      recommendation: recommendationFrom(snapshot),
      unknown: advice`What a backfill would lose is unknown. ${job.failure(error)}`,
    };
  }
}

/** Whether a run is the backfill that a recommendation describes: a new and full one, asked for without consent. */
export function isAsRecommended({ live }: EntitySnapshot, spec: RunSpec): boolean {
  const { fingerprint: _seen, ...consent } = spec.given;
  const isPlain = spec.trigger === "requested" && !spec.record && !Object.values(consent).some(Boolean);
  return live !== undefined && spec.kind === "backfill" && !isRevision(spec) && isPlain;
}

/**
 * Puts a recommendation in the history, and so in an alert, when it gains a reason, and once more when it ends. Reasons
 * that couldn't be checked stay as last announced: the view's, or with `unseen` the share's mark. Gives false, and
 * announces nothing, if a run or an edit has made the snapshot out of date.
 */
export async function announce(
  job: Job,
  source: Source,
  snapshot: EntitySnapshot,
  { known, unseen = false }: { readonly known?: Recommendation; readonly unseen?: boolean } = {},
): Promise<boolean> {
  const { state } = job;
  const before = announced(job);
  const isViewUnreadable = before.some(isViewKey) && (await source.define()).unreachable !== undefined;
  if (job.isCurrent()) {
    const seen = { ...(!isViewUnreadable && viewIn(job, snapshot)), ...(!unseen && shareIn(job, snapshot)) };
    recordObservations(job, seen, basesOf(job));
  }
  const keys = new Set([
    ...snapshot.reasons.map((reason) => keyOf(reason, snapshot.definition)),
    ...before.filter((key) => (isViewUnreadable && isViewKey(key)) || (unseen && key === "stateMissing")),
  ]);
  const hasNewReason = (): boolean => [...keys].some((key) => !announced(job).includes(key));
  const recommendation = hasNewReason()
    ? (known ?? (await recommendationOf(job, source, snapshot)).recommendation)
    : undefined;

  const value = keys.size > 0 ? JSON.stringify([...keys].sort()) : undefined;
  if (value === state.entities.note(job.id, "recommended")) return true;
  return state.transaction(() => {
    // Without the lease, a run may have changed the entity since the snapshot. Even with it, an edit may have.
    const { live } = snapshot;
    const now = live && state.generations.of(job.id).find(({ id }) => id === live.id);
    if (!job.isCurrent() || (!job.lease && JSON.stringify(now) !== JSON.stringify(live))) return false;
    if (recommendation && hasNewReason()) job.record(recommended(snapshot, recommendation));
    if (!state.entities.setNote(job.id, "recommended", value) || value !== undefined) return true;
    state.entities.setNote(job.id, "blocked", undefined);
    job.record({ event: "recommendation.cleared", message: "A backfill is no longer recommended." });
    return true;
  });
}

function recommended(snapshot: EntitySnapshot, recommendation: Recommendation): Occurrence {
  const { reasons } = recommendation;
  const forecast = recommendation.forecast.map(sentenceOf);
  const next = resolutionOf(snapshot.names, reasons);
  const said = joinAdvice([
    ...reasons.map((reason) => reason.message),
    ...forecast,
    automaticNextStep(snapshot) ?? advice`Next: ${next}`,
  ]);
  return { event: "backfill.recommended", ...said, details: { ...recommendation, command: firstCommand(next) } };
}

/** What will happen without anyone doing anything, if something will. */
function automaticNextStep(snapshot: EntitySnapshot): string | undefined {
  const [{ kind }] = runSpecsFor(snapshot, { kind: "run", consent: {} });
  const backfills = kind === "backfill" && !hasReason(snapshot, "stateMissing");
  return backfills ? "The next run will backfill, unless that needs a decision." : undefined;
}

function announced({ state, id }: EntityRecords): string[] {
  const note = state.entities.note(id, "recommended") ?? "";
  // An older Freshet kept a fingerprint in this note, and sent no alert.
  return note.startsWith("[") ? (JSON.parse(note) as string[]) : [];
}

/**
 * Identifies a reason, so that it is announced once. A view that is re-created every night keeps the same key, as does
 * evidence that goes on turning up.
 */
function keyOf({ code, after }: Reason, definition: Definition): string {
  const field = FIELDS.find((one) => one === code);
  const detail = field
    ? canonicalValue(field, definition[field])
    : ["viewDefinition", "schema", "upstream"].includes(code) && JSON.stringify(after);
  return detail ? `${code}:${createHash("sha256").update(detail).digest("hex").slice(0, 16)}` : code;
}

function isViewKey(key: string): boolean {
  return key.startsWith("view");
}
