import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import type { EntitySnapshot } from "../../../domain/run-spec.js";
import type { Job } from "../../entity/job.js";
import type { TargetInventory } from "../../pipeline/delivery.js";
import type { Worklist } from "../../pipeline/worklist.js";
import type { Delivered } from "./listing-diff.js";

/** What planning from files needs to know of the share. */
export interface ShareView {
  delivered(generation: Generation): Delivered;
  inventory(): Promise<TargetInventory>;
  canRestore(record: LedgerRecord): boolean;
  /** Where a column gives the slices: the files that the share has frozen rows of. */
  frozenFiles?(live: Generation): Promise<ReadonlySet<string>>;
}

export type HeldTotals = Omit<TargetInventory, "pages">;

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
export async function holdingsOf(
  share: ShareView,
  snapshot: EntitySnapshot,
): Promise<{ live?: Delivered; held: HeldTotals }> {
  if (snapshot.live) {
    const live = share.delivered(snapshot.live);
    return { live, held: { columns: snapshot.live.columns, rows: snapshot.live.rows, files: live.count() } };
  }
  if (!snapshot.untracked) return { held: { columns: [], rows: 0, files: 0 } };
  const inventory = await share.inventory();
  const live: Delivered = {
    definition: snapshot.untracked.definition,
    pages: () => inventory.pages(),
    get: () => undefined,
    news: (files) => files,
    count: () => inventory.files,
    rowsOf: async ({ rows }) => rows,
  };
  return { live, held: inventory };
}

/** The previous generation hears why a file has gone too, or a rollback would take a deleted file for an expired one. */
export function storeFindings(job: Job, { live, previous }: EntitySnapshot, { findings }: Worklist): void {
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
