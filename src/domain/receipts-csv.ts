import { describeCriterion } from "./criteria.js";
import type { Receipt, ReceiptEntitlement } from "./receipt.js";
import { describeSlices } from "./slices.js";

type Cell = string | number | null | undefined;

const COLUMNS: Readonly<Record<string, (receipt: Receipt) => Cell>> = {
  id: ({ id }) => id,
  at: ({ at }) => at,
  transfer: ({ transfer }) => transfer,
  entity: ({ entity }) => entity,
  place: ({ place }) => place,
  kind: ({ kind }) => kind,
  unit: ({ files }) => (files ? "files" : "rows"),
  added: ({ files, rows }) => (files ?? rows).added,
  changed: ({ files, rows }) => (files ?? rows).changed,
  removed: ({ files, rows }) => (files ?? rows).removed,
  after: ({ filesAfter, rowsAfter }) => filesAfter ?? rowsAfter,
  slices: ({ slices }) => describeSlices(slices),
  entitlement: ({ entitlement }) => describeEntitlement(entitlement),
  // Without `0x`, a spreadsheet would round a checksum that has only digits.
  checksum: ({ checksum }) => checksum && `0x${checksum}`,
  run: ({ run }) => run,
};

/** What a spreadsheet would take for a formula, or for a number that it may then spell otherwise. */
const NOT_TAKEN_AS_TEXT = /^\s*[=+\-@]|^[\t\r]|^[\d.]+(e[+-]?\d+)?$/i;

/** Receipts as CSV for a spreadsheet, which needs the byte-order mark to read it as UTF-8. */
export function receiptsCsv(receipts: readonly Receipt[]): string {
  const rows = receipts.map((receipt) => Object.values(COLUMNS).map((cellOf) => csvField(cellOf(receipt))));
  return `\uFEFF${[Object.keys(COLUMNS), ...rows].map((row) => `${row.join(",")}\r\n`).join("")}`;
}

function csvField(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  return `"${NOT_TAKEN_AS_TEXT.test(cell) ? "'" : ""}${cell.replaceAll('"', '""')}"`;
}

/** `where region is "EU"; mask email: hash`. It is empty if the customer may have everything. */
export function describeEntitlement({ select, exclude, mask, where, globs }: ReceiptEntitlement): string {
  return [
    ...Object.entries(where).map(([column, criterion]) => `where ${column} is ${describeCriterion(criterion)}`),
    ...(select ? [`select ${select.join(", ")}`] : []),
    ...(exclude.length > 0 ? [`exclude ${exclude.join(", ")}`] : []),
    ...Object.entries(mask).map(([column, kind]) => `mask ${column}: ${kind}`),
    ...(globs.length > 0 ? [`globs ${globs.join(", ")}`] : []),
  ].join("; ");
}
