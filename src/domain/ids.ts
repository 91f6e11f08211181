import { randomBytes } from "node:crypto";

/** Such as `20260903_141500_9f2c41ab`: unique, in time order, and usable as it is in a path or a table's name. */
export function newId(now: number): string {
  const stamp = new Date(now).toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "_");
  return `${stamp}_${randomBytes(4).toString("hex")}`;
}

export function isId(text: string): boolean {
  return /^\d{8}_\d{6}_[0-9a-f]{8}$/.test(text);
}
