import { namesMissing, selectsAll } from "../../../../domain/entitlement.js";
import type { Generation } from "../../../../domain/generation.js";
import { quoted } from "../../../../domain/phrases.js";
import { BadFileError, excerpt } from "../../../../workbench/read/bad-file.js";
import { ownColumns } from "../../../../workbench/rows/winners.js";
import type { ReadFile } from "../../../tasks/read.js";

// Without `fileOptions.header`, each file's first row is judged by itself. Where an entity's files then disagree, one
// has lost its first row to the names, has its header among the rows, or has its values in columns of its own.

const POSITIONAL = /^column_\d+$/;
const NEXT_STEP =
  "Set `fileOptions.header` to true if every file has a header, or to false if none has. If only some have, give each kind its own entity with `globs`.";

/** How a CSV file or a sheet starts. A table's delivered files have no `key`. */
interface Head {
  readonly key?: string;
  /** Undefined if there is no header. */
  readonly names: readonly string[] | undefined;
  /** Numbers or dates below the names show that these are a header. */
  readonly isProven: boolean;
  readonly hasRows: boolean;
}

/** The files whose first rows disagree with those of the table that they `extend`, or else with the likeliest file's. */
export function headerFaults(
  files: readonly ReadFile[],
  live: Generation | undefined,
  extend: boolean,
): BadFileError[] {
  const heads = files.flatMap(headOf);
  const delivered = live && deliveredHead(live);
  const filled = heads.filter(({ hasRows }) => hasRows);
  const model =
    (extend ? delivered : filled.find(({ names }) => delivered && !delivered.names && !names)) ??
    filled.find(({ isProven }) => isProven) ??
    filled.find(({ names }) => !names) ??
    heads[0];
  if (!model) return [];
  // Under `select` the table lacks some of its files' names.
  const comparesNames = model.key !== undefined || (live !== undefined && selectsAll(live.definition));
  return heads.flatMap((head) => {
    const problem = disagreement(head, model, comparesNames);
    return problem ? new BadFileError({ key: head.key ?? "" }, problem, NEXT_STEP) : [];
  });
}

function disagreement({ names, isProven, hasRows }: Head, model: Head, comparesNames: boolean): string | undefined {
  const other = model.key === undefined ? "the files that were delivered have" : `${quoted(model.key)} has`;
  if (!names) return model.names && `its first row looks like data, where ${other} a header`;
  if (names.every((name) => POSITIONAL.test(name))) return undefined;
  const row = excerpt(names.join(", "));
  if (!model.names) return `its first row looks like a header (${row}), where ${other} none`;
  const isAsWide =
    model.key === undefined && hasRows ? names.length <= model.names.length : names.length === model.names.length;
  const isUnlike = comparesNames && isAsWide && 2 * namesMissing(names, model.names).length > names.length;
  return isUnlike && !isProven ? `its first row may be data (${row}), since ${other} other names there` : undefined;
}

function headOf({ key, rows, profile }: ReadFile): Head[] {
  const own = profile?.columns.filter(({ isImplied }) => !isImplied) ?? [];
  if (own.length === 0 || (profile?.format !== "csv" && profile?.format !== "xlsx")) return [];
  const names = profile.headerlessWidth === undefined ? own.map(({ name }) => name) : undefined;
  const isProven = names !== undefined && own.some(({ type }) => type.kind !== "text" && type.kind !== "unknown");
  return [{ key, names, isProven, hasRows: rows > 0 }];
}

function deliveredHead({ position, columns }: Generation): Head | undefined {
  const names = ownColumns(columns).map(({ name }) => name);
  if (names.length === 0) return undefined;
  const isHeaderless = position.headerlessWidth !== undefined;
  // Files may name their columns as a file without a header gets them named.
  if (!isHeaderless && names.every((name) => POSITIONAL.test(name))) return undefined;
  return { names: isHeaderless ? undefined : names, isProven: true, hasRows: true };
}
