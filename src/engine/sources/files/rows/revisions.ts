import type { Slice } from "../../../../domain/slices.js";
import type { Job } from "../../../entity/job.js";
import type { Revisions } from "../../../pipeline/slices.js";
import { planUndo } from "../../../plan/plan-undo.js";
import { momentNamed, rowsBySlice } from "../../../table-rules/slice-columns.js";
import type { ShareTable } from "../../../targets/tables/share-table.js";
import { tableRange } from "../../rows/slices.js";
import { countPending, fileInventory, lostByUndoing } from "../file-slices.js";
import type { FileSource } from "../source-folder.js";
import { auditFromFiles } from "./audit.js";
import { slicesByColumn } from "./slices-by-column.js";
import { slicesByFile } from "./slices-by-file.js";
import { takeBackFromFiles } from "./undo.js";

export function revisionsFromFiles(job: Job, source: FileSource, table: ShareTable): Revisions {
  const parties = { job, source, table };
  const name = job.route.reading.partition?.column;

  const byColumn: Pick<Revisions, "held" | "offered"> = {
    async held(live): Promise<Set<Slice>> {
      const column = momentNamed(name, live.columns);
      return new Set(column && (await rowsBySlice(parties, live, column)).keys());
    },
    // A delivered file has no rows of a gap, so only a file that is yet to be read can.
    offered: async (live) => ((await countPending(job, source, live)) > 0 ? undefined : new Set()),
  };

  return {
    ...(name === undefined ? fileInventory(job, source) : byColumn),
    async range(snapshot, spec, range) {
      const occasion = { snapshot, spec };
      return tableRange(
        job,
        table,
        await (name === undefined ? slicesByFile(parties, occasion, range) : slicesByColumn(parties, occasion, name)),
      );
    },
    audit: (_snapshot, live, spec) => auditFromFiles(parties, live, spec),
    undo: (snapshot, spec) =>
      planUndo(job, snapshot, spec, {
        loss: (live, displaced) => lostByUndoing(job, source, live, displaced),
        hasDryRun: true,
        takeBack: (...step) => takeBackFromFiles(parties, ...step),
      }),
  };
}
