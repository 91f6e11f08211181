import { advice } from "../../../../domain/advice.js";
import { sqlType } from "../../../../domain/column-type.js";
import { valuesIn } from "../../../../domain/criteria.js";
import { type Definition, isKeyed } from "../../../../domain/definition.js";
import { hasName } from "../../../../domain/entitlement.js";
import { type FreshetError, valueError } from "../../../../domain/errors.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile } from "../../../../domain/ledger.js";
import { FULL_BACKFILL } from "../../../../domain/next-step.js";
import { quoted } from "../../../../domain/phrases.js";
import { columnNamed, unify } from "../../../../domain/schema.js";
import { unspelledColumns } from "../../../../domain/spelling.js";
import type { Column } from "../../../../domain/type-model.js";
import { excerpt } from "../../../../workbench/read/bad-file.js";
import type { Part } from "../../../../workbench/read/request.js";
import { spellingColumn } from "../../../../workbench/read/write-part.js";
import { matchOf, type Rows, rowsIn, under, within } from "../../../../workbench/rows/rows.js";
import {
  clashAmongKeys,
  clashWithHeld,
  clashWithValues,
  isNumber,
  type SpellingClash,
} from "../../../../workbench/rows/spellings.js";
import type { TableRun } from "../../../pipeline/rows.js";
import type { Load } from "../../../pipeline/worklist.js";
import { recordRefusal } from "../../../schema/conflicts.js";
import { rowsByFile, winnersIn } from "../../../schema/file-rows.js";
import type { FileReadRun } from "./read.js";
import { readLoads } from "./reread.js";

// A table may hold an identifying column under a type that has lost its spelling (`unspelledColumns`). It goes on taking
// rows until two spellings of one value meet, which only a backfill can keep apart.

/** Fails if the files that were read spell one value in two ways, or otherwise than `where` or a delete flag does. */
export async function refuseTwoSpellings(
  run: FileReadRun,
  live: Generation,
  spellings: readonly Part[],
): Promise<void> {
  const clash = await clashWithin(run, live, spellings);
  if (clash) throw clashError(run, clash);
}

/** As `refuseTwoSpellings`, but also fails if the files respell a key that the table has, and recommends a backfill. */
export async function refuseRespelling(run: TableRun, live: Generation, spellings: readonly Part[]): Promise<void> {
  const clash = (await clashWithin(run, live, spellings)) ?? (await clashWithTable(run, live, spellings));
  if (!clash) return;
  const { column, file } = clash;
  recordRefusal(run, live, [
    { code: "schema", column: column.name, before: sqlType(column.type), after: "VARCHAR", file },
  ]);
  throw clashError(run, clash);
}

async function clashWithin(
  run: FileReadRun,
  live: Generation,
  spellings: readonly Part[],
): Promise<SpellingClash | undefined> {
  const rows = await spelledRows(run, live, spellings);
  if (!rows) return undefined;
  const bench = await run.job.bench();
  const { definition } = run.attempt.spec;
  const keys = keysAmong(definition, rows.columns);
  for (const column of unspelledColumns(definition, live.columns)) {
    if (!columnNamed(rows.columns, spellingColumn(column.name))) continue;
    for (const values of listedValues(definition, column)) {
      const clash = await clashWithValues(bench, rows, column, values);
      if (clash) return clash;
    }
    const clash = columnNamed(keys, column.name) && (await clashAmongKeys(bench, rows, column, keys));
    if (clash) return clash;
  }
  return undefined;
}

/**
 * Finds a numeric key that the table's own files spell in another way, by reading those files again. Times aren't
 * checked, since a time in another spelling is still the same time.
 */
async function clashWithTable(
  run: TableRun,
  live: Generation,
  spellings: readonly Part[],
): Promise<SpellingClash | undefined> {
  const { job, attempt } = run;
  const { definition } = attempt.spec;
  const numbers = keysAmong(definition, unspelledColumns(definition, live.columns)).filter(({ type }) =>
    isNumber(type),
  );
  const rows = numbers.length > 0 ? await spelledRows(run, live, spellings) : undefined;
  if (!rows) return undefined;
  const bench = await job.bench();
  const match = await matchOf(bench, rows, keysAmong(definition, rows.columns));

  const heldKeys = keysAmong(definition, live.columns);
  const held = await winnersIn(run, live, match);
  for (const column of numbers) {
    const clash = await clashWithHeld(bench, rows, under(held, heldKeys), column);
    if (clash) return clash;
  }
  const loads = await stillInSource(run, live, (await rowsByFile(job, held)).keys());
  if (loads.length === 0) return undefined;
  const earlier = await readLoads({ ...run, attempt: { ...attempt, warn: () => {} } }, [loads], {
    existing: live.columns,
    live,
    skipBadFiles: true,
  });
  const all = await spelledRows(run, live, [...spellings, ...earlier.spellings]);
  for (const column of numbers) {
    const clash = all && (await clashAmongKeys(bench, within(all, match), column, match.columns));
    if (clash) return clash;
  }
  return undefined;
}

/**
 * The rows with their spellings. Undefined if there are none, or if their types conflict with the table's, which fails
 * the run elsewhere.
 */
async function spelledRows(
  { job }: FileReadRun,
  live: Generation,
  spellings: readonly Part[],
): Promise<Rows | undefined> {
  if (spellings.length === 0) return undefined;
  const { columns, conflicts } = unify(live.columns, spellings);
  if (conflicts.length > 0) return undefined;
  const own = columns.filter(({ name }) => spellings.some((part) => columnNamed(part.columns, name)));
  return rowsIn(
    await job.bench(),
    spellings.map(({ path }) => path),
    own,
  );
}

async function stillInSource({ job }: FileReadRun, live: Generation, keys: Iterable<string>): Promise<Load[]> {
  const store = await job.sourceFiles();
  const loads: Load[] = [];
  for (const key of keys) {
    const before = job.state.ledger(live.id).get(key);
    const file = await store.stat(job.route.location + key);
    if (before && file && isSameFile(file, before)) loads.push({ ...file, key, slice: before.slice, before });
  }
  return loads;
}

function keysAmong({ pattern, primaryKeys }: Definition, columns: readonly Column[]): Column[] {
  return isKeyed(pattern) ? columns.filter(({ name }) => hasName(primaryKeys, name)) : [];
}

function listedValues({ pattern, where, deleteFlags }: Definition, { name }: Column): (readonly string[])[] {
  const flags = isKeyed(pattern) ? deleteFlags.map(({ column, values }) => [column, values] as const) : [];
  const lists = Object.entries(where).map(([column, criterion]) => [column, valuesIn(criterion)] as const);
  return [...lists, ...flags].flatMap(([column, values]) =>
    values?.length && hasName([column], name) ? [values] : [],
  );
}

function clashError({ job }: FileReadRun, { column, spelled, other, file }: SpellingClash): FreshetError {
  return valueError(
    "schema",
    `${excerpt(other)}, as ${excerpt(spelled)}`,
    (values) =>
      `Column ${quoted(column.name)} identifies rows, and is ${sqlType(column.type)} in the share. ${quoted(file)} has a second spelling of ${values}, and that type can't tell the two apart.`,
    advice`Nothing was changed. If the second is a mistake, correct the file. To keep the two apart as text, run ${job.step(FULL_BACKFILL)}. If they are one value, set the column's type in \`columns\`.`,
  );
}
