import type { Definition } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import { type Extent, NOTHING } from "../../../domain/plan.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Slice } from "../../../domain/slices.js";
import { extentOf } from "../../../workbench/rows/measures.js";
import { where } from "../../../workbench/rows/rows.js";
import { compared } from "../../../workbench/sql/conditions.js";
import type { Job } from "../../entity/job.js";
import type { Revisions } from "../../pipeline/slices.js";
import { planUndo } from "../../plan/plan-undo.js";
import { labellerFor, momentNamed, rowsBySlice, sliceColumn } from "../../table-rules/slice-columns.js";
import { commitRevision } from "../../targets/tables/revision.js";
import type { ShareTable } from "../../targets/tables/share-table.js";
import { tableRange } from "../rows/slices.js";
import { reversal, writtenOver } from "../rows/undo.js";
import { auditFromTable, type Parties } from "./audit.js";
import { sliceColumnName } from "./position.js";
import { tableSlices } from "./slices.js";
import type { SourceTable } from "./source-table.js";

export function revisionsFromTable(
  job: Job,
  source: SourceTable,
  targetFor: (definition: Definition) => ShareTable,
): Revisions {
  const partiesFor = (definition: Definition): Parties => ({ job, source, table: targetFor(definition) });

  /** The rows that a revision wrote, and that the source has expired since. One that can't be read has none left. */
  async function expiredSince(live: Generation, displaced: Generation): Promise<Extent> {
    const { definition } = live;
    const column = columnNamed(live.columns, sliceColumnName(job, definition) ?? "");
    if (!column || definition.pattern === "overwrite") return NOTHING;
    const lowest = await source.lowest(definition, column).catch(() => undefined);
    const { rows } = await writtenOver(partiesFor(definition), live, displaced);
    const expired = lowest === undefined ? rows : where(rows, compared({ column, value: lowest }, "<"));
    return extentOf(await job.bench(), expired, column, job.transfer.timezone);
  }

  return {
    async held(live): Promise<Set<Slice>> {
      const { definition, columns } = live;
      const column = momentNamed(sliceColumnName(job, definition), columns);
      return new Set(column && (await rowsBySlice(partiesFor(definition), live, column)).keys());
    },
    async offered({ definition }): Promise<Set<Slice>> {
      const column = sliceColumn(sliceColumnName(job, definition), await source.columns(definition));
      return new Set(job.slicing.count(await source.histogram(definition, column), column).keys());
    },
    async range(snapshot, spec) {
      const parties = partiesFor(spec.definition);
      return tableRange(job, parties.table, await tableSlices(parties, snapshot, spec));
    },
    audit: (_snapshot, live, spec) => auditFromTable(partiesFor(live.definition), live, spec),
    undo: (snapshot, spec) =>
      planUndo(job, snapshot, spec, {
        loss: expiredSince,
        hasDryRun: true,
        async takeBack({ attempt, forecast, finishes }, live, displaced): Promise<void> {
          const { table } = partiesFor(live.definition);
          const revision = await reversal({ job, table }, live, displaced);
          // A sync since may have passed over rows that the revision had delivered, so the cursor goes back too.
          const position = { ...live.position, cursor: displaced.position.cursor, digest: undefined };
          const label = labellerFor(job, sliceColumnName(job, live.definition), live.columns);
          await commitRevision({ job, table, attempt, forecast }, live, {
            ...revision,
            label,
            position,
            finishes,
            restored: displaced.id,
          });
        },
      }),
  };
}
