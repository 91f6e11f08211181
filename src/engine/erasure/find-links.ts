import { hasName, namesMissing } from "../../domain/entitlement.js";
import type { Erasure, FileLink, KeyLink } from "../../domain/erasure.js";
import type { Generation } from "../../domain/generation.js";
import { groupBy } from "../../domain/grouping.js";
import { UNKNOWN_FILE } from "../../domain/ledger.js";
import { textOf } from "../../domain/next-step.js";
import { counted, listed } from "../../domain/phrases.js";
import { labelOf, type Names } from "../../domain/run.js";
import { linkedNames, testedColumns } from "../../domain/screen.js";
import { ENTRY, POSITION } from "../../workbench/rows/archived-rows.js";
import { erasableColumns, isErasable, keyHash, onlyErased } from "../../workbench/rows/erased-rows.js";
import { ownColumns } from "../../workbench/rows/winners.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { configured } from "../context/known-entities.js";
import type { Job } from "../entity/job.js";
import { type Placement, placementsOf } from "../entity/placements.js";
import { atPlace } from "./place.js";
import { fileVersions, tableColumns, tableRows, withSource } from "./source-reads.js";
import {
  canJudge,
  generationsFrom,
  hashedRows,
  linkColumns,
  valueScreen,
  type Witness,
  witnessesOf,
} from "./witnesses.js";

/** Each later read looks up every linked key, so one source's are limited. */
const MOST_KEYS = 100_000;

/** An erasure with its links, and what the search for them has to say of rows that may remain. */
export interface LinkedErasure {
  readonly erasure: Erasure;
  readonly notes: readonly string[];
}

/** One source's generations in an erasure's scope. */
interface Reader {
  readonly placement: Placement;
  readonly generation: Generation;
}

interface Search {
  readonly job: Job;
  readonly erasure: Erasure;
  readonly sourceLocation: string;
  readonly readers: readonly Reader[];
  readonly notes: string[];
}

/** Finds the keys and the file positions of an erasure's rows, in every source of some entities. It changes nothing. */
export async function withLinks(context: Context, known: readonly Names[], erasure: Erasure): Promise<LinkedErasure> {
  const all = known
    .flatMap((names) => placementsOf(context.state, context.config, names))
    .flatMap((placement) => placement.generations.map((generation) => ({ placement, generation })))
    .filter(({ generation }) => generation.columns.length > 0);
  const [keyLinks, fileLinks, notes]: [KeyLink[][], FileLink[][], string[]] = [[], [], []];
  for (const [sourceLocation, readers] of groupBy(all, ({ generation }) => generation.definition.sourceLocation)) {
    if (!readers[0]) continue;
    await atPlace(context, readers[0].placement, undefined, async (job) => {
      const search = { job, erasure, sourceLocation, readers, notes };
      const witnesses = await witnessesOf(job, erasure, sourceLocation);
      if (readers.some(({ generation }) => lacksColumns(erasure, generation)))
        fileLinks.push(await fileLinksOf(search, witnesses));
      keyLinks.push(await keyLinksOf(search, witnesses));
    });
  }
  return { erasure: { ...erasure, keyLinks: keyLinks.flat(), fileLinks: fileLinks.flat() }, notes };
}

function lacksColumns(erasure: Erasure, generation: Generation): boolean {
  return !canJudge(valueScreen(erasure, generation), generation.columns);
}

async function fileLinksOf({ job, sourceLocation }: Search, witnesses: readonly Witness[]): Promise<FileLink[]> {
  const found = new Map<string, Set<number>>();
  for (const { generation, screen, entries, rows } of witnesses) {
    const files = fileVersions(job, generation, entries);
    if (files.size === 0) continue;
    const sql = `SELECT ${ENTRY} AS entry, ${POSITION} AS "at" FROM ${onlyErased(screen, rows).from}`;
    for (const { entry, at } of await (await job.bench()).query<{ entry: bigint; at: bigint }>(sql)) {
      const file = files.get(Number(entry));
      if (file !== undefined) found.set(file, (found.get(file) ?? new Set<number>()).add(Number(at)));
    }
  }
  return [...found].map(([file, positions]) => ({ sourceLocation, file, positions: [...positions] }));
}

