import { LOADED_AT } from "../../domain/added-columns.js";
import { type Definition, isKeyed } from "../../domain/definition.js";
import { filtersRows } from "../../domain/entitlement.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Match } from "../../ports/table-share.js";
import type { Workbench } from "../session/workbench.js";
import { instant } from "../sql/sql.js";
import { admitted, unadmitted } from "./admission.js";
import { columnNames } from "./conform.js";
import { without } from "./pairing.js";
import { both, kept, matchOf, noRows, type Rows, rowsIn, save, within } from "./rows.js";
import { type Holdings, pickWinners } from "./winners.js";

/** Some of a table's rows and tombstones, under the same columns. */
export interface Held {
  readonly rows: Rows;
  readonly tombstones: Rows;
}

/** The rows that a table must lose and gain. A row that stays unchanged is in neither. */
export interface Revision {
  readonly gone: Held;
  readonly come: Held;
}

/** What a table holds for some part of the source, and what the source has for that part now. */
export interface RevisionInput {
  readonly definition: Definition;
  /** Every row that was read, before winners are picked. */
  readonly fresh: Rows;
  /** The table's rows and tombstones from the part that was read. */
  readonly stale: Held;
  /** The columns that are compared to tell whether a row has changed. */
  readonly compared: readonly Column[];
  /** Reads all that the table has for some keys, from inside the part or outside it. */
  held(keys: Match): Promise<Held>;
  /** Reads the source's rows for some keys, from outside the part that was read. */
  others?(keys: Match): Promise<Rows>;
  /** A group's rows may lie partly outside the part, so `others` must be read for every key. */
  readonly splitsGroups?: boolean;
}

export async function heldIn(
  bench: Workbench,
  { rows, tombstones }: Holdings,
  columns: readonly Column[],
): Promise<Held> {
  return { rows: await rowsIn(bench, rows, columns), tombstones: await rowsIn(bench, tombstones, columns) };
}

export function eachPart({ rows, tombstones }: Held, change: (rows: Rows) => Rows): Held {
  return { rows: change(rows), tombstones: change(tombstones) };
}

export function everything({ rows, tombstones }: Held): Rows {
  return both(rows, tombstones);
}

/** Applies `where`. Under a keyed pattern, the rows that it doesn't admit become tombstones. */
export function restricted(
  { rows, tombstones }: Held,
  { pattern, where }: Pick<Definition, "pattern" | "where">,
): Held {
  if (!filtersRows({ where })) return { rows, tombstones };
  return {
    rows: admitted(rows, where),
    tombstones: isKeyed(pattern) ? both(tombstones, unadmitted(rows, where)) : tombstones,
  };
}

export async function saveHeld(bench: Workbench, { rows, tombstones }: Held): Promise<Holdings> {
  const paths = async (part: Rows): Promise<string[]> => {
    const saved = await save(bench, part);
    return saved.rows > 0 ? [saved.path] : [];
  };
  return { rows: await paths(rows), tombstones: await paths(tombstones) };
}

export function keysOf({ pattern, primaryKeys }: Definition, columns: readonly Column[]): Column[] {
  return isKeyed(pattern) ? primaryKeys.flatMap((name) => columnNamed(columns, name) ?? []) : [];
}

export function withoutLoadTime(columns: readonly Column[]): Column[] {
  return columns.filter(({ name }) => name !== LOADED_AT);
}

/** Works out the rows that a table must lose and gain to match the source for one part. */
export async function revise(bench: Workbench, input: RevisionInput): Promise<Revision> {
  const { definition, fresh, stale, compared } = input;
  const { gone, come } = isKeyed(definition.pattern)
    ? await repick(bench, input)
    : { gone: stale, come: { rows: admitted(fresh, definition.where), tombstones: noRows(fresh) } };
  const less = async (a: Held, b: Held): Promise<Held> => ({
    rows: await kept(bench, without(a.rows, b.rows, compared, "once")),
    tombstones: await kept(bench, without(a.tombstones, b.tombstones, compared, "once")),
  });
  return { gone: await less(gone, come), come: await less(come, gone) };
}

/**
 * Picks the winner again for each key that the part has or had. A winner from outside the part has already beaten all
 * the other outside rows. So the source is searched only for the keys whose stale winner beats what was read: a row
 * that lost to it may now win.
 */
async function repick(bench: Workbench, input: RevisionInput): Promise<Revision> {
  const { definition, stale } = input;
  const { columns } = input.fresh;
  const keys = keysOf(definition, columns);
  const fresh = (await save(bench, input.fresh)).path;
  const winners = async (rows: readonly string[], existing: Held): Promise<Held> => {
    const held = (match: Match): Promise<Holdings> =>
      saveHeld(
        bench,
        eachPart(existing, (part) => within(part, match)),
      );
    const { insert, tombstones } = await pickWinners(bench, {
      definition,
      columns,
      incoming: { rows, tombstones: [] },
      held,
    });
    return heldIn(bench, { rows: [insert], tombstones: [tombstones] }, columns);
  };

  const affected = await matchOf(bench, both(input.fresh, everything(stale)), keys);
  const candidates = [fresh];
  if (input.others) {
    const unsettled = input.splitsGroups
      ? affected
      : await matchOf(bench, without(everything(stale), everything(await winners([fresh], stale)), keys, "all"), keys);
    if (unsettled.rows > 0) candidates.push((await save(bench, within(await input.others(unsettled), unsettled))).path);
  }

  const held = await input.held(affected);
  const elsewhere = {
    rows: await kept(bench, without(held.rows, stale.rows, columns, "once")),
    tombstones: await kept(bench, without(held.tombstones, stale.tombstones, columns, "once")),
  };
  const come = await winners(candidates, elsewhere);
  const won = await matchOf(bench, everything(come), keys);
  const beaten = eachPart(elsewhere, (part) => within(part, won));
  return { gone: { rows: both(stale.rows, beaten.rows), tombstones: both(stale.tombstones, beaten.tombstones) }, come };
}

/** Sets the rows' `_freshet_loaded_at`. */
export function stamped({ columns, from }: Rows, loadedAt: number): Rows {
  const replaced = `* REPLACE (${instant(loadedAt)} AS ${LOADED_AT})`;
  return { columns, from: `(SELECT ${columnNames(columns)} FROM (SELECT ${replaced} FROM ${from}))` };
}
