import { FreshetError } from "../../../domain/errors.js";
import { recordOf } from "../../../domain/ledger.js";
import { quoted } from "../../../domain/phrases.js";
import type { Load } from "../../pipeline/worklist.js";
import { isMarker } from "../../sources/files/readiness.js";
import type { FileSource } from "../../sources/files/source-folder.js";
import type { FileRun } from "./file-run.js";
import type { FileWriter, Write } from "./writer.js";

export interface Loading {
  readonly source: FileSource;
  /** The backfill, if it is one. */
  readonly writtenBy: string | null;
  isDue?(load: Load): boolean;
  /** Hears of a file that left the source after it was listed. It may throw. */
  gone(load: Load): void;
}

/** Delivers the plan's loads that are due. Markers go last, and only if all else has, since consumers wait for them too. */
export async function writeLoads({ job, plan }: FileRun, writer: FileWriter, loading: Loading): Promise<void> {
  const { readyWhen } = job.route.reading;
  let hasWritten = false;
  let interruption: Error | undefined;
  async function* writes(markers: boolean): AsyncIterable<Write[]> {
    for await (const page of plan.work.loads.pages()) {
      interruption = hasWritten && !markers ? job.interruption?.(true) : undefined;
      if (interruption) return;
      const due = page.filter((load) => isMarker(load.key, readyWhen) === markers && (loading.isDue?.(load) ?? true));
      hasWritten ||= due.length > 0;
      yield due.map((load) => writeOf(load, loading, readyWhen));
    }
  }
  await writer.write(writes(false), job.pool);
  if (interruption) throw interruption;
  if (readyWhen !== undefined && !writer.hasSetbacks) await writer.write(writes(true), job.pool);
}

function writeOf(load: Load, loading: Loading, marker?: string): Write {
  const { source, writtenBy } = loading;
  return {
    record: { ...recordOf(load, load.slice), writtenBy },
    async again(): Promise<Write | undefined> {
      const now = await source.stat(load.key);
      if (!now) loading.gone(load);
      else if (marker !== undefined) {
        const problem = `${quoted(load.key)} changed after ${marker} had vouched for it.`;
        throw new FreshetError("fileChanged", problem, `Run again once ${marker} has been written again.`);
      }
      return now && writeOf({ ...load, ...now }, loading);
    },
  };
}
