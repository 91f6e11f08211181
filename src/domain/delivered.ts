import { counted } from "./phrases.js";

/** How many rows, or files, a customer saw come, change and go. */
export interface ChangeCounts {
  readonly added: number;
  readonly changed: number;
  readonly removed: number;
}

export const NO_CHANGES: ChangeCounts = { added: 0, changed: 0, removed: 0 };

/** What changed for a customer. A share of copied files has `files`, and no rows. */
export interface Delivered {
  readonly rows: ChangeCounts;
  readonly files?: ChangeCounts;
}

export function isUnchanged({ added, changed, removed }: ChangeCounts): boolean {
  return added + changed + removed === 0;
}

export function isAnyDelivered({ rows, files }: Delivered): boolean {
  return !isUnchanged(files ?? rows);
}

/** `400 rows added, 2 changed, 0 removed`. */
export function describeDelivered(delivered: Delivered): string {
  if (!isAnyDelivered(delivered)) return "Nothing changed";
  const { added, changed, removed } = delivered.files ?? delivered.rows;
  const first = counted(added, delivered.files ? "file" : "row");
  return `${first} added, ${changed.toLocaleString("en-US")} changed, ${removed.toLocaleString("en-US")} removed`;
}
