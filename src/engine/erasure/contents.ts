import type { PlaceProgress } from "../../../state/erasures.js";
import { advice, reworded, shell } from "../../domain/advice.js";
import type { Entry } from "../../domain/contents.js";
import { hasName } from "../../domain/entitlement.js";
import type { Erasure } from "../../domain/erasure.js";
import type { ColumnValue, Generation, Position } from "../../domain/generation.js";
import { ROW_HASH } from "../../domain/hashing.js";
import type { Advice } from "../../domain/next-step.js";
import { counted, listed } from "../../domain/phrases.js";
import { columnNamed } from "../../domain/schema.js";
import { byValueAlone, erasedNames, type Screen, screenOf } from "../../domain/screen.js";
import { shellWord } from "../../domain/step-wording.js";
import { ADMITTED } from "../../workbench/rows/archived-rows.js";
import { isErasable, withoutErased } from "../../workbench/rows/erased-rows.js";
import { extreme } from "../../workbench/rows/measures.js";
import { valueRow, where } from "../../workbench/rows/rows.js";
import { shown } from "../../workbench/rows/winners.js";
import { compared } from "../../workbench/sql/conditions.js";
import type { StoredChunk } from "../archive/archive.js";
import { entryRows, rowsByEntry, winnersAmong } from "../archive/entry-rows.js";
import { matchingRows, screenedCopies } from "../archive/screening.js";
import { erasuresOf } from "../context/erasure-scope.js";
import type { Job } from "../entity/job.js";
import { matchInSource, type SourceMatches } from "./source-matches.js";

/** What an erasure makes of an entity's generations at one place. */
export interface Cleaning {
  readonly progress: PlaceProgress;
  /** Records the new contents in the state. Call it in a transaction. */
  record(): void;
}

/** One generation, with its entries before an erasure and after. */
interface CleanedGeneration {
  readonly generation: Generation;
  /** The entries that get another chunk. */
  readonly changed: readonly Entry[];
  /** How many rows each of those has lost that its terms admit, by the entry's id. */
  readonly lost: ReadonlyMap<number, number>;
  /** How many rows the table loses. */
  readonly rows: number;
  readonly position: Position;
}

