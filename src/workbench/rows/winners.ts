import { FILE, FILE_MODIFIED, ROW } from "../../domain/added-columns.js";
import type { Definition } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import { columnNamed, isAdded, overridesOf } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Match } from "../../ports/table-share.js";
import type { Workbench } from "../session/workbench.js";
import { matching } from "../sql/conditions.js";
import { identifier, parquet } from "../sql/sql.js";
import { isAdmitted } from "./admission.js";
import { columnNames, conformed } from "./conform.js";
import { checkFlags, isDeletedByFlag } from "./delete-flags.js";
import { hashOf } from "./measures.js";
import { commonColumns, without } from "./pairing.js";
import { type Rows, rowsIn } from "./rows.js";
import { checkTextCursor } from "./text-cursor.js";

/** Parquet files of a table's rows, and of its tombstones. */
export interface Holdings {
  readonly rows: readonly string[];
  readonly tombstones: readonly string[];
}

export interface MergeInput {
  readonly definition: Definition;
  readonly columns: readonly Column[];
  /** The new rows. There are tombstones among them only when kept history is carried over. */
  readonly incoming: Holdings;
  /** For a table source: the columns that it still has. A row that equals the share's in these is unchanged. */
  readonly read?: readonly Column[];
  /** Reads what the table already has for some keys. Absent for an empty shadow. */
  readonly held?: (keys: Match) => Promise<Holdings>;
}

export interface Winners {
  readonly insert: string;
  readonly rows: number;
  readonly tombstones: string;
  readonly deleted: number;
  /** The keys whose rows must be removed from the table first. */
  readonly remove?: Match;
  /** How many of the table's rows `remove` takes out, and how many of those a tombstone replaces. */
  readonly displaced: number;
  readonly displacedByFlag: number;
}

const FRESH = "_freshet_fresh";
const IS_TOMBSTONE = "_freshet_buried";
const WINNERS = "_freshet_winners";

/** Picks each key's winner under `merge` and `replaceGroups`, from the incoming rows and those that the table holds. */
export async function pickWinners(bench: Workbench, input: MergeInput): Promise<Winners> {
  const { definition, columns, incoming, held } = input;
  const keys = definition.primaryKeys.flatMap((name) => columnNamed(columns, name) ?? []);
  const keysOf = async (from: string): Promise<Match> => {
    const path = bench.scratchPath("parquet");
    await bench.write(`SELECT DISTINCT ${columnNames(keys)} FROM ${from}`, path);
    return { path, columns: keys };
  };
  const candidatesFrom = async (paths: readonly string[], fresh: boolean, isTombstone: boolean): Promise<string> =>
    `SELECT *, ${fresh} AS ${FRESH}, ${isTombstone} AS ${IS_TOMBSTONE} FROM ${await conformed(bench, paths, columns)}`;

  const fresh = await candidatesFrom(incoming.rows, true, false);
  await checkFlags(bench, definition.deleteFlags, columns, `(${fresh})`);
  const existing = await held?.(await keysOf(`(${fresh})`));
  const candidates = [fresh];
  if (incoming.tombstones.length > 0) candidates.push(await candidatesFrom(incoming.tombstones, true, true));
  if (existing) candidates.push(await candidatesFrom([...existing.rows, ...existing.tombstones], false, false));

  const cursor = guessedAsText(definition, columns);
  if (cursor) await checkTextCursor(bench, `(${candidates.join(" UNION ALL ")})`, keys, cursor);

  // A tombstone stays a tombstone if its flag's column no longer exists.
  const unreadable = definition.deleteFlags.some(({ column }) => !columnNamed(columns, column));
  const flagged = `${isDeletedByFlag(definition.deleteFlags, columns)} OR (${unreadable} AND ${IS_TOMBSTONE})`;
  // A winner that `where` excludes becomes a tombstone like a deleted one, so that no older row takes its place.
  const deleted = `(${flagged} OR NOT ${isAdmitted(definition.where, columns)})`;
  const ranked = `FROM (${candidates.join(" UNION ALL ")}) QUALIFY ${rank(definition, columns, keys)} = 1`;
  let winners: Rows = {
    columns: [...columns, { name: IS_TOMBSTONE, type: { kind: "boolean" } }],
    from: `(FROM (${ranked}) WHERE ${FRESH})`,
  };
  if (existing && input.read) {
    // Each sync reads some of a source table's rows again. Those that the share already has unchanged are dropped.
    const known = await rowsIn(bench, [...existing.rows, ...existing.tombstones], columns);
    winners = without(winners, known, commonColumns(columns, input.read), "all");
  }
  await bench.run(`CREATE OR REPLACE TEMP TABLE ${WINNERS} AS FROM ${winners.from}`);

  const insert = bench.scratchPath("parquet");
  const tombstones = bench.scratchPath("parquet");
  const written = {
    insert,
    rows: await bench.write(`SELECT ${columnNames(columns)} FROM ${WINNERS} WHERE NOT ${deleted}`, insert),
    tombstones,
    deleted: await bench.write(`SELECT ${columnNames(columns)} FROM ${WINNERS} WHERE ${deleted}`, tombstones),
  };
  await bench.run(`DROP TABLE ${WINNERS}`);
  if (definition.pattern === "merge") await checkUnique(bench, [insert, tombstones], keys);
  if (!existing) return { ...written, displaced: 0, displacedByFlag: 0 };

  const remove = await keysOf(parquet([insert, tombstones]));
  const rows = `${await conformed(bench, existing.rows, keys)} AS rival`;
  return {
    ...written,
    remove,
    displaced: await bench.count(`${rows} WHERE ${matching("rival", remove)}`),
    displacedByFlag: await bench.count(`${rows} WHERE ${matching("rival", { path: tombstones, columns: keys })}`),
  };
}