/** A link by each key that an entity merges by, and by the columns of each entity that needs one and can use none of those. */
async function keyLinksOf(search: Search, archived: readonly Witness[]): Promise<KeyLink[]> {
  const { job, erasure, sourceLocation, readers } = search;
  const declared = distinct(
    generationsFrom(job, sourceLocation).flatMap((generation) => {
      const { pattern, primaryKeys } = generation.definition;
      const isNamed = namesMissing(testedColumns(valueScreen(erasure, generation)), primaryKeys).length === 0;
      return pattern === "merge" && !isNamed ? [linkColumns(generation, primaryKeys)] : [];
    }),
  );
  const keyless = readers
    .map(({ generation }) => generation)
    .filter((one) => one.definition.pattern !== "merge" && lacksColumns(erasure, one));
  const wanted = [...declared, ...keyless.map((one) => identifying(erasure, one))].flat();
  if (wanted.length === 0) return [];
  return withTableWitness(search, wanted, async (reading, table) => {
    const linksBy = async (candidates: readonly string[][], isDeclared: boolean): Promise<KeyLink[]> => {
      const links: KeyLink[] = [];
      for (const columns of candidates.filter(({ length }) => length > 0))
        links.push(...(await linkBy({ ...search, job: reading }, { columns, isDeclared }, archived, table)));
      return links;
    };
    const links = await linksBy(declared, true);
    const canUse = ({ columns, definition }: Generation): boolean =>
      links.some((link) => link.isUnique && erasableColumns(columns, linkedNames(link, definition)));
    // A row of a file is found by its position.
    const left = keyless.filter(
      (one) =>
        !canUse(one) &&
        job.state
          .contents(one.id)
          .all()
          .some(({ file }) => file === null),
    );
    return [...links, ...(await linksBy(distinct(left.map((one) => identifying(erasure, one))), false))];
  });
}

/** The columns that stand in for the key of an entity that has none. The cursor moves when a row is blanked, so it isn't one. */
function identifying(erasure: Erasure, generation: Generation): string[] {
  const moving = [generation.definition.cursor ?? "", ...testedColumns(valueScreen(erasure, generation))];
  const own = ownColumns(generation.columns).filter(({ name, type }) => isErasable(type) && !hasName(moving, name));
  return linkColumns(
    generation,
    own.map(({ name }) => name),
  );
}

function distinct(lists: readonly string[][]): string[][] {
  return [...new Map(lists.map((names) => [JSON.stringify(names), names])).values()];
}

/** Does `work` with the rows that a source table has now, if some entity in the scope can read it and it has the erasure's columns. */
async function withTableWitness<Result>(
  { job, erasure, sourceLocation, readers, notes }: Search,
  columns: readonly string[],
  work: (job: Job, table?: Witness) => Promise<Result>,
): Promise<Result> {
  const { context } = job;
  const reader = readers.find(({ placement: { names } }) => {
    const { enabled, route } = configured(context.config, names)?.entity ?? {};
    if (!enabled || !route || route instanceof Error) return false;
    return route.source.holds === "tables" && route.definition.sourceLocation === sourceLocation;
  });
  if (!reader) return work(job);
  const { placement, generation } = reader;
  const screen = valueScreen(erasure, generation);
  const read = async (source: Job): Promise<Witness | undefined> => {
    if (!canJudge(screen, await tableColumns(source, generation.definition))) return undefined;
    const names = new Set([...linkedNames({ columns }, generation.definition), ...testedColumns(screen)]);
    const rows = await tableRows(source, generation, [...names]);
    return rows && { generation, screen, entries: [], rows };
  };
  // A source that is down mustn't keep the erasure from being recorded.
  const unread = (error: unknown): undefined => {
    context.signal.throwIfAborted();
    const label = labelOf(placement.names);
    const problem = `The source of ${label} couldn't be asked for the rows' keys, so a row that it blanks may be delivered again.`;
    notes.push(`${problem} ${textOf(failureOf(context, error, label))} Then repeat the erasure.`);
  };
  return withSource(context, placement.names, undefined, async (source) =>
    work(source ?? job, source && (await read(source).catch(unread))),
  );
}

/** One version of a key that has had the value. */
interface LinkedRow {
  readonly hash: string;
  readonly tested: string;
  readonly placeholders: string;
  readonly isMatch: boolean;
  readonly isArchived: boolean;
}