/** Gives every entry that has matching rows, in any generation and of any status, a screened copy of its chunk. */
export async function cleanContents(job: Job, erasure: Erasure): Promise<Cleaning> {
  const { state, archive } = job;
  const generations = state.generations.of(job.id).filter(({ place }) => place === job.place);
  const contents = new Map(generations.map((generation) => [generation, state.contents(generation.id).all()]));
  const pinned = state.chunks.pinned(job.id).map((chunk) => ({ chunk }));
  const chunks = archive.chunksOf([...[...contents.values()].flat(), ...pinned]);
  const missing = chunks.size > 0 ? await archive.files.missing() : new Set<string>();
  const present = (some: readonly Pick<Entry, "chunk">[]): StoredChunk[] =>
    [...new Set(some.map(({ chunk }) => chunk))]
      .flatMap((id) => chunks.get(id) ?? [])
      .filter(({ segment }) => !missing.has(segment));
  const isWhole = (entries: readonly Entry[]): boolean =>
    entries.every(({ chunk }) => !missing.has(chunks.get(chunk)?.segment ?? ""));
  const screenFor = (
    { definition, columns }: Pick<Generation, "definition" | "columns">,
    erasures: readonly Erasure[] = [erasure],
  ): Screen =>
    screenOf(erasures, {
      entity: job.id,
      definitions: [definition],
      columns,
      partition: job.route.reading.partition?.column,
    });

  const standing = [erasure, ...erasuresOf(job.context, job.names)];
  const {
    positions,
    unmatched,
    hasColumns,
    hasNoMatch: isUnlinked,
  } = await matchInSource(
    job,
    [...contents].map(([generation, entries]) => ({
      erasure,
      generation,
      entries: entries.filter((entry) => isWhole([entry])),
      screen: screenFor(generation),
      standing: screenFor(generation, standing),
    })),
  );
  const matches = new Map<number, number>();
  // Generations with one screen share a copy, since a rollback knows a revision's entries by their chunks too.
  const judged = new Map<string, Map<number, number>>();
  const cleaned: CleanedGeneration[] = [];
  for (const [generation, entries] of contents) {
    const screen = screenFor(generation);
    const successors = judged.get(screen.tag) ?? new Map<number, number>();
    judged.set(screen.tag, successors);
    const fresh = present(entries).filter(({ id }) => !successors.has(id));
    const found = await matchingRows(job, screen, fresh, entries);
    for (const { id } of fresh) if (positions.has(id)) found.set(id, Number(positions.get(id)?.size));
    const copies = await screenedCopies(
      job,
      screen,
      fresh.filter(({ id }) => found.has(id)),
      entries,
      positions,
    );
    for (const { id } of fresh) successors.set(id, copies.get(id) ?? id);
    for (const [id, rows] of found) matches.set(id, rows);
    const after = entries.map((entry) => ({ ...entry, chunk: successors.get(entry.chunk) ?? entry.chunk }));
    cleaned.push(await compareContents(job, generation, screen, { before: entries, after, isWhole: isWhole(entries) }));
  }
  const live = cleaned.find(({ generation }) => generation.status === "live");
  const liveEntries = (live && contents.get(live.generation)) ?? [];
  const liveScreen = screenFor(live?.generation ?? { definition: job.route.definition, columns: [] });
  const stalePins = await matchingRows(job, liveScreen, present(pinned));
  for (const [id, rows] of stalePins) matches.set(id, rows);

  const layouts = [
    ...generations.map(({ columns }) => columns),
    ...new Set([...chunks.values()].map(({ stored }) => stored)),
  ];
  const isHeld = (name: string): boolean => layouts.some((columns) => hasErasable(columns, name));
  const { definition: naming } = live?.generation ?? job.route;
  const lacking = erasure.conditions.flatMap((one) =>
    [one.column, ...erasedNames(one, job.id, naming)].some(isHeld) ? [] : one.column,
  );
  const lacks = !hasColumns && lacking.length > 0 && layouts.some(({ length }) => length > 0);
  const isHashes = (id: number): boolean => columnNamed(chunks.get(id)?.stored ?? [], ROW_HASH.name) !== undefined;
  const archivedRows = [...matches].reduce((sum, [id, rows]) => sum + (isHashes(id) ? 0 : rows), 0);
  const hasNoMatch = isUnlinked && archivedRows === 0;
  const notes = [
    ...(hasNoMatch ? [noMatchNote(job, erasure)] : []),
    ...unmatchedNotes(erasure, unmatched),
    ...(archivedRows > 0 ? tombstoneNotes(liveScreen) : []),
  ];
  const republishes = [...(live?.lost.values() ?? [])].some((rows) => rows > 0) || !isWhole(liveEntries);
  return {
    progress: {
      status: lacks ? "lacksColumn" : "pending",
      rows: live?.rows ?? 0,
      archivedRows,
      notes,
      republishes,
      ...(unmatched.inShare > 0 && { hasUnmatched: true }),
      ...(hasNoMatch && { hasNoMatch }),
      replaced: [...matches.keys()],
    },
    record(): void {
      for (const one of cleaned) recordCleaned(job, one);
      state.chunks.unpinOnly(job.id, [...stalePins.keys()]);
    },
  };
}

function hasErasable(columns: Generation["columns"], name: string): boolean {
  const column = columnNamed(columns, name);
  return column !== undefined && isErasable(column.type);
}

async function compareContents(
  job: Job,
  generation: Generation,
  screen: Screen,
  { before, after, isWhole }: Readonly<Record<"before" | "after", readonly Entry[]>> & { readonly isWhole: boolean },
): Promise<CleanedGeneration> {
  const { definition, columns, status } = generation;
  const isChanged = (_entry: Entry, at: number): boolean => before[at]?.chunk !== after[at]?.chunk;
  const changed = after.filter(isChanged);
  if (changed.length === 0) return { generation, changed, lost: new Map(), rows: 0, position: generation.position };
  const bench = await job.bench();
  const admitted = async (entries: readonly Entry[]): Promise<Map<number, number>> => {
    const own = entries.filter(isChanged).filter((entry) => entry.status !== "hashes");
    return rowsByEntry(bench, where(await entryRows(job, own, columns), ADMITTED));
  };
  const [had, has] = [await admitted(before), await admitted(after)];
  const lost = new Map([...had].map(([id, rows]) => [id, rows - (has.get(id) ?? 0)]));
  const liveOf = (entries: readonly Entry[]): Entry[] => entries.filter((entry) => entry.status === "live");
  const countShown = async (entries: readonly Entry[]): Promise<number> =>
    bench.count(shown(await winnersAmong(job, liveOf(entries), { definition, columns }), definition).from);
  const isCounted = isWhole && ["live", "previous"].includes(status) && [...lost.values()].some((rows) => rows > 0);
  const rows = isCounted ? (await countShown(before)) - (await countShown(after)) : 0;
  return {
    generation,
    changed,
    lost,
    rows,
    position: await cleanedPosition(job, generation, screen, isWhole ? liveOf(after) : []),
  };
}

