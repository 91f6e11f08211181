import { ROW } from "../../domain/added-columns.js";
import type { Entry } from "../../domain/contents.js";
import type { Definition } from "../../domain/definition.js";
import { columnNamed } from "../../domain/schema.js";
import type { Workbench } from "../session/workbench.js";
import { parquet } from "../sql/sql.js";
import { ENTRY, POSITION, SEQUENCE } from "./archived-rows.js";
import type { Rows } from "./rows.js";
import { winnersOf } from "./winners.js";

// A *winner set* is a Parquet file with one bit for each archived row, in words of 64. It is small enough to join in memory.
// A row's *place* in it is its sequence and its position as one number. The sequences must be small.

const POSITION_BITS = 36;
const PLACE = `((${SEQUENCE} << ${POSITION_BITS}) + abs(${POSITION}))`;

const bitOf = (place: string): string => `(CAST(1 AS UBIGINT) << CAST(${place} & 63 AS UBIGINT))`;

/** Whether each row has a place of its own. If not, no winner set can tell them apart. */
export async function havePlaces(bench: Workbench, { from }: Rows): Promise<boolean> {
  return (await bench.count(`(SELECT 1 FROM ${from} GROUP BY ${PLACE} HAVING count(*) > 1)`)) === 0;
}

/** Writes the set of `winnersOf` some entries' rows. */
export async function writeWinnerSet(
  bench: Workbench,
  rows: Rows,
  definition: Definition,
  entries: readonly Entry[],
  path: string,
): Promise<void> {
  // The place orders rows as the sequence and the row number do, and a sort that carries nothing else is nearly twice as fast.
  const isByPlace = definition.pattern === "merge" && columnNamed(rows.columns, ROW) !== undefined;
  const byPlace = {
    columns: rows.columns.filter(({ name }) => name !== SEQUENCE),
    from: `(SELECT * REPLACE (${PLACE} AS ${ROW}) FROM ${rows.from})`,
  };
  const [ranked, place] = isByPlace ? [byPlace, ROW] : [rows, PLACE];
  const { from } = winnersOf(ranked, definition, entries);
  await bench.write(`SELECT ${place} >> 6 AS word, bit_or(${bitOf(place)}) AS bits FROM ${from} GROUP BY 1`, path);
}

/** Those of some archived rows that are in a winner set. `sequences` has the set's sequence for each entry's id. */
export function inWinnerSet(rows: Rows, path: string, sequences: ReadonlyMap<number, number>): Rows {
  const each = (numbers: Iterable<number>): string => `unnest(CAST('[${[...numbers]}]' AS BIGINT[]))`;
  const words = `(SELECT id AS _freshet_entry_id, word % ${2 ** (POSITION_BITS - 6)} AS _freshet_word, bits AS _freshet_bits
    FROM ${parquet([path])} JOIN (SELECT ${each(sequences.keys())} AS id, ${each(sequences.values())} AS sequence)
    ON sequence = word >> ${POSITION_BITS - 6})`;
  const position = `abs(${POSITION})`;
  const from = `(SELECT own.* FROM ${rows.from} AS own JOIN ${words} AS words
    ON ${ENTRY} = _freshet_entry_id AND ${position} >> 6 = _freshet_word WHERE _freshet_bits & ${bitOf(position)} <> 0)`;
  return { ...rows, from };
}
