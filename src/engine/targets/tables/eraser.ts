import { withdrawnFrom } from "../../../../state/generations.js";
import type { Change } from "../../../../state/intents.js";
import { withTerms } from "../../../domain/contents.js";
import type { Generation } from "../../../domain/generation.js";
import { wholeColumns } from "../../../domain/retention.js";
import { shown } from "../../../workbench/rows/winners.js";
import { winnersAmong } from "../../archive/entry-rows.js";
import { isRetired } from "../../context/stoppage.js";
import type { Job } from "../../entity/job.js";
import type { Eraser, PendingCommit } from "../../pipeline/target.js";
import { emptyBatch, insertion } from "./batches.js";
import { hasNewReaders } from "./readers.js";
import { batchCommit, buildShadow, storeShadow, switchCommit } from "./shadow.js";
import type { ShareTable } from "./share-table.js";

export function tableEraser(job: Job, table: ShareTable): Eraser {
  return {
    republish: (live, changeFor) => republish(job, table, live, changeFor),
    moveMark: (live) => ({
      change: { generation: live.id },
      write: (commit) => table.share.apply({ target: table.name }, table.withKeys(emptyBatch(live, live)), commit),
    }),
    vacuum: async () => table.share.vacuum?.(table.name),
    wipeStatistics: async () => table.share.wipeStatistics?.(table.name),
  };
}

/**
 * The commit that writes the live table afresh from its contents, so that the share's storage keeps nothing of the rows
 * that those have lost. It sends the share no value to match.
 */
async function republish(
  job: Job,
  table: ShareTable,
  live: Generation,
  changeFor: (rows: number) => Omit<Change, "generation">,
): Promise<PendingCommit> {
  const { state } = job;
  const { definition, columns, withheld, masked, withdrawal } = live;
  const entries = withTerms(state.contents(live.id).all(), ({ withoutId: _without, ...terms }) => terms);
  const shape = { definition, columns: wholeColumns(live) };
  const winners = await winnersAmong(
    job,
    entries.filter(({ status }) => status === "live"),
    shape,
  );
  const rows = shown(winners, definition);
  const batch = await insertion(await job.bench(), live, rows);
  const change = changeFor(live.rows - batch.rows);
  // The table no longer matches the last sync's digest, so the next sync must compare the rows.
  const fields = { position: { ...live.position, digest: undefined }, rows: batch.rows };
  // A publication grants the table to the config's readers, some of whom may not be meant to have it yet, or any more.
  if (job.route.share.audience?.length && (hasNewReaders(job) || isRetired(state, job.names))) {
    const inPlace = { ...change, generation: live.id, update: fields, overwrites: true };
    return batchCommit(table, { ...batch, remove: "all" }, { change: inPlace, entries }, { gone: "all", come: rows });
  }
  const shadow = storeShadow(job, { definition, columns, withheld, masked, withdrawal, ...fields }, entries);
  await buildShadow(table, shadow, batch);
  for (const ownerOf of [(id: string): string => id, withdrawnFrom])
    for await (const page of state.ledger(ownerOf(live.id)).pages()) state.ledger(ownerOf(shadow.id)).put(page);
  const suspends = state.entities.note(job.id, "autoSuspended") ?? null;
  const publishes = { backfill: null, replaced: live.id, previous: null, flag: null, labels: [], suspends };
  return switchCommit(
    table,
    {
      ...change,
      generation: shadow.id,
      publishes,
      evidence: state.generations.evidence(live.id),
    },
    { batch, whole: async () => rows },
  );
}
