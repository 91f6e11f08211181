import type { Workbench } from "../session/workbench.js";
import { parquet } from "../sql/sql.js";
import { ENTRY, POSITION } from "./archived-rows.js";
import type { Rows } from "./rows.js";

// A *row set* is a Parquet file with one bit for each archived row, in words of 64. It is small enough to join in memory.

const WORD = `(${POSITION} >> 6)`;
const BIT = `(CAST(1 AS UBIGINT) << CAST(${POSITION} & 63 AS UBIGINT))`;

/** Writes the set of some archived rows, whose entries' ids must count from 1. */
export async function writeRowSet(bench: Workbench, rows: Rows, path: string): Promise<void> {
  await bench.write(
    `SELECT ${ENTRY} AS entry, ${WORD} AS word, bit_or(${BIT}) AS bits FROM ${rows.from} GROUP BY ALL`,
    path,
  );
}

/** Those of some archived rows that are in a set. `ids` are the ids that they have for the set's entries, in order. */
export function inRowSet(rows: Rows, path: string, ids: readonly number[]): Rows {
  const words = `(SELECT CAST('[${ids}]' AS BIGINT[])[entry] AS _freshet_id_of_entry, word AS _freshet_word, bits AS _freshet_bits
    FROM ${parquet([path])})`;
  const from = `(SELECT own.* FROM ${rows.from} AS own JOIN ${words} AS words
    ON ${ENTRY} = _freshet_id_of_entry AND ${WORD} = _freshet_word WHERE _freshet_bits & ${BIT} <> 0)`;
  return { ...rows, from };
}
