import { canonicalValue, type Definition, isKeyed, isOfColumns } from "./definition.js";
import { type Entitlement, isSelectWithin, isWhereWithin, narrowest } from "./entitlement.js";
import type { Generation } from "./generation.js";
import { areGlobsWithin } from "./globs.js";
import { strongestMasks } from "./masks.js";
import type { Evidence } from "./reasons.js";

export interface BaselineWithEvidence {
  readonly baseline: Definition;
  readonly evidence: readonly Evidence[];
}

/**
 * Every definition that live data was delivered under: the baseline, and the baseline with each edit that a sync has
 * used.
 */
export function definitionsBehind(baseline: Definition, evidence: readonly Evidence[]): Definition[] {
  const mixed = evidence.filter((item) => item.code === "mixedData");
  return [baseline, ...mixed.map(({ field, value }) => ({ ...baseline, [field]: value }))];
}

/**
 * A generation's baseline and evidence after a prune has removed the files that `current` excludes, and the rows and
 * columns that `applied` leaves out. The baseline narrows as the data has. So a backfill stays recommended after an
 * edit that also widened the selection, and becomes so if the pruned edit is reverted. `leavesKeys` says that files were
 * removed whose rows may have beaten rows that the archive lacks.
 */
export function afterPrune(
  { baseline, evidence }: BaselineWithEvidence,
  current: Definition,
  applied: Entitlement,
  leavesKeys: boolean,
): BaselineWithEvidence {
  const isSamePlace = baseline.sourceLocation === current.sourceLocation;
  // A sync under the new globs has loaded the newly selected files, so after the prune the share matches those globs.
  const isSynced = evidence.some(
    (item) => item.code === "mixedData" && item.field === "globs" && isSameGlobs(item.value, current),
  );
  const hasGlobs = isSamePlace && (isSynced || areGlobsWithin(current.globs, baseline.globs));
  const isRepaired = (item: Evidence): boolean => {
    if (item.code !== "mixedData") return false;
    const used: Definition = { ...baseline, [item.field]: item.value };
    if (isOfColumns(item.field)) return isSelectWithin(current, used);
    if (item.field === "where")
      return isWhereWithin(applied.where, used.where) && isWhereWithin(applied.where, current.where);
    return item.field === "globs" && isSamePlace;
  };
  const uncovered: Evidence[] =
    leavesKeys && isKeyed(baseline.pattern) ? [{ code: "globs", before: baseline.globs }] : [];
  return {
    baseline: {
      ...baseline,
      ...narrowest(baseline, applied),
      rename: current.rename,
      mask: strongestMasks(baseline.mask, current.mask),
      globs: hasGlobs ? current.globs : baseline.globs,
    },
    evidence: [...evidence.filter((item) => !isRepaired(item)), ...uncovered],
  };
}

function isSameGlobs(value: unknown, { globs }: Definition): boolean {
  return canonicalValue("globs", value as Definition["globs"]) === canonicalValue("globs", globs);
}

/** A generation's definition, less any mask that hides nothing. Taking such a mask back, as after a typo, calls for no backfill. */
export function baselineOf({ definition, masked }: Pick<Generation, "definition" | "masked">): Definition {
  return { ...definition, mask: masked };
}
