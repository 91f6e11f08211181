import { nameUnder, type Renames } from "./column-renames.js";
import { asInShare, behindStandIn } from "./masks.js";
import type { Blocker } from "./plan.js";
import type { Cell } from "./sample.js";
import { type Column, foldName } from "./type-model.js";
import { sqlType } from "./type-sql.js";

export const COLUMN_EFFECTS = ["added", "removed", "renamed", "retyped", "masked", "unmasked"] as const;
export const ROW_EFFECTS = ["go", "come", "change"] as const;

/** How many rows of each kind an effect shows. */
export const EFFECT_ROWS = 10;

/** What an edit changes for the customer, in one step. */
export interface EditEffect {
  readonly when: "nextRun" | "backfill";
  readonly columns: readonly ColumnEffect[];
  readonly rows: readonly RowEffect[];
  /** What can't be told, and why. There may be more changes than those listed. */
  readonly unknown: readonly string[];
  /** Set if the run stops for a decision before it does this. */
  readonly blocker?: Blocker;
}

/** `before` and `after` are types, names under `renamed`, and masks under `masked` and `unmasked`. Null is none, or unknown. */
export interface ColumnEffect {
  readonly name: string;
  readonly change: (typeof COLUMN_EFFECTS)[number];
  readonly before: string | null;
  readonly after: string | null;
}

/** The rows of one kind: how many there are, and the first few. In a folder of copies, a row is a file. */
export interface RowEffect {
  readonly change: (typeof ROW_EFFECTS)[number];
  readonly unit: "row" | "file";
  readonly count: number;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
  /** For rows that change: the same rows as they were. */
  readonly before?: readonly (readonly Cell[])[];
}

/** How a share's columns change. Both lists have stand-ins for masked columns, and `changed` has each new name by the old. */
export function columnEffects(
  before: readonly Column[],
  after: readonly Column[],
  changed: Renames = {},
): ColumnEffect[] {
  const describe = (column: Column): Record<"type" | "mask", string | null> & { name: string } => ({
    name: asInShare(column).name,
    type: column.type.kind === "unknown" ? null : sqlType(column.type),
    mask: behindStandIn(column)?.mask ?? null,
  });
  const [was, is] = [before.map(describe), after.map(describe)];
  const byName = new Map(is.map((one) => [foldName(one.name), one]));
  const staying = new Set(was.map(({ name }) => foldName(nameUnder(changed, name))));
  const ofOld = was.flatMap((old): ColumnEffect[] => {
    const next = byName.get(foldName(nameUnder(changed, old.name)));
    if (!next) return [{ name: old.name, change: "removed", before: old.type, after: null }];
    const { name } = next;
    const effects: ColumnEffect[] = [
      { name, change: "renamed", before: old.name, after: nameUnder(changed, old.name) },
      { name, change: next.mask ? "masked" : "unmasked", before: old.mask, after: next.mask },
      { name, change: "retyped", before: old.type, after: next.type },
    ];
    return effects.filter((one) => one.before !== one.after);
  });
  const ofNew = is
    .filter(({ name }) => !staying.has(foldName(name)))
    .flatMap(({ name, type, mask }): ColumnEffect[] => [
      { name, change: "added", before: null, after: type },
      ...(mask ? [{ name, change: "masked", before: null, after: mask } as const] : []),
    ]);
  return [...ofOld, ...ofNew];
}
