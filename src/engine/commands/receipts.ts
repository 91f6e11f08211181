import type { ReceiptPage } from "../../../state/receipts.js";
import { advice, option } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import type { Receipt } from "../../domain/receipt.js";
import type { Names } from "../../domain/run.js";
import { wallEnd, wallStart } from "../../domain/slices.js";
import { WallClock } from "../../domain/wall-clock.js";
import { periodOf } from "../backfills/options.js";
import type { Context } from "../context/context.js";

export interface ReceiptQuery extends ReceiptPage {
  /** The first and the last hour, day or month of delivery, in the transfer's time zone. */
  readonly from?: string;
  readonly to?: string;
}

/** Some entities' receipts. A transfer that has left the config has no time zone, and goes by UTC. */
export function listReceipts({ state, config }: Context, known: readonly Names[], query: ReceiptQuery): Receipt[] {
  const from = query.from === undefined ? undefined : wallStart(periodOf("from", query.from));
  const before = query.to === undefined ? undefined : wallEnd(periodOf("to", query.to));
  if (from !== undefined && before !== undefined && from >= before)
    throw new FreshetError(
      "usage",
      advice`${option("from")} ${query.from ?? ""} is after ${option("to")} ${query.to ?? ""}.`,
      "Swap them.",
    );
  const spans = known.map((names) => {
    const clock = new WallClock(config.transfers.find(({ name }) => name === names.transfer)?.timezone ?? "UTC");
    return {
      entity: state.entities.find(names),
      from: from === undefined ? 0 : clock.instantOf(from),
      before: before === undefined ? Number.MAX_SAFE_INTEGER : clock.instantOf(before),
    };
  });
  return state.receipts.list(spans, query);
}