/** The cursor of a merge from files, if it is text only because its values fit no other type. */
function guessedAsText(definition: Definition, columns: readonly Column[]): Column | undefined {
  const { pattern, cursor } = definition;
  if (pattern !== "merge" || cursor === null || !columnNamed(columns, FILE)) return undefined;
  const column = columnNamed(columns, cursor);
  return column?.type.kind === "text" && !columnNamed(overridesOf(definition), cursor) ? column : undefined;
}

function rank(definition: Definition, columns: readonly Column[], keys: readonly Column[]): string {
  const file = [...(definition.fileOrder === "modified" ? [FILE_MODIFIED] : []), FILE];
  const descending = (names: readonly string[]): string[] =>
    names.flatMap((name) => columnNamed(columns, name) ?? []).map(({ name }) => `${identifier(name)} DESC NULLS LAST`);
  // A rewritten file's new rows beat its old ones, whatever their positions in the file.
  const laterFile = [...descending(file), `${FRESH} DESC`];
  const over = (order: readonly string[]): string =>
    `OVER (PARTITION BY ${columnNames(keys)} ORDER BY ${order.join(", ")})`;
  if (definition.pattern === "replaceGroups") return `rank() ${over(laterFile)}`;
  const cursor = descending(definition.cursor === null ? [] : [definition.cursor]);
  // A source table's rows have no order, so a hash of the values breaks ties the same way each time.
  const last = columnNamed(columns, ROW) ? descending([ROW]) : [hashOf(columns.filter((column) => !isAdded(column)))];
  return `row_number() ${over([...cursor, ...laterFile, ...last])}`;
}

/**
 * Fails if a key is repeated. It reads back the files that the share will load, since keys that Parquet can't hold
 * exactly could collide there.
 */
async function checkUnique(bench: Workbench, paths: readonly string[], keys: readonly Column[]): Promise<void> {
  const repeated = await bench.count(
    `(SELECT 1 FROM ${parquet(paths)} GROUP BY ${columnNames(keys)} HAVING count(*) > 1)`,
  );
  if (repeated === 0) return;
  throw new FreshetError(
    "checkFailed",
    `${repeated} keys would not be unique in the share, so nothing was delivered.`,
    "Give the key columns an exact type with `columns`.",
    { dataFree: true },
  );
}
