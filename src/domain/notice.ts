import type { Impact } from "./backfill.js";
import type { Definition } from "./definition.js";
import { isSelected } from "./entitlement.js";
import { maskOf } from "./masks.js";
import { describeSlices } from "./slices.js";
import type { Partition } from "./slicing.js";

/** Starts the name of the folder, or of the tables, where a share's consumers read notices. */
export const NOTICES = "_freshet_notices";

/** Tells consumers that data which they may have read has been replaced. */
export interface Notice extends Impact {
  /** Unique to the publication. */
  readonly id: string;
  readonly backfillId: string;
  readonly kind: "range" | "repair" | "full" | "rollback" | "prune" | "undo";
  readonly publishedAt: string;
  readonly message: string;
}

/**
 * Whether a key lies in a notices folder. Such a file isn't data, in a share or in a source that is another's share.
 */
export function isNoticeKey(key: string): boolean {
  return key.startsWith(`${NOTICES}/`) || key.includes(`/${NOTICES}/`);
}

/** Whether slices are the dates of a column that consumers get masked, or not at all. A `name=value` folder gives a column. */
export function hidesPartition(definition: Definition, { column, path = "" }: Partition = {}): boolean {
  const folders = [...path.matchAll(/([^/=]+)=/g)].map(([, name = ""]) => definition.rename[name] ?? name);
  const names = column === undefined ? folders : [column, ...folders];
  return names.some((name) => maskOf(definition.mask, name) !== undefined || !isSelected(definition, name));
}

/** A notice that says that any date may have changed, where it named some. */
export function withoutDates(notice: Notice): Notice {
  if (!notice.changed?.length) return notice;
  const undated = { ...notice, changed: null };
  return { ...undated, message: notice.message.replace(describeImpact(notice), describeImpact(undated)) };
}

export function describeImpact({ changed, schemaChanged }: Impact): string {
  const dates =
    changed === null
      ? "Data of any date may have changed."
      : changed.length === 0
        ? "No date changed."
        : `Changed: ${describeSlices(changed)}.`;
  return `${dates} The schema ${schemaChanged ? "changed" : "did not change"}.`;
}
