import { EFFECT_ROWS, ROW_EFFECTS, type RowEffect } from "../../domain/edit-effect.js";
import { asInShare } from "../../domain/masks.js";
import type { Cell } from "../../domain/sample.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { identifier, parquet } from "../sql/sql.js";
import { ENTRY, POSITION, ROW_IDENTITY } from "./archived-rows.js";
import { exactText, firstCells } from "./cells.js";
import type { Rows } from "./rows.js";

/** Archived rows, and those of their columns that may be shown. A masked column is there as its stand-in. */
export interface ShownRows {
  readonly rows: Rows;
  readonly shown: readonly Column[];
}

type Side = "old" | "new";

/**
 * Counts and samples the rows that go, come and change between two tables that are made from the same chunks. Rows are
 * paired by `keys`, or without any by their places in the archive.
 */
export async function rowEffects(
  bench: Workbench,
  before: ShownRows,
  after: ShownRows,
  keys: readonly Column[],
): Promise<RowEffect[]> {
  const sides = { old: before, new: after };
  const named = { old: before.shown.map(asInShare), new: after.shown.map(asInShare) };
  const common = named.new.filter(({ name }) => columnNamed(named.old, name));
  const commonIn = (side: Side): Column[] => {
    const byName = new Map(named[side].map((column, at) => [column, sides[side].shown[at]]));
    return common.flatMap(({ name }) => byName.get(columnNamed(named[side], name) as Column) ?? []);
  };
  const pairing = keys.length > 0 ? keys : ROW_IDENTITY;
  const narrow = (side: Side): string =>
    `(SELECT ${pairing.map(({ name }, at) => `${identifier(name)} AS key${at}`)}, ${ENTRY} AS entry, ${POSITION} AS place,
       hash(${[...commonIn(side).map(exactText), "0"]}) AS digest FROM ${sides[side].rows.from}) AS ${side}`;
  const path = bench.scratchPath("parquet");
  await bench.write(
    `SELECT CASE WHEN new.entry IS NULL THEN 'go' WHEN old.entry IS NULL THEN 'come' ELSE 'change' END AS change,
       old.entry AS old_entry, old.place AS old_place, new.entry AS new_entry, new.place AS new_place
     FROM ${narrow("old")} FULL JOIN ${narrow("new")}
       ON ${pairing.map((_, at) => `old.key${at} IS NOT DISTINCT FROM new.key${at}`).join(" AND ")}
     WHERE old.digest IS DISTINCT FROM new.digest`,
    path,
  );

  const effects: RowEffect[] = [];
  for (const change of ROW_EFFECTS) {
    const pairs = `${parquet([path])} WHERE change = '${change}'`;
    const count = await bench.count(pairs);
    if (count === 0) continue;
    const cells = (side: Side, columns: readonly Column[]): Promise<Cell[][]> => {
      const first = `(SELECT ${side}_entry AS ${ENTRY}, ${side}_place AS ${POSITION},
          row_number() OVER (ORDER BY old_entry, old_place, new_entry, new_place) AS _freshet_turn
        FROM (FROM ${pairs} ORDER BY ALL LIMIT ${EFFECT_ROWS}))`;
      const from = `(FROM ${sides[side].rows.from} JOIN ${first} USING (${ENTRY}, ${POSITION}))`;
      return firstCells(bench, { columns, from }, EFFECT_ROWS, "_freshet_turn");
    };
    const side = change === "go" ? "old" : "new";
    const columns = change === "change" ? commonIn(side) : sides[side].shown;
    effects.push({
      change,
      unit: "row",
      count,
      columns: columns.map((column) => asInShare(column).name),
      rows: await cells(side, columns),
      ...(change === "change" && { before: await cells("old", commonIn("old")) }),
    });
  }
  return effects;
}