/** A position in which each erased value has given way to the highest below it that the entries have. */
async function cleanedPosition(
  job: Job,
  generation: Generation,
  screen: Screen,
  entries: readonly Entry[],
): Promise<Position> {
  const { position, columns } = generation;
  const bench = await job.bench();
  const cleaned = async (given: ColumnValue | undefined): Promise<ColumnValue | undefined> => {
    const column = given && columnNamed(columns, given.column);
    if (!column || (await bench.count(withoutErased(screen, valueRow(column, given.value)).from)) > 0) return given;
    const lower = where(await entryRows(job, entries, columns), compared({ column, value: given.value }, "<"));
    const value = await extreme(bench, withoutErased(screen, lower), "max", column);
    return value === undefined ? undefined : { ...given, value };
  };
  return {
    ...position,
    cursor: await cleaned(position.cursor),
    outdatedUpTo: await cleaned(position.outdatedUpTo),
    keptUpTo: await cleaned(position.keptUpTo),
    missing: position.missing && { ...position.missing, upTo: await cleaned(position.missing.upTo) },
  };
}

/** The live generation keeps its count of rows until its table has been written afresh. */
function recordCleaned({ state }: Job, { generation, changed, lost, rows, position }: CleanedGeneration): void {
  if (changed.length === 0) return;
  const { id, status } = generation;
  state.contents(id).put(changed);
  state.generations.update(id, { position, ...(status === "previous" && { rows: generation.rows - rows }) });
  const ledger = state.ledger(id);
  for (const entry of changed) {
    const record = entry.status === "live" && entry.file !== null ? ledger.get(entry.file) : undefined;
    if (record) ledger.put([{ ...record, rows: Math.max(0, record.rows - (lost.get(entry.id) ?? 0)) }]);
  }
}

function noMatchNote(job: Job, { conditions }: Erasure): Advice {
  const { primaryKeys } = job.route.definition;
  const columns = listed(conditions.map(({ column }) => column));
  const keys = primaryKeys.length > 0 ? primaryKeys : ["COLUMN"];
  const byKey = shell(
    `erase ${shellWord(job.names.transfer)} --entity ${shellWord(job.names.entity)} ${keys.map((name) => `--where ${shellWord(name)}=VALUE`).join(" ")} --yes`,
  );
  const problem = `No row matched. The archive lacks ${columns} here, so a row that the source has already blanked or deleted can only be found by its key.`;
  const again = reworded(
    advice`run ${byKey}`,
    `erase it by ${primaryKeys.length > 0 ? listed(primaryKeys) : "another column"}`,
  );
  return advice`${problem} If there was one, ${again}.`;
}

function unmatchedNotes({ conditions }: Erasure, { inShare, inArchive }: SourceMatches["unmatched"]): string[] {
  const rows =
    inShare > 0
      ? `${counted(inShare, "row")} of the share`
      : `${counted(inArchive, "archived row")} that the share doesn't show`;
  const columns = listed(conditions.map(({ column }) => column));
  const problem = `${rows} couldn't be matched: the archive lacks ${columns} there, and the source doesn't give them as they were read.`;
  return inArchive > 0 ? [`${problem} Erase by a column that the entity delivers too, such as its key.`] : [];
}

function tombstoneNotes(screen: Screen): string[] {
  const kept = byValueAlone(screen).rules.flatMap(({ tests, keeps }) =>
    tests.flatMap(({ column }) => (hasName(keeps ?? [], column) ? column : [])),
  );
  const note = `The archive keeps ${listed(kept)} in the rows' tombstones, which keep older versions of their keys out.`;
  return kept.length > 0 ? [`${note} To remove that too, erase by the key alone.`] : [];
}
