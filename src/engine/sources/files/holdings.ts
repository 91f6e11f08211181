import type { EntitySnapshot } from "../../../domain/run-spec.js";
import type { Delivered, DeliveredGenerations } from "../../pipeline/delivered-files.js";
import type { TargetInventory } from "../../pipeline/target.js";

export type HeldTotals = Omit<TargetInventory, "pages">;

/** The live files and their totals: from the ledger, or from the share itself if the state doesn't track its data. */
export async function liveFilesOf(
  share: DeliveredGenerations,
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
