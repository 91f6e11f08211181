import type { State } from "../../../state/state.js";
import { type Delivered, NO_CHANGES } from "../../domain/delivered.js";
import type { Generation } from "../../domain/generation.js";
import { type Balance, EMPTY_BALANCE, entitlementOf, type MeasuredChange, type Purpose } from "../../domain/receipt.js";

/** Whose receipts are written. */
export interface ReceiptHolder {
  readonly state: State;
  readonly id: number;
  readonly place: string;
  now(): number;
}

type Live = Pick<Generation, "definition" | "mark">;

/** Stores one receipt. `live` is the generation afterwards. */
export function addReceipt(
  { state, id, place, now }: ReceiptHolder,
  live: Live,
  { kind, run, entitlement }: Purpose,
  unit: keyof Delivered,
  { counts, after, slices }: Omit<MeasuredChange, "before">,
): void {
  state.receipts.add(id, {
    at: now(),
    place,
    kind,
    run: run ?? null,
    commit: live.mark,
    ...(unit === "rows"
      ? { rows: counts, rowsAfter: after.count }
      : { rows: NO_CHANGES, rowsAfter: 0, files: counts, filesAfter: after.count }),
    slices,
    entitlement: entitlementOf(entitlement ?? live.definition),
    checksum: after.checksum,
  });
}

/** Stores the receipt of a commit to a table. If the table wasn't as its last receipt says, one for that comes first. */
export function recordTableReceipt(holder: ReceiptHolder, live: Live, purpose: Purpose, change: MeasuredChange): void {
  const { before } = change;
  const last = holder.state.receipts.balance(holder.id, holder.place, "rows");
  const known = last ?? EMPTY_BALANCE;
  const isOtherChecksum = known.checksum !== null && before.checksum !== null && known.checksum !== before.checksum;
  if (known.count !== before.count || isOtherChecksum) {
    const growth = before.count - known.count;
    const counts = { added: Math.max(growth, 0), changed: 0, removed: Math.max(-growth, 0) };
    const found = { counts, after: before, slices: [] };
    addReceipt(holder, { ...live, mark: null }, { kind: last?.checksum ? "outside" : "opening" }, "rows", found);
  }
  addReceipt(holder, live, purpose, "rows", change);
}

/** What the last receipt says of a live table, unless the table has had a commit since that no receipt covers. */
export function tableBalance({ state, id, place }: ReceiptHolder, live: Generation): Balance | undefined {
  const last = state.receipts.balance(id, place, "rows");
  return last?.checksum && last.commit === live.mark ? { count: last.count, checksum: last.checksum } : undefined;
}

/** Stores the receipt for a place from which all that Freshet wrote has been removed. */
export function recordPurge(holder: ReceiptHolder, { definition }: Live): void {
  const { state, id, place } = holder;
  for (const unit of ["rows", "files"] as const) {
    const removed = state.receipts.balance(id, place, unit)?.count;
    if (!removed) continue;
    const change = { counts: { ...NO_CHANGES, removed }, after: EMPTY_BALANCE, slices: [] };
    addReceipt(holder, { definition, mark: null }, { kind: "purge" }, unit, change);
  }
  state.receiptedFiles(id, place).clear();
}
