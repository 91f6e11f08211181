import type { Definition } from "./definition.js";
import type { ChangeCounts, Delivered } from "./delivered.js";
import { columnSelection, isSelectWithin, isWhereWithin } from "./entitlement.js";
import { areGlobsWithin } from "./globs.js";
import type { Names } from "./run.js";
import type { Slice } from "./slices.js";

/** `opening` is what a share held before its first receipt, and `outside` what was found changed since the last. Neither is a commit. */
export const RECEIPT_KINDS = [
  "sync",
  "backfill",
  "range",
  "repair",
  "rollback",
  "withdrawal",
  "window",
  "undo",
  "prune",
  "erase",
  "purge",
  "other",
  "opening",
  "outside",
] as const;

export type ReceiptKind = (typeof RECEIPT_KINDS)[number];

/** The settings that decide what a customer may have. */
export type ReceiptEntitlement = Pick<Definition, "select" | "exclude" | "mask" | "where" | "globs">;

/** The record of one change to what a customer sees. It holds no row's values. */
export interface Receipt extends Names, Delivered {
  /** Higher for a later receipt. */
  readonly id: number;
  readonly at: string;
  readonly place: string;
  readonly kind: ReceiptKind;
  /** The id of the run that made the commit, if a run did. */
  readonly run: string | null;
  /** The share's mark afterwards. */
  readonly commit: string | null;
  readonly rowsAfter: number;
  readonly filesAfter?: number;
  /** The slices in which something was added, changed or removed, in time order. */
  readonly slices: readonly Slice[];
  readonly entitlement: ReceiptEntitlement;
  /** Of all that the customer has afterwards, as 16 hexadecimal digits. Null if that hasn't been read. */
  readonly checksum: string | null;
}

/** How many rows or files a share has, and their checksum. */
export interface Balance {
  readonly count: number;
  readonly checksum: string | null;
}

export const EMPTY_BALANCE: Balance = { count: 0, checksum: checksumText(0n) };

/** What a commit does to a table, as its customer sees that. */
export interface MeasuredChange {
  readonly before: Balance;
  readonly after: Balance;
  readonly counts: ChangeCounts;
  readonly slices: readonly Slice[];
}

/** Why commits are being made. */
export interface Purpose {
  readonly kind: ReceiptKind;
  readonly run?: string;
  /** Default: the `entitlementInForce` after the commit. */
  readonly entitlement?: ReceiptEntitlement;
}

export function entitlementOf({ select, exclude, mask, where, globs }: ReceiptEntitlement): ReceiptEntitlement {
  return { select, exclude, mask, where, globs };
}

/** A baseline's entitlement, widened where the `config`'s is: syncs deliver what that adds, long before any backfill. */
export function entitlementInForce(baseline: Definition, config: Definition): ReceiptEntitlement {
  return entitlementOf({
    ...baseline,
    ...(isSelectWithin(baseline, config) && columnSelection(config)),
    ...(isWhereWithin(baseline.where, config.where) && { where: config.where }),
    ...(areGlobsWithin(baseline.globs, config.globs) && { globs: config.globs }),
  });
}

/** A sum of hashes as a checksum. */
export function checksumText(sum: bigint): string {
  return BigInt.asUintN(64, sum).toString(16).padStart(16, "0");
}

/** A balance after some rows or files have gone, and others have come. */
export function balanceAfter(before: Balance, gone: Balance, come: Balance): Balance {
  const [held, out, into] = [before, gone, come].map(({ checksum }) => (checksum ? BigInt(`0x${checksum}`) : null));
  return {
    count: before.count - gone.count + come.count,
    checksum: held == null || out == null || into == null ? null : checksumText(held - out + into),
  };
}

export function isSameBalance(a: Balance, b: Balance): boolean {
  return a.count === b.count && a.checksum === b.checksum;
}
