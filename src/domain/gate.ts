import { advice, adviceOf, joinAdvice, offering, option, reworded, type Wording } from "./advice.js";
import { type BackfillOptions, type BackfillStatus, rangeOf } from "./backfill.js";
import { DAY, MINUTE } from "./duration.js";
import { stepFor } from "./next-step.js";
import { counted } from "./phrases.js";
import type { Blocker } from "./plan.js";
import type { Names } from "./run.js";
import { describeRange, rangesMeet, type Slice, slicesIn, wallEnd, wallStart } from "./slices.js";

/** The most slices in one range backfill, since the state stores a record for each. */
export const MOST_SLICES = 20_000;
/** How many scheduled runs `clearStart` looks through for a gap that is long enough. */
const MOST_RUNS = 1500;

/** A backfill whose start time passed no longer ago than this starts at once. */
const START_GRACE = 5 * MINUTE;

/** The facts that `gateBlockers` checks a requested backfill against. */
export interface GateInput {
  readonly names: Names;
  readonly options: BackfillOptions;
  readonly start: number;
  /** The slice that `start` is in. */
  readonly current: Slice;
  /** How long the backfill may take, in milliseconds. */
  readonly estimate: number;
  /** When the transfer is next due after an instant, if it has a schedule. */
  nextRun(after: number): number | undefined;
  readonly frozenBefore: Slice | undefined;
  /** Whether the share holds data that could be neither replaced in one step nor rolled back to. */
  readonly lacksRollback: boolean;
  /** The entity's other unfinished backfills. */
  readonly rivals: readonly {
    readonly id: string;
    readonly status: BackfillStatus;
    readonly interrupted: boolean;
    readonly options: BackfillOptions;
  }[];
}

/** Every requirement that a requested backfill doesn't meet, each with its fix. */
export function gateBlockers(input: GateInput): Blocker[] {
  return [
    ...rangeProblems(input).map((problem): Blocker => ({ code: "range", ...adviceOf(problem) })),
    ...(input.lacksRollback ? [NO_ROLLBACK] : []),
    ...pastStart(input),
    ...scheduleBlockers(input),
    ...overlapBlockers(input),
    ...frozenRange(input),
  ];
}

const KEEP_A_DAY = advice`Raise it, or for this backfill alone add ${{ action: "amend", set: { keepPreviousFor: "1d" } }}.`;
const NO_ROLLBACK: Blocker = {
  code: "rollback",
  ...joinAdvice([
    "A file share is replaced file by file, and with keepPreviousFor at 0s there would be no way back.",
    reworded(KEEP_A_DAY, "Raise it in the config, or for this backfill alone."),
  ]),
};

function rangeProblems({ names, options, current }: GateInput): Wording[] {
  const { mode, from, to } = options;
  if (mode !== "range") return [];
  if (from === null && to === null) {
    const ways = advice`${stepFor(names, { action: "backfill", mode })}, or ${option("full")} or ${option("nextRun")} for all of it`;
    return [
      advice`Say what to backfill: ${reworded(ways, "a range with `from` and `to`, or another `mode` for all of it")}.`,
    ];
  }
  const range = rangeOf(options);
  const future = [to, from].find((end) => end !== null && end > current);
  return [
    ...(from === null ? [advice`The range has no start. Add ${option("from")}.`] : []),
    ...(to === null
      ? [
          reworded(
            advice`The range has no end. Add ${option("to")}, such as ${{ action: "amend", to: current }}.`,
            "The range has no end. Add `to`.",
          ),
        ]
      : []),
    ...(from && to && !range
      ? [
          reworded(
            advice`The range is reversed. Use ${{ action: "amend", from: to, to: from }}.`,
            "The range is reversed.",
          ),
        ]
      : []),
    ...(future
      ? [
          offering(
            `${future} is in the future. End the range at ${current} or before.`,
            ...(from && from <= current ? [{ action: "amend", to: current } as const] : []),
          ),
        ]
      : []),
    ...(range && !future && exceeds(slicesIn(range), MOST_SLICES)
      ? [
          advice`The range has over ${counted(MOST_SLICES, "slice")}. Split it, or use ${reworded(option("full"), "a full backfill")}.`,
        ]
      : []),
  ];
}

