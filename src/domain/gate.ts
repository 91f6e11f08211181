import { type BackfillOptions, type BackfillStatus, rangeOf } from "./backfill.js";
import { DAY, MINUTE } from "./duration.js";
import { commandFor, counted } from "./phrases.js";
import type { Blocker } from "./plan.js";
import type { Names } from "./run.js";
import { describeRange, rangesMeet, type Slice, slicesIn, wallEnd, wallStart } from "./slices.js";

/** The most slices in one range backfill, since the state stores a record for each. */
export const MOST_SLICES = 20_000;
/** How many scheduled runs `clearStart` looks through for a gap that is long enough. */
const MOST_RUNS = 1500;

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
    ...rangeProblems(input).map((message): Blocker => ({ code: "range", message })),
    ...(input.lacksRollback ? [NO_ROLLBACK] : []),
    ...scheduleBlockers(input),
    ...overlapBlockers(input),
    ...frozenRange(input),
  ];
}

const NO_ROLLBACK: Blocker = {
  code: "rollback",
  message:
    "A file share is replaced file by file, and with keepPreviousFor at 0s there would be no way back. " +
    "Raise it, or for this backfill alone add --set keepPreviousFor=1d.",
};

function rangeProblems({ names, options, current }: GateInput): string[] {
  const { mode, from, to } = options;
  if (mode !== "range") return [];
  if (from === null && to === null) {
    const ways = `${commandFor("backfill", names, "--from DAY --to DAY")}, or --full or --next-run for all of it`;
    return [`Say what to backfill: ${ways}.`];
  }
  const range = rangeOf(options);
  const future = [to, from].find((end) => end !== null && end > current);
  return [
    ...(from === null ? ["The range has no start. Add --from."] : []),
    ...(to === null ? [`The range has no end. Add --to, such as --to ${current}.`] : []),
    ...(from && to && !range ? [`The range is reversed. Use --from ${to} --to ${from}.`] : []),
    ...(future ? [`${future} is in the future. End the range at ${current} or before.`] : []),
    ...(range && !future && exceeds(slicesIn(range), MOST_SLICES)
      ? [`The range has over ${counted(MOST_SLICES, "slice")}. Split it, or use --full.`]
      : []),
  ];
}

function exceeds(items: Iterable<unknown>, most: number): boolean {
  let count = 0;
  for (const _item of items) if (++count > most) return true;
  return false;
}

function scheduleBlockers({ options, start, estimate, nextRun }: GateInput): Blocker[] {
  const due = options.mode === "range" && !options.ignoreSchedule ? nextRun(start - 1) : undefined;
  if (due === undefined || due >= start + estimate) return [];
  const clear = clearStart(due, estimate, nextRun);
  const at = clear === undefined ? undefined : isoOf(clear);
  const window = `from ${isoOf(start)} for about ${counted(Math.ceil(estimate / MINUTE), "minute")}`;
  const wait = at ? `Start it in the next clear window with --at ${at}, or` : "No window is long enough, so";
  const message = `This would run ${window}, and a scheduled run is due at ${isoOf(due)}. ${wait} add --ignore-schedule: syncs then go on between its slices.`;
  return [{ code: "schedule", message, ...(at && { at }) }];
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
      interrupted || status === "paused" ? `Finish it with \`freshet backfills resume ${id}\`` : "Let it finish";
    const ways = `${finish}, end it with \`freshet backfills cancel ${id}\`, or add --ignore-overlap.`;
    return [{ code: "overlap", message: `${problem} ${ways}` }];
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
