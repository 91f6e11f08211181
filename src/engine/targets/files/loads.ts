import { FreshetError } from "../../../domain/errors.js";
import type { Generation } from "../../../domain/generation.js";
import { recordOf } from "../../../domain/ledger.js";
import { quoted } from "../../../domain/phrases.js";
import { isMarker } from "../../../domain/ready-markers.js";
import { type Evidence, mixedData } from "../../../domain/reasons.js";
import { beginFileReceipt, settleFileReceipt } from "../../commit/file-receipts.js";
import { FilesFailed } from "../../context/failure.js";
import type { Attempt } from "../../pipeline/attempt.js";
import type { FileLoad, SourceFiles } from "../../pipeline/files.js";
import type { Load } from "../../pipeline/worklist.js";
import type { Stop } from "../../tasks/stop.js";
import { type FileContext, markBeforeWriting } from "./marks.js";
import { finishRemovals } from "./removals.js";
import type { FileWriter, Write } from "./writer.js";

/** One attempt at a sync or a rebuild of a file share. It changes the live generation in place. */
export interface FileRun extends FileContext, Omit<FileLoad, "kind" | "collisions"> {
  readonly attempt: Attempt;
  readonly live: Generation;
  /** The evidence against the live generation before this attempt. */
  readonly evidence: readonly Evidence[];
}

export interface LoadOptions {
  /** The id of the backfill or the rollback that writes. Null for a sync. */
  readonly writtenBy: string | null;
  /** False for a file that an earlier attempt has written. */
  isDue?(load: Load): boolean;
  /** Called for a file that left the source after it was listed. */
  gone(load: Load): void;
}

/**
 * Changes the share's mark before the first write, and records evidence if the files are delivered under an edited
 * definition.
 */
export function beginLoads(run: FileRun): Promise<void> {
  const { live, work, attempt } = run;
  const mixes = live.publishedAt !== null && work.loads.size > 0;
  const evidence = mixes ? mixedData(live.definition, attempt.spec.definition, work.newlySelected) : [];
  return markBeforeWriting(run, { generation: live.id, evidence });
}

/**
 * Copies the loads that are due. Each page of them is a task, and the writer checkpoints each file in the ledger.
 * Markers go last, and only if all else has arrived, since consumers wait for them too.
 */
export async function writeLoads(run: FileRun, writer: FileWriter, options: LoadOptions): Promise<Stop | undefined> {
  const { job, source, work, attempt } = run;
  const { readyWhen } = job.route.reading;
  async function* writes(markers: boolean): AsyncIterable<Write[]> {
    for await (const page of work.loads.pages()) {
      const due = page.filter((load) => isMarker(load.key, readyWhen) === markers && (options.isDue?.(load) ?? true));
      if (due.length > 0) yield due.map((load) => writeOf(load, source, options, readyWhen));
    }
  }
  const { executor } = attempt;
  const stop = await executor.feed(writes(false), (pages) => writer.write(pages, executor.pool));
  if (!stop && readyWhen !== undefined && !writer.hasRetryableFailures) await writer.write(writes(true), executor.pool);
  return stop;
}

/** Removes files after the commit, and then copies those that they were in the way of. It fails if any file failed. */
export async function finishLoads(
  { job, folder, attempt, live }: FileRun,
  writer: FileWriter,
  outcome: string,
): Promise<void> {
  const { removed, failures } = await finishRemovals(folder, job.state.ledger(live.id));
  attempt.count({ filesRemoved: removed });
  if (removed > 0 && writer.failures.length > 0) {
    beginFileReceipt(job);
    await writer.retryClashes();
    settleFileReceipt(job);
  }
  if (writer.failures.length + failures.length > 0) throw new FilesFailed([...writer.failures, ...failures], outcome);
}

export function goneWarning(key: string): string {
  return `${quoted(key)} left the source or was archived after it was listed, and wasn't delivered.`;
}

function writeOf(load: Load, source: SourceFiles, options: LoadOptions, marker?: string): Write {
  const { writtenBy } = options;
  return {
    record: { ...recordOf(load, load.slice), writtenBy },
    async again(): Promise<Write | undefined> {
      const now = await source.stat(load.key);
      if (!now) options.gone(load);
      else if (marker !== undefined) {
        const problem = `${quoted(load.key)} changed after ${marker} had vouched for it.`;
        throw new FreshetError("fileChanged", problem, `Run again once ${marker} has been written again.`);
      }
      return now && writeOf({ ...load, ...now }, source, options);
    },
  };
}
