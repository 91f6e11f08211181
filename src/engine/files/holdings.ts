import type { Generation } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import type { Situation } from "../../domain/order.js";
import type { Census } from "../delivery.js";
import type { Job } from "../job.js";
import type { Delivered } from "./survey.js";
import type { Worklist } from "./worklist.js";

/** What planning from files needs to know of the share. */
export interface ShareView {
  delivered(generation: Generation): Delivered;
  census(): Promise<Census>;
  canRestore(record: LedgerRecord): boolean;
  /** Where a column gives the slices: the files that the share has frozen rows of. */
  frozenFiles?(live: Generation): Promise<ReadonlySet<string>>;
}

export type Held = Omit<Census, "pages">;

/** A generation's files, by its ledger. */
export function deliveredBy(job: Job, { id, definition }: Generation): Delivered {
  const ledger = job.state.ledger(id);
  return {
    definition,
    pages: () => ledger.pages(),
    get: (key) => ledger.get(key),
    news: (files) => ledger.news(files),
    count: () => ledger.count(),
    rowsOf: async ({ rows }) => rows,
  };
}

/** The live files: by the ledger, or where the state can't vouch for the share, by the share itself. */
export async function holdingsOf(share: ShareView, situation: Situation): Promise<{ live?: Delivered; held: Held }> {
  if (situation.live) {
    const live = share.delivered(situation.live);
    return { live, held: { columns: situation.live.columns, rows: situation.live.rows, files: live.count() } };
  }
  if (!situation.stranger) return { held: { columns: [], rows: 0, files: 0 } };
  const census = await share.census();
  const live: Delivered = {
    definition: situation.stranger.definition,
    pages: () => census.pages(),
    get: () => undefined,
    news: (files) => files,
    count: () => census.files,
    rowsOf: async ({ rows }) => rows,
  };
  return { live, held: census };
}

/** The previous generation hears why a file has gone too, or a rollback would take a deleted file for an expired one. */
export function storeFindings(job: Job, { live, previous }: Situation, { findings }: Worklist): void {
  if (!live || findings.size === 0) return;
  job.state.transaction(() => {
    job.state.ledger(live.id).put(findings);
    const earlier =
      previous?.definition.sourceLocation === live.definition.sourceLocation && job.state.ledger(previous.id);
    if (!earlier) return;
    for (const { key, missedAt, absence } of findings) {
      const record = earlier.get(key);
      if (record) earlier.put([{ ...record, missedAt, absence }]);
    }
  });
}
