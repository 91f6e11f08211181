import { type EntityAction, FULL_BACKFILL, stepFor } from "../../domain/next-step.js";
import { counted, listed, sizeOf, timeOf } from "../../domain/phrases.js";
import type { Names } from "../../domain/run.js";
import { describeRange, rangesOf } from "../../domain/slices.js";
import { commandOf } from "../../domain/step-wording.js";
import type {
  ArchiveSize,
  Concern,
  EntityStatus,
  Leftover,
  SlotUsage,
  TransferStatus,
  UnusedSlot,
  UpcomingRun,
} from "../../index.js";
import { describeBackfill } from "./backfills.js";
import { outcomeLines, outlookLines, recommendationLines } from "./outcome.js";
import { type Cell, notes, table } from "./text.js";

export function statusView(
  transfers: readonly TransferStatus[],
  leftovers: readonly Leftover[] = [],
  archive?: ArchiveSize,
  unusedSlots: readonly UnusedSlot[] = [],
): string[] {
  const all = transfers.flatMap(({ name, entities }) => entities.map((status) => ({ transfer: name, status })));
  return [
    ...table(
      ["TRANSFER", "ENTITY", "STANDING", "FILES", "ROWS", "LAST RUN (UTC)", "NEXT RUN"],
      all.map(({ transfer, status }) => rowOf(transfer, status)),
    ),
    ...all.flatMap(({ transfer, status }) => notes({ transfer, entity: status.name }, details(transfer, status))),
    ...(leftovers.length > 0 ? ["", "Left over", ...leftovers.map(({ message }) => `  ${message}`)] : []),
    ...slotLines(
      all.flatMap(({ status }) => status.log ?? []),
      unusedSlots,
    ),
    ...(archive?.files ? ["", `The archive holds ${sizeOf(archive.bytes)} in ${counted(archive.files, "file")}.`] : []),
  ];
}

/** One line for each slot, however many entities use it. */
function slotLines(used: readonly SlotUsage[], unused: readonly UnusedSlot[]): string[] {
  const lines = [...new Map(used.map((one) => [one.slot, one])).values()].map(({ slot, retainedBytes, lost }) =>
    lost
      ? `The replication slot ${slot} is lost. The next run makes another, and compares its tables in full.`
      : `The replication slot ${slot} retains ${sizeOf(retainedBytes)} of log.`,
  );
  return lines.length + unused.length > 0 ? ["", ...lines, ...unused.map(({ message }) => message)] : [];
}

const NEXT_RUNS: Readonly<Record<UpcomingRun["action"], string>> = {
  sync: "sync",
  syncAsBuilt: "sync as built",
  backfill: "backfill",
  blocked: "blocked",
  nothing: "nothing",
};

function rowOf(transfer: string, { name, standing, live, lastRun }: EntityStatus): Cell[] {
  const last = lastRun && `${timeOf(lastRun.startedAt)} ${lastRun.kind} ${lastRun.status}`;
  const next = NEXT_RUNS[standing.nextRun.action];
  return [transfer, name, standing.label.toLowerCase(), live?.files ?? null, live?.rows ?? null, last, next];
}

/** The causes of a concern. Those of a recommendation, an exposure and an erasure are printed with their figures. */
function concernLines({ code, summary, error, blockers, unknown, explanation }: Concern): string[] {
  const causes = [...(error ? [error] : []), ...blockers].map(({ message }) => `${summary}: ${message}`);
  if (code === "backfillCancelled") return [`${summary}.`];
  if (code === "drifted") return [];
  return [...causes, ...unknown.map(({ message }) => message), ...(explanation ? [explanation] : [])];
}

function details(transfer: string, status: EntityStatus): string[] {
  const { backfill, standing, unknown, error } = status;
  const { concerns, nextRun, consent } = standing;
  const told = concerns.flatMap(concernLines).filter((line) => line !== error?.message);
  const names = { transfer, entity: status.name };
  const recommendation = recommendationLines(names, backfill);
  return [
    ...(status.stopped ? [status.stopped] : []),
    ...(status.exposed ? [status.exposed.message] : []),
    ...(status.withdrawn ? [status.withdrawn.message] : []),
    ...told,
    ...reconciledLines(status),
    ...improvementLines(names, status.improvements),
    ...(backfill.recommended ? recommendation.slice(0, backfill.onNextRun ? -1 : undefined) : outlookLines(backfill)),
    ...(consent ? [consent.message] : []),
    ...(!status.stopped && (backfill.recommended || backfill.onNextRun) ? [nextRun.message] : []),
    ...status.backfills.map((one) => `Backfill ${one.id}: ${describeBackfill(one)}.`),
    ...gapLines(names, status.gaps),
    ...status.skipped.map(({ message }) => `Skipped: ${message}`),
    ...undoneLines(names, status.undone),
    ...unknown.filter((line) => !told.includes(line)),
    ...outcomeLines(status),
  ];
}

/** Says when the share was last proved equal to its source, unless the last run did that, or it was only built from files. */
function reconciledLines({ provedEqual, reconciledAt, lastRun }: EntityStatus): string[] {
  if (!provedEqual) return [];
  const { at, by } = provedEqual;
  const isNews = by === "verify" || (reconciledAt !== null && lastRun !== null && at < lastRun.startedAt);
  return isNews ? [`Last proved equal to the source at ${timeOf(at)} UTC.`] : [];
}

function improvementLines(names: Names, improvements: readonly string[]): string[] {
  if (improvements.length === 0) return [];
  return [...improvements, `Syncs keep the share's columns as they are until ${inBackticks(names, FULL_BACKFILL)}.`];
}

function undoneLines(names: Names, undone: EntityStatus["undone"]): string[] {
  return [...new Set(undone.map(({ run }) => run))].map((run) => {
    const files = undone.filter((one) => one.run === run).flatMap(({ file }) => file ?? []);
    const what = files.length > 0 ? listed(files) : `the rows of the sync ${run}`;
    const clear = inBackticks(names, { action: "undo", run: run ?? undefined, clear: true });
    return `Undone, and kept out until changed in the source: ${what}. ${clear} ends that.`;
  });
}

const MOST_GAP_LINES = 10;

/** A frozen gap can't be filled, and has a warning instead. */
function gapLines(names: Names, all: EntityStatus["gaps"]): string[] {
  const gaps = all.filter(({ steps }) => steps[0]?.action === "backfill");
  return [true, false, null].flatMap((inSource) => {
    const ranges = rangesOf(gaps.filter((gap) => gap.inSource === inSource).map(({ slice }) => slice));
    const lines = ranges.slice(-MOST_GAP_LINES).map((range) => {
      const fill = inBackticks(names, { action: "backfill", mode: "range", ...range });
      const dismiss = inBackticks(names, { action: "dismiss", gap: describeRange(range).replace(" to ", "..") });
      const advice =
        inSource === false
          ? `The source doesn't have it. Once it does, fill it with ${fill}; or record that it never will with ${dismiss}.`
          : `The source ${inSource ? "has" : "may have"} it: fill it with ${fill}.`;
      return `Gap: ${describeRange(range)}. ${advice}`;
    });
    return ranges.length > lines.length
      ? [`${ranges.length - lines.length} earlier gaps are listed under --json.`, ...lines]
      : lines;
  });
}

function inBackticks(names: Names, action: EntityAction): string {
  return `\`${commandOf(stepFor(names, action))}\``;
}
