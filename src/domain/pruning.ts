import { canonicalValue, type Definition, isKeyed } from "./definition.js";
import { type Entitlement, isSelectWithin, isWhereWithin, narrowest } from "./entitlement.js";
import { areGlobsWithin } from "./globs.js";
import type { Evidence } from "./reasons.js";

export interface BaselineWithEvidence {
  readonly baseline: Definition;
  readonly evidence: readonly Evidence[];
}

/** The baseline, and that with each edit that a sync has delivered under. */
export function definitionsBehind(baseline: Definition, evidence: readonly Evidence[]): Definition[] {
  const mixed = evidence.filter((item) => item.code === "mixedData");
  return [baseline, ...mixed.map(({ field, value }) => ({ ...baseline, [field]: value }))];
}

/**
 * How a generation stands once the files that `current` excludes are gone, and all that `applied` leaves out. The
 * baseline narrows as the data has, so an edit that also widened keeps its reason, and so does reverting one.
 */
export function afterPrune(
  { baseline, evidence }: BaselineWithEvidence,
  current: Definition,
  applied: Entitlement,
  removedFiles: number,
): BaselineWithEvidence {
  const isSamePlace = baseline.sourceLocation === current.sourceLocation;
  // A sync loads whatever is newly selected, so after one, only the excluded files were wrong.
  const isSynced = evidence.some(
    (item) => item.code === "mixedData" && item.field === "globs" && isSameGlobs(item.value, current),
  );
  const hasGlobs = isSamePlace && (isSynced || areGlobsWithin(current.globs, baseline.globs));
  const isRepaired = (item: Evidence): boolean => {
    if (item.code !== "mixedData") return false;
    const used: Definition = { ...baseline, [item.field]: item.value };
    if (item.field === "select") return isSelectWithin(current.select, used.select);
    if (item.field === "where")
      return isWhereWithin(applied.where, used.where) && isWhereWithin(applied.where, current.where);
    return item.field === "globs" && isSamePlace;
  };
  const uncovered: Evidence[] =
    removedFiles > 0 && isKeyed(baseline.pattern) ? [{ code: "globs", before: baseline.globs }] : [];
  return {
    baseline: { ...baseline, ...narrowest(baseline, applied), globs: hasGlobs ? current.globs : baseline.globs },
    evidence: [...evidence.filter((item) => !isRepaired(item)), ...uncovered],
  };
}

function isSameGlobs(value: unknown, { globs }: Definition): boolean {
  return canonicalValue("globs", value as Definition["globs"]) === canonicalValue("globs", globs);
}
