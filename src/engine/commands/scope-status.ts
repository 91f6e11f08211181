import type { ErasureRecord } from "../../domain/erasure.js";
import type { Names } from "../../domain/run.js";
import { type ArchiveSize, archiveSize } from "../archive/size.js";
import { type UnusedSlot, unusedSlots } from "../change-log/slot-usage.js";
import type { Context } from "../context/context.js";
import { type Leftover, leftoversOf } from "../lifecycle/leftovers.js";
import { listErasures } from "./erase.js";
import type { TransferStatus } from "./status.js";
import { type StatusOptions, statusByTransfer } from "./status-checks.js";

export interface ScopeStatus {
  readonly transfers: TransferStatus[];
  readonly leftovers: Leftover[];
  readonly unusedSlots: UnusedSlot[];
  readonly archive: ArchiveSize;
  readonly unfinishedErasures: ErasureRecord[];
}

/** All that `status` reports of some entities. */
export async function scopeStatus(
  context: Context,
  known: readonly Names[],
  options: StatusOptions,
): Promise<ScopeStatus> {
  return {
    transfers: await statusByTransfer(context, known, options),
    leftovers: leftoversOf(context, known),
    unusedSlots: unusedSlots(context),
    archive: archiveSize(context.state),
    unfinishedErasures: listErasures(context, known, "unfinished"),
  };
}
