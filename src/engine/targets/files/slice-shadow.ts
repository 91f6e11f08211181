import { bareFile, type SourceFile } from "../../../domain/source-file.js";
import { inParallel } from "../../connections/parallel.js";
import { errorOf } from "../../context/failure.js";
import type { Job } from "../../entity/job.js";
import type { FileShadow } from "../../pipeline/files.js";
import { groupsOf, type Pool } from "../../tasks/pool.js";
import type { Sweeper } from "../sweeper.js";

/** Copies each slice into a generation in the private place, through the attempt's pool. */
export function fileShadow(job: Job, sweeper: Sweeper, generation: string, pool: Pool): FileShadow {
  async function copy(loads: readonly SourceFile[]): Promise<void> {
    const files = loads.map(bareFile);
    const { failures } = await pool.run(job, { kind: "copy", files, generation, areNew: true });
    if (failures[0]) throw errorOf(failures[0].error);
    for (const { size } of files) job.advance(size);
  }
  return {
    generation,
    add(slice, loads, total): Promise<void> {
      job.progress.start(`${job.label} ${slice}`, total);
      const unitSize = pool.unitSize(job, "copy");
      return sweeper.writing(async () => {
        await inParallel(
          groupsOf(loads, unitSize, ({ size }) => size),
          unitSize.atOnce,
          copy,
        );
      });
    },
  };
}
