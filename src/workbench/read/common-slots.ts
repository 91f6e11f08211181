// Each part costs some statements and a segment of the archive, however few rows it has. So many small groups of files,
// each with another header, are read as one.

import { foldName } from "../../domain/type-model.js";
import { numberByFile } from "./batch-sql.js";
import type { ScannedColumn } from "./scanner.js";
import { slotName } from "./spool-format.js";

const FEW_GROUPS = 8;
const FEW_ROWS = 10_000;
/** Past this many names, another set starts, so that unlike files don't make each other's rows wide. */
const MOST_NAMES = 512;

interface SlottedFile {
  readonly id: number;
  readonly rows: number;
  readonly columns: readonly ScannedColumn[];
}

/** The names of spool groups, in the sets that are read together. */
export function groupSets(groups: ReadonlyMap<string, readonly SlottedFile[]>): string[][] {
  const isSmall = (name: string): boolean => {
    const rows = (groups.get(name) ?? []).reduce((sum, file) => sum + file.rows, 0);
    return rows > 0 && rows < FEW_ROWS;
  };
  const all = [...groups.keys()];
  const small = all.filter(isSmall);
  if (small.length <= FEW_GROUPS) return all.map((name) => [name]);
  const sets: string[][] = [[]];
  const names = new Set<string>();
  for (const group of small) {
    if (names.size > MOST_NAMES) {
      sets.push([]);
      names.clear();
    }
    sets.at(-1)?.push(group);
    for (const { columns } of groups.get(group) ?? []) for (const { name } of columns) names.add(foldName(name));
  }
  return [...all.flatMap((name) => (isSmall(name) ? [] : [[name]])), ...sets];
}

/** Moves the values of a relation's files, so that columns of one name have one slot. */
export function withCommonSlots<File extends SlottedFile>(
  relation: string,
  files: readonly File[],
): { readonly relation: string; readonly files: File[] } {
  const common = new Map<string, { readonly slot: number; readonly indexes: [id: number, index: number][] }>();
  let width = 0;
  const moved = files.map((file) => ({
    ...file,
    columns: file.columns.map((column) => {
      const folded = foldName(column.name);
      const { slot, indexes } = common.get(folded) ?? { slot: common.size, indexes: [] };
      common.set(folded, { slot, indexes });
      indexes.push([file.id, column.slot + 1]);
      width = Math.max(width, column.slot + 1);
      return { ...column, slot };
    }),
  }));
  const cells = Array.from({ length: width }, (_, slot) => slotName(slot));
  const values = [...common.values()].map(
    ({ slot, indexes }) => `cells[${numberByFile(indexes)}] AS ${slotName(slot)}`,
  );
  const rows = `SELECT file, position, line, [${cells.join(", ")}] AS cells FROM ${relation}`;
  return { relation: `(SELECT ${["file, position, line", ...values].join(", ")} FROM (${rows}))`, files: moved };
}
