import { FILE } from "../../../domain/added-columns.js";
import { isKeyed } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import { selectionOf } from "../../../domain/globs.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import type { Slice } from "../../../domain/slices.js";
import { eachPart } from "../../../workbench/revision.js";
import { within } from "../../../workbench/rows.js";
import { countPending, fileInventory, lostByUndoing } from "../../files/file-slices.js";
import type { FileSource } from "../../files/file-source.js";
import type { Job } from "../../job.js";
import type { Revisions } from "../../slices/revisions.js";
import { planUndo, type UndoStep } from "../../slices/undo.js";
import { momentNamed, rowsBySlice } from "../revision/columns.js";
import { commitRevision } from "../revision/commit.js";
import { tableRange } from "../revision/range.js";
import { reversal } from "../revision/undo.js";
import type { TableTarget } from "../target.js";
import { auditFromFiles } from "./audit.js";
import { fileLabeller, rowsOfFiles } from "./slice-files.js";
import { slicesByColumn } from "./slices-by-column.js";
import { slicesByFile } from "./slices-by-file.js";

export function revisionsFromFiles(job: Job, source: FileSource, target: TableTarget): Revisions {
  const parties = { job, source, target };
  const name = job.route.reading.partition?.column;

  async function takeBack(
    { attempt, forecast, finishes }: UndoStep,
    live: Generation,
    displaced: Generation,
  ): Promise<void> {
    const { selects } = selectionOf(job.route.definition.globs);
    const { gone, come, later } = await reversal(parties, live, displaced);
    const synced = await (await job.bench()).query<{ key: string }>(
      `SELECT DISTINCT ${FILE} AS key FROM ${later.from}`,
    );
    // Under keys the old record goes back all the same, so that the next sync merges the file's new rows again.
    const superseded = new Set(isKeyed(live.definition.pattern) ? [] : synced.map(({ key }) => key));
    const records = job.spillMap<LedgerRecord>();
    for await (const page of job.state.ledger(displaced.id).pages()) {
      for (const record of page.filter(({ key }) => !superseded.has(key)))
        records.add(selects(record.key) ? record : { ...record, pending: "remove" });
    }
    const { files } = await target.tally(displaced);
    const selected = await rowsOfFiles(job, [[...files.keys()].filter(selects).map((key) => ({ key }))]);
    const revision = { gone, come: eachPart(come, (part) => within(part, selected)) };
    const label = await fileLabeller(job, live.columns, job.state.ledger(live.id), records);
    await commitRevision({ job, target, attempt, forecast }, live, {
      ...revision,
      label,
      records,
      finishes,
      restored: displaced.id,
    });
  }

  const byColumn: Pick<Revisions, "held" | "offered"> = {
    async held({ columns }): Promise<Set<Slice>> {
      const column = momentNamed(name, columns);
      return new Set(column && (await rowsBySlice(parties, column)).keys());
    },
    // A delivered file has no rows of a gap, so only a file that is yet to be read can.
    offered: async (live) => ((await countPending(job, source, live)) > 0 ? undefined : new Set()),
  };

  return {
    ...(name === undefined ? fileInventory(job, source) : byColumn),
    async range(situation, order, range) {
      const occasion = { situation, order };
      return tableRange(
        job,
        target,
        await (name === undefined ? slicesByFile(parties, occasion, range) : slicesByColumn(parties, occasion, name)),
      );
    },
    audit: (_situation, live, order) => auditFromFiles(parties, live, order),
    undo: (situation, order) =>
      planUndo(job, situation, order, {
        loss: (live, displaced) => lostByUndoing(job, source, live, displaced),
        takeBack,
      }),
  };
}
