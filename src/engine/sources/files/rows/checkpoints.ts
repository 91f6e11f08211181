import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { isSameFile } from "../../../../domain/ledger.js";
import type { SourceFile } from "../../../../domain/source-file.js";
import { flush, flushFolders } from "../../../../workbench/session/flush.js";
import type { ReadFile } from "../../../tasks/read.js";
import { done, type Stoppable } from "../../../tasks/stop.js";
import { type FileReadRun, type FilesToRead, filesOf, type ParsedFiles, UnitReader, type UnitResult } from "./read.js";

/** `readFiles` for a full backfill. It keeps each finished unit, so that another attempt needn't read its files again. */
export async function readFilesWithCheckpoints(run: FileReadRun, work: FilesToRead): Promise<Stoppable<ParsedFiles>> {
  const { job, attempt } = run;
  const folder = join(job.workFolder, attempt.id);
  await mkdir(folder, { recursive: true });
  const reading = new UnitReader(run, work, { existing: [], folder });
  const units = finishedUnits(run, work);
  const finished = filesOf(job, units);
  for (const { size } of finished) job.progress.advance(size);

  async function* unread(): AsyncIterable<SourceFile[]> {
    for await (const group of reading.groups()) {
      const files = group.filter(({ key }) => !finished.has(key));
      if (files.length > 0) yield files;
    }
  }
  const stop = await attempt.executor.run({
    pending: unread(),
    atOnce: reading.atOnce,
    run: (files) => reading.read(files),
    async checkpoint(unit): Promise<void> {
      await saveUnit(run, unit, folder);
      units.push(unit);
    },
  });
  return stop ?? done(await reading.combine(units));
}

/**
 * The units that an earlier attempt finished. It deletes any whose files have changed or are no longer to be loaded.
 */
function finishedUnits({ job, attempt }: FileReadRun, { loads }: FilesToRead): UnitResult[] {
  const skips = job.route.reading.onBadFile === "skip";
  const { backfills } = job.state;
  const isCurrent = (file: ReadFile): boolean => {
    const load = skips || file.skipped === null ? loads.get(file.key) : undefined;
    return load !== undefined && isSameFile(load, file) && load.modified === file.modified;
  };
  return backfills.units<UnitResult>(attempt.id).filter((unit) => {
    const counts = unit.files.every(isCurrent) && unit.parts.every(({ path }) => existsSync(path));
    if (!counts) backfills.deleteUnit(attempt.id, unit.id);
    return counts;
  });
}

async function saveUnit({ job, attempt }: FileReadRun, unit: UnitResult, folder: string): Promise<void> {
  for (const { path } of unit.parts) await flush(path);
  await flushFolders([folder]);
  job.state.backfills.saveUnit(attempt.id, unit);
}
