import { filtersRows } from "../../domain/entitlement.js";
import { isFrozen } from "../../domain/gate.js";
import type { Generation } from "../../domain/generation.js";
import { commandLine } from "../../domain/phrases.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import { describeSlices, type Slice, sliceAt, wallStart } from "../../domain/slices.js";
import { areGapsKnown, noteGapsKnown } from "../entity/gap-search.js";
import type { EntityConfig, EntityRecords } from "../entity/job-parts.js";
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
}

/** An entity's latest thousand gaps, less those that have been dismissed. There are none without a `partition`. */
export async function findGaps(job: EntityRecords, source: SliceSource, live: Generation | undefined): Promise<Gap[]> {
  if (!hasGaps(job) || live?.publishedAt == null) return [];
  const slices = missingSlices(job, await source.held(live));
  if (slices.length === 0) return [];
  const offered = await source.offered(live).catch(() => undefined);
  return slices.map((slice) => ({ slice, inSource: offered?.has(slice) ?? null, command: remedyFor(job, [slice]) }));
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
 * The command for some gaps, given in time order: a backfill of those that aren't frozen, or if all are, a dismissal.
 */
function remedyFor({ names, transfer }: EntityConfig, slices: readonly Slice[], flags = ""): string {
  const open = slices.filter((slice) => !isFrozen(slice, transfer.backfill.frozenBefore));
  if (open.length > 0) return commandLine("backfill", names, `--from ${open[0]} --to ${open.at(-1)} ${flags}`);
  const period = slices.length > 1 ? `${slices[0]}..${slices.at(-1)}` : slices[0];
  return commandLine("dismiss", names, `--gap ${period} --note TEXT`);
}

/** Puts each gap in the history once. It searches only when the share or the `partition` has changed. */
export async function announceGaps(job: EntityRecords, source: SliceSource, { live }: EntitySnapshot): Promise<void> {
  const { state, route } = job;
  if (!route.reading.partition || areGapsKnown(job, live?.mark)) return;
  const gaps = await findGaps(job, source, live);
  state.transaction(() => {
    noteGapsKnown(job, live?.mark);
    const fresh = new Set(
      state.gaps.announce(
        job.id,
        gaps.map(({ slice }) => slice),
      ),
    );
    if (fresh.size === 0) return;
    const details = { gaps: gaps.filter(({ slice }) => fresh.has(slice)) };
    const command = remedyFor(job, [...fresh], "--reprocess none");
    job.record({
      event: "gap.found",
      message: `The share has no data of ${describeSlices(fresh)}.`,
      details: { ...details, command },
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
