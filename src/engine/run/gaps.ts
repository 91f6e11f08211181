import { filtersRows } from "../../domain/entitlement.js";
import { isFrozen } from "../../domain/gate.js";
import type { Generation } from "../../domain/generation.js";
import { type NextStep, stepFor } from "../../domain/next-step.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import { describeSlices, type Slice, sliceAt, wallStart } from "../../domain/slices.js";
import { commandOf } from "../../domain/step-wording.js";
import type { EntityConfig, EntityRecords } from "../entity/job-parts.js";
import { countsBasis, knownCounts, noteCounts } from "../entity/slice-counts.js";
import type { SliceSource } from "../pipeline/slices.js";

/** Without a limit, one wrong date such as 1970-01-01 would make twenty thousand gaps. */
const MOST_GAPS = 1000;

/** A slice that the share has nothing of, between two that it has. */
export interface Gap {
  readonly slice: Slice;
  /** Whether the source has the slice. Null if the source is unreachable, or only reading every file would tell. */
  readonly inSource: boolean | null;
  /**
   * The backfill that fills the gap once the source has the slice. For a frozen slice, the command that dismisses it.
   */
  readonly command: string;
  readonly steps: readonly NextStep[];
}

/** An entity's latest thousand gaps, less those that have been dismissed. There are none without a `partition`. */
export async function findGaps(job: EntityRecords, source: SliceSource, live: Generation | undefined): Promise<Gap[]> {
  if (!hasGaps(job) || live?.publishedAt == null) return [];
  return asGaps(job, source, live, missingSlices(job, new Set((await source.held(live)).keys())));
}

/** Asks the source about some missing slices, given in time order. */
async function asGaps(
  job: EntityConfig,
  source: SliceSource,
  live: Generation,
  slices: readonly Slice[],
): Promise<Gap[]> {
  const [from, to] = [slices[0], slices.at(-1)];
  if (from === undefined || to === undefined) return [];
  const offered = await source.offered(live, { from, to }).catch(() => undefined);
  return slices.map((slice) => ({ slice, inSource: offered?.has(slice) ?? null, ...remedyFor(job, [slice]) }));
}

/** Warns of the gaps that no backfill can fill, because they lie before `frozenBefore`. */
export function frozenGapWarnings({ transfer }: EntityConfig, gaps: readonly Gap[]): string[] {
  const { frozenBefore } = transfer.backfill;
  const frozen = gaps.map(({ slice }) => slice).filter((slice) => isFrozen(slice, frozenBefore));
  if (frozen.length === 0) return [];
  return [
    `Frozen, so no backfill can fill it: ${describeSlices(frozen)}. Dismiss that gap, or first change frozenBefore.`,
  ];
}

/**
 * The step for some gaps, given in time order: a backfill of those that aren't frozen, or if all are, a dismissal.
 */
function remedyFor(
  { names, transfer }: EntityConfig,
  slices: readonly Slice[],
  options: { reprocess?: "none" } = {},
): Pick<Gap, "command" | "steps"> {
  const open = slices.filter((slice) => !isFrozen(slice, transfer.backfill.frozenBefore));
  const gap = slices.length > 1 ? `${slices[0]}..${slices.at(-1)}` : slices[0];
  const step = stepFor(
    names,
    open.length > 0
      ? { action: "backfill", mode: "range", from: open[0], to: open.at(-1), ...options }
      : { action: "dismiss", gap },
  );
  return { command: commandOf(step), steps: [step] };
}

/** Puts each gap in the history once. It reads the share only if its counts are unknown, and the source only for a new gap. */
export async function announceGaps(job: EntityRecords, source: SliceSource, { live }: EntitySnapshot): Promise<void> {
  const { state, id } = job;
  if (!hasGaps(job) || live?.publishedAt == null) return;
  const basis = countsBasis(job, live);
  if (state.entities.note(id, "gapsSought") === basis) return;
  const counted = knownCounts(job, live);
  const held = counted ?? (await source.held(live));
  const missing = missingSlices(job, new Set(held.keys()));
  const known = state.gaps.known(id);
  const fresh = missing.filter((slice) => !known.has(slice));
  const gaps = await asGaps(job, source, live, fresh);
  state.transaction(() => {
    if (!counted) noteCounts(job, live, [...held]);
    state.entities.setNote(id, "gapsSought", basis);
    state.gaps.announce(id, missing);
    if (fresh.length === 0) return;
    job.record({
      event: "gap.found",
      message: `The share has no data of ${describeSlices(fresh)}.`,
      details: { gaps, ...remedyFor(job, fresh, { reprocess: "none" }) },
    });
  });
}

/** The latest undismissed slices that are absent between held ones. Held slices that lie in the future are ignored. */
export function missingSlices(job: EntityRecords, held: ReadonlySet<Slice>): Slice[] {
  if (!hasGaps(job)) return [];
  const { slicing } = job;
  const current = slicing.at(job.now());
  const dismissed = job.state.gaps.dismissed(job.id);
  const known = [...held].filter((slice) => slice <= current).sort();
  const missing: Slice[] = [];
  for (let slice = known.at(-1); slice && slice > (known[0] ?? slice) && missing.length < MOST_GAPS; ) {
    slice = sliceAt(wallStart(slice) - 1, slicing.grain);
    if (!held.has(slice) && !dismissed.has(slice) && slicing.exists(slice)) missing.push(slice);
  }
  return missing.reverse();
}

/** Where rows give the slices and `where` picks the rows, a customer's quiet day is no gap. */
function hasGaps({ route: { reading, definition, source } }: EntityConfig): boolean {
  const isByRow = source.holds === "tables" || reading.partition?.column !== undefined;
  return reading.partition !== undefined && !(isByRow && filtersRows(definition));
}
