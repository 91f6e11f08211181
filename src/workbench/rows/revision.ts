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

/** Exactly what a table gives up and takes on. What stays as it is, is in neither. */
export interface Revision {
  readonly gone: Held;
  readonly come: Held;
}

/** Part of a table, and what the source has for it now. */
export interface RevisionInput {
  readonly definition: Definition;
  /** Every row that was read, before winners are picked. */
  readonly fresh: Rows;
  /** What the table has from the part that was read. */
  readonly stale: Held;
  /** The columns by which a row is told to be as the table has it. */
  readonly compared: readonly Column[];
  /** All that the table has for some keys, stale or not. */
  held(keys: Match): Promise<Held>;
  /** The source's rows for some keys, from beyond the part that was read. */
  others?(keys: Match): Promise<Rows>;
  /** The part may hold some of a group and not the rest, so every key needs its `others`. */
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

/** Without the rows that `where` doesn't admit. Under keys they become tombstones. */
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

/** What must change for a table to hold a part as the source now has it. */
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
 * Picks the winner of each key that the part has or had. A winner from elsewhere has already beaten all the rest, so
 * the source is searched only for the keys whose stale winner beats what was read: a row that it hid may now win.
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

/** The same rows, as loaded at an instant. */
export function stamped({ columns, from }: Rows, loadedAt: number): Rows {
  const replaced = `* REPLACE (${instant(loadedAt)} AS ${LOADED_AT})`;
  return { columns, from: `(SELECT ${columnNames(columns)} FROM (SELECT ${replaced} FROM ${from}))` };
}
