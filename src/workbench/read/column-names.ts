import { ADDED_PREFIX, LOADED_AT } from "../../domain/added-columns.js";
import { foldName } from "../../domain/type-model.js";
import { BadFileError } from "./bad-file.js";

/**
 * Trims a file's column names and makes them distinct: an empty one becomes `column_3` after its position, and a
 * repeat becomes `name_2`. Names that differ only by case are ranked by spelling, so that their order doesn't matter.
 */
export function distinctNames(spellings: readonly string[]): string[] {
  const names = spellings.map((spelling) => spelling.replaceAll("\0", "").trim());
  const reserved = new Set(names.map(foldName));
  if (reserved.size === names.length && !reserved.has("")) return names;

  const taken = new Set<string>();
  const ranked = [...names.entries()].sort(([, a], [, b]) => (a === b ? 0 : a > b ? -1 : 1));
  for (const [at, name] of ranked) {
    const base = name || `column_${at + 1}`;
    const isTaken = (text: string): boolean =>
      taken.has(foldName(text)) || (text !== name && reserved.has(foldName(text)));
    let chosen = base;
    for (let count = 2; isTaken(chosen); count++) chosen = `${base}_${count}`;
    taken.add(foldName(chosen));
    names[at] = chosen;
  }
  return names;
}

/** Drops the columns that Freshet added to a file it wrote, and refuses their prefix in any other file. */
export function ownColumns<Named extends { readonly name: string }>(
  key: string,
  columns: readonly Named[],
): readonly Named[] {
  const added = columns.filter(({ name }) => foldName(name).startsWith(ADDED_PREFIX));
  if (!added[0]) return columns;
  if (added.some(({ name }) => foldName(name) === LOADED_AT)) return columns.filter((each) => !added.includes(each));
  throw new BadFileError(
    { key, column: added[0].name },
    `names that start with ${ADDED_PREFIX} are kept for the columns that Freshet adds`,
    "Rename the column.",
  );
}
