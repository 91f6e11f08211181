import { counted } from "../../domain/phrases.js";
import type { SliceContents, SliceStatus } from "../../domain/slice-state.js";
import { describeSlices } from "../../domain/slices.js";
import type { SliceState } from "../../index.js";
import { table } from "./text.js";

const HEADINGS: Readonly<Record<SliceStatus, string>> = {
  queued: "To read",
  running: "Being read",
  staged: "Read, not yet published",
  succeeded: "Redone",
  failed: "Failed",
  expired: "Expired",
  empty: "No data",
  skipped: "Already loaded",
  cancelled: "Not published",
};

/** A line for each status. */
export function sliceLines(slices: readonly SliceState[]): string[] {
  return Object.entries(HEADINGS).flatMap(([status, heading]) => {
    const some = slices.filter((one) => one.status === status).map(({ slice }) => slice);
    return some.length > 0 ? `${heading}: ${describeSlices(some)}.` : [];
  });
}

export function sliceTable(slices: readonly SliceState[]): string[] {
  const show = (contents: SliceContents | undefined): string | null =>
    contents
      ? `${contents.rows === null ? counted(contents.files ?? 0, "file") : counted(contents.rows, "row")} ${contents.checksum.slice(0, 8)}`
      : null;
  const rows = slices.map(({ slice, status, before, after, changed, message, error }) => {
    const note = error?.message ?? message ?? (changed === undefined ? null : changed ? "changed" : "the same");
    return [slice, status, show(before), show(after), note];
  });
  return table(["SLICE", "STATUS", "BEFORE", "AFTER", "NOTE"], rows);
}
