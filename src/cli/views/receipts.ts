import { timeOf } from "../../domain/phrases.js";
import { describeSlices } from "../../domain/slices.js";
import type { Receipt } from "../../index.js";
import { table } from "./text.js";

export function receiptsView(receipts: readonly Receipt[]): string[] {
  if (receipts.length === 0) return ["There are no receipts."];
  const rows = receipts.map(({ at, entity, kind, rows, files, rowsAfter, filesAfter, checksum, slices }) => {
    const { added, changed, removed } = files ?? rows;
    const figures = [added, changed, removed, filesAfter ?? rowsAfter, files ? "files" : "rows"];
    return [timeOf(at), entity, kind, ...figures, checksum, describeSlices(slices) || null];
  });
  return table(
    ["TIME (UTC)", "ENTITY", "KIND", "ADDED", "CHANGED", "REMOVED", "AFTER", "UNIT", "CHECKSUM", "SLICES"],
    rows,
  );
}