function exceeds(items: Iterable<unknown>, most: number): boolean {
  let count = 0;
  for (const _item of items) if (++count > most) return true;
  return false;
}

/** A start time that is well past is likely a mistake, of the day or of the time zone. */
function pastStart({ options: { startAt }, start }: GateInput): Blocker[] {
  if (startAt === null || startAt >= start - START_GRACE) return [];
  const problem = `The start time, ${isoOf(startAt)}, has passed: it is ${isoOf(start)} now.`;
  return [{ code: "startTime", message: `${problem} Give a later one, or none to start at once.` }];
}

function scheduleBlockers({ options, start, estimate, nextRun }: GateInput): Blocker[] {
  const due = options.mode === "range" && !options.ignoreSchedule ? nextRun(start - 1) : undefined;
  if (due === undefined || due >= start + estimate) return [];
  const clear = clearStart(due, estimate, nextRun);
  const at = clear === undefined ? undefined : isoOf(clear);
  const window = `from ${isoOf(start)} for about ${counted(Math.ceil(estimate / MINUTE), "minute")}`;
  const wait = at
    ? advice`Start it in the next clear window with ${{ action: "amend", at }}, or`
    : "No window is long enough, so";
  const ignore = reworded(advice`add ${{ action: "amend", ignoreSchedule: true }}`, "ignore the schedule");
  const said = advice`This would run ${window}, and a scheduled run is due at ${isoOf(due)}. ${wait} ${ignore}: syncs then go on between its slices.`;
  return [{ code: "schedule", ...said, ...(at && { at }) }];
}

/**
 * The start of the first gap between scheduled runs that fits the backfill. It is a minute after a run is due, so that
 * the run takes the entity's lease first.
 */
function clearStart(first: number, estimate: number, nextRun: GateInput["nextRun"]): number | undefined {
  let run = first;
  for (let passed = 0; passed < MOST_RUNS && run < first + 366 * DAY; passed++) {
    const next = nextRun(run);
    if (next === undefined || run + MINUTE + estimate <= next) return run + MINUTE;
    run = next;
  }
  return undefined;
}

function overlapBlockers({ options, rivals }: GateInput): Blocker[] {
  const range = rangeOf(options);
  if (options.ignoreOverlap || (options.mode === "range" && !range)) return [];
  return rivals.flatMap(({ id, status, interrupted, options: other }): Blocker[] => {
    const theirs = rangeOf(other);
    if (range && theirs && !rangesMeet(range, theirs)) return [];
    const problem = `The backfill ${id} of ${theirs ? describeRange(theirs) : "all slices"} ${interrupted ? "was interrupted" : `is ${status}`}, and overlaps this one.`;
    const finish =
      interrupted || status === "paused"
        ? advice`Finish it with ${{ action: "resume", backfillId: id }}`
        : "Let it finish";
    const ignore = reworded(advice`add ${{ action: "amend", ignoreOverlap: true }}`, "ignore the overlap");
    const ways = advice`${finish}, end it with ${{ action: "cancel", backfillId: id }}, or ${ignore}.`;
    return [{ code: "overlap", ...advice`${problem} ${ways}` }];
  });
}

/** Blocks a range that starts before `frozenBefore`. This check also applies to a backfill that is already stored. */
export function frozenRange({ options, frozenBefore }: Pick<GateInput, "options" | "frozenBefore">): Blocker[] {
  const { from } = options;
  if (frozenBefore === undefined || from === null || !isFrozen(from, frozenBefore)) return [];
  const fix = wallEnd(from) > wallStart(frozenBefore) ? "with the next slice" : `at ${frozenBefore} or later`;
  const message = `Slices before ${frozenBefore} are frozen, and the range starts at ${from}. Start it ${fix}, or change frozenBefore.`;
  return [{ code: "frozen", message }];
}

/** Whether a slice starts before `frozenBefore`. So a month is frozen if any of it is. */
export function isFrozen(slice: Slice | null | undefined, frozenBefore: Slice | undefined): boolean {
  return slice != null && frozenBefore !== undefined && wallStart(slice) < wallStart(frozenBefore);
}

function isoOf(instant: number): string {
  return `${new Date(instant).toISOString().slice(0, 19)}Z`;
}
