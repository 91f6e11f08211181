// When a folder of changes may follow those that are there, and when they must all give way to one with the whole table.

import { sqlType, widen } from "../../../domain/column-type.js";
import { isWindow, partsOf } from "../../../domain/criteria.js";
import { changedFields, type Definition, exportOptions, type Field } from "../../../domain/definition.js";
import { isWhereWithin, namesMissing, type Where } from "../../../domain/entitlement.js";
import { maskedBeyond } from "../../../domain/masks.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { onlyWindows, withoutWindows } from "../../../domain/windows.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import { exportedColumns } from "./exported-columns.js";
import { timeOf } from "./folder-order.js";
import type { Manifest } from "./manifest.js";
import { layoutOf } from "./uniformity.js";

/** The settings that have no say in what a customer may see. After an edit of any other, old folders may show too much. */
const HARMLESS: readonly Field[] = [
  "cursor",
  "deleteFlags",
  "fileOptions",
  "export",
  "fileOrder",
  "snapshots",
  "columns",
  "version",
  "view",
];

/** The key among the new `columns`, if the folders of changes that are there know rows by the same. */
export function continuedKeys(
  live: Manifest,
  primaryKeys: readonly string[],
  columns: readonly Column[],
): Column[] | undefined {
  const former = live.table ? (live.drops.at(-1)?.order?.primaryKeys ?? []) : [];
  const isSame = namesMissing(former, primaryKeys).length + namesMissing(primaryKeys, former).length === 0;
  const held = former.flatMap((name) => columnNamed(exportedColumns(live), name) ?? []);
  if (former.length === 0 || !isSame || !onlyGrows(held, columns)) return undefined;
  return former.flatMap((name) => columnNamed(columns, name) ?? []);
}

/** Whether a loader can take a folder with these columns by adding columns and widening types, in the same format. */
export function canFollow(live: Manifest, definition: Definition, columns: readonly Column[]): boolean {
  const last = live.drops.at(-1);
  const isAlike = last !== undefined && layoutOf(last.options) === layoutOf(exportOptions(definition));
  return isAlike && onlyGrows(exportedColumns(live), columns);
}

/** Whether all that has been delivered was delivered under the entitlement of `definition`. */
export function hasSameEntitlement(job: EntityRecords, definition: Definition): boolean {
  const live = job.generation("live");
  if (!live) return false;
  const isHarmless = (field: Field): boolean => HARMLESS.includes(field);
  const isDoubtful = job.state.generations
    .evidence(live.id)
    .some((one) => one.code === "stateMissing" || (one.code === "mixedData" && !isHarmless(one.field)));
  return !isDoubtful && changedFields(live.definition, definition).every(isHarmless);
}

/** Whether the folders may have kept rows that a `last` window has passed for longer than a table's old versions would. */
export function hasOutlivedWindow({ route, transfer, now }: EntityRecords, { drops: [first] }: Manifest): boolean {
  const hasWindow = Object.values(route.definition.where).flatMap(partsOf).some(isWindow);
  return hasWindow && first !== undefined && timeOf(first.folder) + transfer.backfill.keepPreviousFor <= now();
}

/** Whether the folders that are there show more of some key column than the config now allows. */
export function hidesKeys(job: EntityRecords, keys: readonly Column[]): boolean {
  const shown = job.generation("live")?.masked ?? {};
  return maskedBeyond(job.route.definition.mask, shown).some((name) => columnNamed(keys, name));
}

/**
 * What the config asks of the `keys` that a folder deletes. A key that has aged out of a window is deleted like any
 * other, unless the window has just been shortened.
 */
export function deletableKeys(job: EntityRecords, keys: readonly Column[]): Where {
  const ofKeys = (where: Where): Where =>
    Object.fromEntries(Object.entries(where).filter(([name]) => columnNamed(keys, name)));
  const is = ofKeys(job.route.definition.where);
  return isWhereWithin(job.generation("live")?.definition.where ?? {}, onlyWindows(is)) ? withoutWindows(is) : is;
}

function onlyGrows(before: readonly Column[], after: readonly Column[]): boolean {
  return before.every(({ name, type }) => {
    const now = columnNamed(after, name)?.type;
    const wider = now && widen(type, now);
    return now !== undefined && wider !== undefined && sqlType(wider) === sqlType(now);
  });
}
