import { ADDED_PREFIX, FILE_DETAILS } from "../domain/added-columns.js";
import { EVENT_OP, LOG_POSITION, readsChangeEvents } from "../domain/change-events.js";
import { nameUnder, sourceNames } from "../domain/column-renames.js";
import { type ColumnSelection, hasName, namesMissing } from "../domain/entitlement.js";
import { foldName } from "../domain/type-model.js";
import type { Checker } from "./checker.js";
import { columnMentions } from "./column-mentions.js";
import type { EntitySettings } from "./schema.js";
import type { Path } from "./yaml-file.js";

/** Beside `select`, which a dataset may have set, `exclude` takes names out of that. */
export function selectionIn({ select, exclude = [] }: EntitySettings): ColumnSelection {
  return select ? { select: namesMissing(select, exclude), exclude: [] } : { select: null, exclude };
}

export function checkShaping(settings: EntitySettings, at: Path, checker: Checker): void {
  checkRenames(settings, at, checker);
  const { select: left } = selectionIn(settings);
  for (const [index, name] of (settings.exclude ?? []).entries()) {
    if (!hasName(FILE_DETAILS, name)) checkOwnName(name, [...at, "exclude", index], checker);
  }
  if (settings.exclude && left?.every((name) => foldName(name).startsWith(ADDED_PREFIX)))
    checker.error([...at, "exclude"], "This leaves none of the source's columns in select. Take one out of it.");
}

/** A setting that used a column's old name would miss it, and `exclude` or `mask` would then let it through. */
function checkRenames(settings: EntitySettings, at: Path, checker: Checker): void {
  const { rename = {} } = settings;
  for (const [source, name] of Object.entries(rename)) {
    for (const one of [source, name]) checkOwnName(one, [...at, "rename", source], checker);
    if (readsChangeEvents(settings) && [source, name].some((one) => hasName([EVENT_OP, LOG_POSITION], one)))
      checker.error(
        [...at, "rename", source],
        "Change events are ranked and deleted by this column, so it keeps its name. Remove this.",
      );
    if (name !== name.trim() || name.includes("\0"))
      checker.error([...at, "rename", source], "A column's name can't have a NUL, or spaces around it. Remove that.");
  }
  for (const { name, path } of columnMentions(settings)) {
    if (sourceNames(rename, name).length > 0) continue;
    const renamed = JSON.stringify(nameUnder(rename, name));
    checker.error([...at, ...path], `rename comes first, and calls this column ${renamed}. Use that name here.`);
  }
}

/** Checks a name that must be that of one of the source's columns. */
export function checkOwnName(name: string, at: Path, checker: Checker): void {
  if (foldName(name) === "") checker.error(at, "A column's name can't be blank. Name one, or remove this.");
  if (foldName(name).startsWith(ADDED_PREFIX))
    checker.error(at, `Freshet adds the ${ADDED_PREFIX} columns itself. Name only the source's columns here.`);
}
