import { selectsAll } from "../../../../domain/entitlement.js";
import type { Generation } from "../../../../domain/generation.js";
import { counted, quoted } from "../../../../domain/phrases.js";
import { BadFileError } from "../../../../workbench/read/bad-file.js";
import { ownColumns } from "../../../../workbench/rows/winners.js";
import type { ReadFile } from "../../../tasks/read.js";

// Without a header, only its position says which column a field is. So all such files of an entity must be as wide.

export interface Widths {
  /** How many fields the files without a header have. Undefined if there has been none. */
  readonly width: number | undefined;
  /** The files that have another number. */
  readonly faults: readonly BadFileError[];
}

/** Compares files with the table that they `extend`. A new table takes the live one's width if any file has it. */
export function checkWidths(files: readonly ReadFile[], live: Generation | undefined, extend: boolean): Widths {
  const headerless = files.flatMap(({ key, rows, profile }) =>
    rows > 0 && profile?.headerlessWidth !== undefined ? { key, width: profile.headerlessWidth } : [],
  );
  const delivered = live && deliveredWidth(live);
  const model = headerless.find(({ width }) => width === delivered) ?? headerless[0];
  const width = (extend ? delivered : undefined) ?? model?.width;
  const other = model && model.width === width ? `${quoted(model.key)} has` : "the files that were delivered have";
  const faults = headerless
    .filter((file) => file.width !== width)
    .map(
      (file) =>
        new BadFileError(
          { key: file.key },
          `it has no header and ${counted(file.width, "field")}, where ${other} ${width}, so its columns can't be matched`,
          "Give the files a header, or use `globs` to give each layout its own entity. If the earlier files are gone for good, backfill.",
        ),
    );
  return { width, faults };
}

/** Where no run has recorded the width, a table that has all its files' columns shows it by their names. */
function deliveredWidth({ position, columns, definition }: Generation): number | undefined {
  const own = ownColumns(columns);
  const isPositional = own.length > 0 && own.every(({ name }, at) => name === `column_${at + 1}`);
  return position.headerlessWidth ?? (isPositional && selectsAll(definition) ? own.length : undefined);
}
