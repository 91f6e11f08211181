// What the state keeps of a comparison: the drift of each slice, until that slice is compared or written again.

import { DIFFERENCES, type Difference, isDrift } from "./drift.js";
import { groupBy } from "./grouping.js";
import { counted } from "./phrases.js";
import type { Slice } from "./slices.js";

/** How many rows or files of one slice differ in one way. */
export interface SliceDrift extends Pick<Difference, "kind" | "slice"> {
  readonly unit: "row" | "file";
  readonly count: number;
  /** A range backfill leaves these files as they are: Freshet didn't write them, or the source no longer has them. */
  readonly outlastsRange?: true;
}

export interface DriftEvidence {
  readonly code: "drift";
  readonly summary: string;
  readonly slices: readonly Slice[];
  /** Absent for a missing column, and from an earlier version. Only a comparison of all slices then clears the drift. */
  readonly bySlice?: readonly SliceDrift[];
}

function keyOf({ slice, kind, unit, outlastsRange }: SliceDrift): string {
  return JSON.stringify([slice, kind, unit, outlastsRange]);
}

export function driftBySlice(differences: readonly Difference[]): SliceDrift[] {
  const totals = new Map<string, SliceDrift>();
  for (const { kind, slice, rows, obstacle } of differences.filter(isDrift)) {
    const stays = rows === null && (kind === "extra" || obstacle !== undefined);
    const unit = rows === null ? "file" : "row";
    const one: SliceDrift = { slice, kind, unit, count: rows ?? 1, ...(stays && { outlastsRange: true }) };
    totals.set(keyOf(one), { ...one, count: one.count + (totals.get(keyOf(one))?.count ?? 0) });
  }
  return [...totals.values()];
}

/** `2 rows missing, 1 file changed`. */
export function describeDrift(drift: readonly Pick<SliceDrift, "kind" | "unit" | "count">[]): string {
  const phrase = (unit: SliceDrift["unit"], kind: SliceDrift["kind"]): string[] => {
    const count = drift.reduce((sum, one) => sum + (one.unit === unit && one.kind === kind ? one.count : 0), 0);
    return count > 0 ? [`${counted(count, unit)} ${kind}`] : [];
  };
  return (["row", "file"] as const).flatMap((unit) => DIFFERENCES.flatMap((kind) => phrase(unit, kind))).join(", ");
}

export function describeDifferences(differences: readonly Difference[]): string {
  return describeDrift(
    differences.map(({ kind, rows }) => ({ kind, unit: rows === null ? "file" : "row", count: rows ?? 1 })),
  );
}

export function driftEvidence(bySlice: readonly SliceDrift[]): DriftEvidence[] {
  const slices = [...new Set(bySlice.flatMap(({ slice }) => slice ?? []))].sort();
  return bySlice.length > 0 ? [{ code: "drift", summary: describeDrift(bySlice), slices, bySlice }] : [];
}

/** The part of some drift that `isKept` accepts. Drift that isn't known by slice is kept whole. */
export function driftWhere(evidence: DriftEvidence | undefined, isKept: (one: SliceDrift) => boolean): DriftEvidence[] {
  if (!evidence) return [];
  return evidence.bySlice ? driftEvidence(evidence.bySlice.filter(isKept)) : [evidence];
}

/** The drift of both. Where both count the same thing, `first` is right. */
export function joinDrift(first: DriftEvidence, next: DriftEvidence): DriftEvidence {
  if (!first.bySlice || !next.bySlice) return first.bySlice ? next : first;
  const known = new Set(first.bySlice.map(keyOf));
  return driftEvidence([...first.bySlice, ...next.bySlice.filter((one) => !known.has(keyOf(one)))])[0] ?? first;
}

/** Each drifted slice, with what differs there. */
export function driftedSlices(evidence: DriftEvidence | undefined): Map<Slice, string> {
  const groups = groupBy(evidence?.bySlice ?? [], ({ slice }) => slice);
  return new Map(evidence?.slices.map((slice) => [slice, describeDrift(groups.get(slice) ?? []) || "a difference"]));
}
