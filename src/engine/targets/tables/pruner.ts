import type { Change } from "../../../../state/intents.js";
import { isKeyed } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import { decidable, retained, withheldOf } from "../../../domain/retention.js";
import { FILE_COLUMN } from "../../../domain/schema.js";
import { without } from "../../../workbench/rows/pairing.js";
import { eachPart, type Held, restricted } from "../../../workbench/rows/revision.js";
import { rowsIn, under } from "../../../workbench/rows/rows.js";
import type { Job } from "../../entity/job.js";
import type { PendingCommit, Pruner, PruneSpec } from "../../pipeline/target.js";
import { countExcludedRows } from "../../plan/excluded-rows.js";
import { rowsOfFiles } from "../../schema/file-rows.js";
import { hasNewReaders, letReadersIn } from "./readers.js";
import { schemaEvents } from "./schema-events.js";
import { buildShadow, insertion, switchCommit } from "./shadow.js";
import type { ShareTable } from "./share-table.js";

/** Prunes a table by publishing a generation that is made from the live one. No winner is picked again. */
export function tablePruner(job: Job, table: ShareTable): Pruner {
  async function remainder(live: Generation, { files, select, where, spared }: PruneSpec): Promise<Held> {
    let held = await table.held(live, live.columns);
    if (files.size > 0) {
      const excluded = await rowsIn(await job.bench(), [(await rowsOfFiles(job, files.pages())).path], [FILE_COLUMN]);
      held = eachPart(held, (part) => without(part, excluded, [FILE_COLUMN], "all"));
    }
    // The baseline's other columns stay too, withheld, for as long as syncs or a reverted edit may need them.
    const needed = [job.route.reading.partition?.column, ...Object.keys(where), ...live.withheld, ...spared];
    const columns = retained({ ...live.definition, select }, live.columns, ...needed);
    const ordered = live.columns.filter((column) => columns.includes(column));
    return eachPart(restricted(held, { ...live.definition, where: decidable(live, where) }), (part) =>
      under(part, ordered),
    );
  }

  async function prepare(
    live: Generation,
    pruneSpec: PruneSpec,
    change: Omit<Change, "generation">,
  ): Promise<PendingCommit> {
    const { state } = job;
    const batch = await insertion(await job.bench(), await remainder(live, pruneSpec));
    const { columns } = batch;
    const definition = change.update?.definition ?? live.definition;
    const withheld = [
      ...new Set([...live.withheld, ...withheldOf({ ...definition, select: pruneSpec.select }, columns)]),
    ];
    // The table no longer matches the last sync's digest, so the next sync must compare the rows.
    const position = { ...live.position, digest: undefined };
    const { shadow, tally } = await buildShadow({ job, table }, { definition, position, withheld }, batch);
    for await (const page of state.ledger(live.id).pages()) {
      const records = page.filter(({ key }) => !pruneSpec.files.has(key));
      const recounted = records.map((record) => ({ ...record, rows: tally.files.get(record.key)?.rows ?? 0 }));
      state.ledger(shadow.id).put(isKeyed(definition.pattern) ? records : recounted);
    }

    const suspends = state.entities.note(job.id, "autoSuspended") ?? null;
    const publishes = { backfill: null, replaced: live.id, previous: null, flag: null, labels: [], suspends };
    const events = [...schemaEvents(live.columns, columns), ...(change.events ?? [])];
    return switchCommit(table, { ...change, generation: shadow.id, publishes, events, erase: true });
  }

  return {
    countRows: (...args) => countExcludedRows({ job, table }, ...args),
    // A share with an audience grants it access on every publication, including a prune's.
    admitsReaders: () => job.route.share.audience !== undefined && hasNewReaders(job),
    prepare,
    finish: () => letReadersIn(job, table),
  };
}