async function linkBy(
  { job, erasure, sourceLocation, notes }: Search,
  { columns, isDeclared }: Pick<KeyLink, "columns" | "isDeclared">,
  archived: readonly Witness[],
  table: Witness | undefined,
): Promise<KeyLink[]> {
  const from = hashedRows(erasure, [...archived, ...(table ? [table] : [])], { columns });
  if (!from) return [];
  const bench = await job.bench();
  const matched = `(SELECT DISTINCT hash FROM ${from} WHERE "isMatch")`;
  const count = await bench.count(matched);
  if (count > MOST_KEYS)
    notes.push(
      `The matching rows of ${sourceLocation} have over ${MOST_KEYS} keys, too many to keep, so a row that the source blanks may be delivered again.`,
    );
  if (count === 0 || count > MOST_KEYS) return [];
  const rows = await bench.query<LinkedRow>(
    `SELECT DISTINCT hash, array_to_string(tested, ',') AS tested, array_to_string(placeholders, ',') AS placeholders,
       "isMatch", "isArchived"
     FROM ${from} WHERE hash IN ${matched}`,
  );
  const inTable = table && hashedRows(erasure, [table], { columns });
  const isUnique =
    !!inTable && (await bench.count(`(SELECT 1 FROM ${inTable} GROUP BY hash HAVING count(*) > 1)`)) === 0;
  const [keys, contested, placeholders]: [string[], string[], string[]] = [[], [], []];
  let passedOn = 0;
  for (const [hash, versions] of groupBy(rows, (row) => row.hash)) {
    const others = versions.filter(({ isMatch }) => !isMatch);
    // Values that aren't a key identify a row only if no other has them.
    if (!isDeclared && !isUnique && others.some(({ isArchived, tested }) => isArchived || !hasBlank(tested))) continue;
    keys.push(hash);
    const filled = others.filter(({ tested }) => !hasBlank(tested));
    const current = isUnique ? filled.find(({ isArchived }) => !isArchived) : undefined;
    const erased = versions.flatMap(({ isMatch, tested }) => (isMatch ? tested.split(",") : []));
    // An erasure can't be taken back, so a value that doesn't read as a placeholder counts as another person's.
    const put = current?.placeholders.split(",").filter((one) => one !== "" && !erased.includes(one)) ?? [];
    if (put.length > 0 && filled.every(({ tested }) => tested === current?.tested)) {
      placeholders.push(...put.map((one) => hash + one));
    } else if (filled.length > 0) {
      contested.push(hash);
      if (current) passedOn++;
    }
  }
  if (passedOn > 0)
    notes.push(
      `${counted(passedOn, "row")} of ${sourceLocation} once had the value, but the source has another there now. If that is still the person's, erase by ${listed(columns)}.`,
    );
  if (keys.length === 0) return [];
  const files = await keysByFile(job, erasure, columns, archived);
  return [{ sourceLocation, columns, isDeclared, isUnique, keys, contested, placeholders, ...(files && { files }) }];
}

/** The keys of the matching rows in each source file. Undefined if the witnesses are a table's. */
async function keysByFile(
  job: Job,
  { key }: Erasure,
  columns: KeyLink["columns"],
  witnesses: readonly Witness[],
): Promise<KeyLink["files"]> {
  if (witnesses.every(({ entries }) => entries.every(({ file }) => file === null))) return undefined;
  const found: { file: string; keys: string[] }[] = [];
  for (const { generation, screen, entries, rows } of witnesses) {
    const own = erasableColumns(rows.columns, linkedNames({ columns }, generation.definition));
    if (!own) continue;
    const files = new Map(entries.map(({ id, file }) => [id, file]));
    const sql = `SELECT ${ENTRY} AS entry, string_agg(DISTINCT ${keyHash(key, own)}, ',') AS list
      FROM ${onlyErased(screen, rows).from} GROUP BY ALL`;
    for (const { entry, list } of await (await job.bench()).query<{ entry: bigint; list: string }>(sql))
      found.push({ file: files.get(Number(entry)) ?? UNKNOWN_FILE, keys: list.split(",") });
  }
  return found;
}

function hasBlank(tested: string): boolean {
  return tested.split(",").includes("");
}
