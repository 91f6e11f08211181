import type { State } from "../../../state/state.js";
import type { Entity } from "../../config/config.js";
import { isUnfinished } from "../../domain/backfill.js";
import { asNamedIn } from "../../domain/changed-names.js";
import { type Definition, fingerprintOf } from "../../domain/definition.js";
import type { Generation } from "../../domain/generation.js";
import { definitionBehind } from "../../domain/mark.js";
import { isOfView, type Reason, reasonOf, reasonsFor } from "../../domain/reasons.js";
import { undecidable } from "../../domain/retention.js";
import type { EntitySnapshot, UntrackedData } from "../../domain/run-spec.js";
import { withdrawalInForce } from "../../domain/withdrawal.js";
import { isClaimed } from "./claims.js";
import type { EntityRecords } from "./job-parts.js";

/** What `Target.inspect` found, or `unseen` when the share wasn't asked and the state is assumed to match it. */
export type ObservedMark = { readonly mark?: string } | undefined | "unseen";

/** All that a snapshot is taken from. It needs no connection. */
export type SnapshotRecords = Pick<
  EntityRecords,
  "state" | "id" | "names" | "transfer" | "entity" | "route" | "place" | "now" | "keepUnusedFor"
>;

/** The stored form of `backfillOnNextRun: true`. No label is empty. */
export const TRUE_LABEL = "";

/** Gathers what the planner needs to know of an entity, from the state, the current definition and the share's mark. */
export function snapshotOf(job: SnapshotRecords, definition: Definition, observed: ObservedMark): EntitySnapshot {
  const { state, id, place } = job;
  const fingerprint = fingerprintOf(definition);
  const generations = state.generations.of(id);
  const lives = generations.filter(({ status }) => status === "live");
  const expected = lives.find((generation) => generation.place === place);

  // A share that was moved or copied brings its mark, and so its history, to the new place.
  const live =
    observed === "unseen" ? expected : observed && lives.find((one) => matchesMark(one, place, observed.mark));
  const untracked =
    observed === "unseen" || live ? undefined : observed && untrackedData(observed.mark, definition, generations);
  const building = state.backfills.building(id);
  const current = building?.fingerprint === fingerprint ? building : undefined;
  const isCutOff = current?.status === "running" && !isClaimed(state, current.id);
  const displaced = live ? state.generations.displaced(id, live.place) : [];
  const vanished = expected?.publishedAt != null && observed === undefined;
  const reasons =
    untracked?.mark === undefined
      ? reasonsAgainst(job, live ?? expected, lives[0], definition)
      : [lostState(expected, definition)];

  return {
    names: job.names,
    definition,
    fingerprint,
    live,
    previous: generations.find((one) => one.status === "previous" && one.place === (live?.place ?? place)),
    displaced: displaced.filter(({ backfill }) => backfill === displaced[0]?.backfill),
    untracked,
    reasons,
    onChange: policyFor(job, reasons),
    autoSuspended: state.entities.note(id, "autoSuspended") === fingerprint,
    flag: state.flags.get(id),
    labels: waitingLabels(state, id, job.entity),
    cutOff: isCutOff ? current : undefined,
    underWay: current && !isCutOff && isUnfinished(current.status) ? current : undefined,
    warnings: vanished
      ? [`${place} no longer holds what Freshet delivered, so it is built afresh from the source.`]
      : [],
  };
}

/** The `backfillOnNextRun` labels that have yet to be honoured. */
export function waitingLabels(state: State, id: number, { backfillLabels }: Entity): string[] {
  return backfillLabels
    .map((label) => (label === true ? TRUE_LABEL : label))
    .filter((label) => !state.flags.isUsed(id, label));
}

/**
 * Chooses between `onChange` and `onViewChange`. When both apply, `pause` wins over `auto`, and `auto` over
 * `recommend`.
 */
function policyFor({ transfer }: SnapshotRecords, reasons: readonly Reason[]): EntitySnapshot["onChange"] {
  const { onChange, onViewChange } = transfer.backfill;
  const policies = reasons.map((reason) => (isOfView(reason) ? onViewChange : onChange));
  return (["pause", "auto"] as const).find((policy) => policies.includes(policy)) ?? "recommend";
}

function matchesMark(generation: Generation, place: string, mark: string | undefined): boolean {
  return mark === undefined ? generation.mark === null && generation.place === place : generation.mark === mark;
}

function untrackedData(mark: string | undefined, current: Definition, known: readonly Generation[]): UntrackedData {
  const definitions = known.map(({ definition }) => definition);
  return { mark, definition: mark === undefined ? current : definitionBehind(mark, current, definitions) };
}

/**
 * The reasons to backfill. With no generation `here`, the baseline is the latest one `elsewhere`, without its evidence.
 */
function reasonsAgainst(
  { state, now, keepUnusedFor, route }: SnapshotRecords,
  here: Generation | undefined,
  elsewhere: Generation | undefined,
  definition: Definition,
): Reason[] {
  const baseline = here ?? elsewhere;
  if (baseline?.publishedAt == null) return [];
  const lacked = baseline.columns.length > 0 ? undecidable(baseline, asNamedIn(baseline, definition).where) : [];
  const withdrawal = (here && withdrawalInForce(here, now(), keepUnusedFor)) ?? undefined;
  return reasonsFor(baseline.definition, definition, here ? state.generations.evidence(here.id) : [], {
    withdrawal,
    lacked,
    columns: baseline.columns,
    exportSetting: route.exportSetting,
  });
}

function lostState(expected: Generation | undefined, definition: Definition): Reason {
  const cause = expected
    ? "The share's last commit isn't the one that the state recorded: the state is older than the share, or the reverse."
    : "Freshet wrote this share, but the state has no record of it: it was lost, or the transfer or entity was renamed.";
  return reasonOf({ code: "stateMissing", cause }, definition);
}
