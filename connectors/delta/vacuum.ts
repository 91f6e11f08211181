import { createHash } from "node:crypto";
import { DAY } from "../../src/domain/duration.js";
import type { SourceFile } from "../../src/domain/source-file.js";
import { CHANGE_DATA, isTemporary, LAST_CHECKPOINT, LOG, parseLogKey, stagedVersionOf, TIDIED } from "./layout.js";
import { removeTombstones } from "./legacy-tombstones.js";
import type { LiveTable, TableVersion } from "./live-table.js";
import { checkpointUpTo, isWholeAfter, logListing } from "./log-listing.js";
import { nameOf } from "./snapshot.js";

/** What the last clean-up left, so that the next can tell from a listing that it has nothing to do. */
interface VacuumRecord {
  readonly digest: string;
  /** The least `replacedBefore` that would remove more. */
  readonly due: number | null;
  /** The version up to which each change file is known to be its commit's, and not a killed one's. */
  readonly checked?: number;
}

/**
 * Removes the files that killed commits staged, and the files and log entries of versions that were replaced by
 * `replacedBefore`.
 */
export async function vacuum(table: LiveTable, replacedBefore: number): Promise<void> {
  const { folder, hidden, log } = table;
  const files = await folder.list();
  const listing = logListing(files);
  if (listing.latest < 0) {
    // Without a log, a writer may still be working on the first commit, so only age shows that a file is abandoned.
    const isAbandoned = ({ key, modified }: SourceFile): boolean =>
      stagedVersionOf(key) !== undefined && modified < Date.now() - DAY;
    return folder.remove(namesOf(files.filter(isAbandoned)));
  }
  const note = parseRecord(await hidden.text(TIDIED));
  if (note?.digest === digestOf(namesOf(files)) && replacedBefore < (note.due ?? Infinity)) return;

  const head = await log.head(listing);
  if (head.mark === undefined) return;
  let version = await table.at(listing, head);
  // The writer of staged files may still be alive. Once a commit here takes their version, it can never commit them.
  const hasStaged = files.some(({ key }) => stagedVersionOf(key) === listing.latest + 1);
  // After another writer's OPTIMIZE or VACUUM, a new commit repeats the stamp, so that the log before it can be
  // removed.
  if (hasStaged || head.stamped !== listing.latest) {
    await table.commit(version, "fence", head.mark, async () => version.rows);
    version = await table.latest();
  }
  const inFeed = await keptChangeFiles(table, version, files, replacedBefore, note?.checked);
  await folder.remove(unneeded(version, files, replacedBefore).filter((name) => !inFeed.has(name)));

  // A table without new commits would never reach the checkpoint after which the statistics of removed rows can go.
  const isQuiet = oldestKept(version, replacedBefore) === version.listing.latest;
  version = await table.maintain(version, isQuiet && Boolean(version.snapshot?.removed.size));
  const left = await folder.list();
  const start = checkpointUpTo(version.listing, Math.min(oldestKept(version, replacedBefore), version.stamped ?? -1));
  const expired = new Set(namesOf(left).filter((name) => (parseLogKey(name)?.version ?? start) < start));
  await folder.remove([...expired].sort());
  await folder.store.sweep?.(folder.prefix);
  await hidden.store.sweep?.(hidden.prefix);

  const kept = left.filter(({ key }) => !expired.has(key));
  const next: VacuumRecord = {
    digest: digestOf(namesOf(kept)),
    due: nextDue(version, kept, replacedBefore),
    checked: listing.latest,
  };
  await hidden.writeText(TIDIED, JSON.stringify(next));
}

/**
 * Removes a table whose mark is `base`. The last commit is removed last, so a removal that is cut off can be repeated.
 */
export async function removeTable(table: LiveTable, base: string): Promise<void> {
  const { folder, hidden, log } = table;
  const found = await table.inspect();
  if (found && found.mark !== base) {
    // Without a log, the table is already removed, and only other people's files remain.
    if (logListing(await folder.list(LOG)).latest >= 0) throw table.moved();
  }
  const named = await log.listed(async (listing): Promise<ReadonlySet<string | undefined>> => {
    if (listing.latest < 0 || !isWholeAfter(listing, checkpointUpTo(listing, listing.latest))) return new Set();
    const version = await table.at(listing);
    if (version.mark !== base) throw table.moved();
    const { rows, snapshot } = version;
    await table.commit(version, "remove", base, async () => ({ ...rows, files: [] }));
    return new Set([...(snapshot?.files.keys() ?? []), ...(snapshot?.removed.keys() ?? [])].map(nameOf));
  });
  await removeTombstones(table);
  await hidden.remove([TIDIED]);
  const files = await folder.list();
  const names = namesOf(files);
  await folder.remove(
    names.filter((name) => named.has(name) || stagedVersionOf(name) !== undefined || isTemporary(name)),
  );
  await folder.store.sweep?.(folder.prefix);
  const { latest, commits } = logListing(files);
  if (latest < 0) return;
  const last = commits.get(latest)?.key;
  await folder.remove([LAST_CHECKPOINT]);
  await folder.remove(names.filter((name) => name.startsWith(LOG) && name !== last).sort());
  await folder.remove(last === undefined ? [] : [last]);
}

/**
 * The files that no kept version needs. One that neither the log nor its name shows to be the table's is someone
 * else's, and stays.
 */
function unneeded(
  { snapshot, rows, listing }: TableVersion,
  files: readonly SourceFile[],
  replacedBefore: number,
): string[] {
  const live = new Set(rows.files.map(({ path }) => path));
  const removedAt = new Map(
    [...(snapshot?.removed.values() ?? [])].map((one) => [nameOf(one.path), one.deletionTimestamp ?? 0]),
  );
  return namesOf(files).filter((name) => {
    if (live.has(name)) return false;
    const time = removedAt.get(name);
    return time === undefined ? isTemporary(name) || isPast(name, listing.latest) : time <= replacedBefore;
  });
}

/** The change files of the commits that came after `replacedBefore`. They go when the files that those replaced do. */
async function keptChangeFiles(
  { log }: LiveTable,
  { listing }: TableVersion,
  files: readonly SourceFile[],
  replacedBefore: number,
  checked = -1,
): Promise<Set<string>> {
  const isRecent = (name: string): boolean =>
    Math.floor(listing.commits.get(stagedVersionOf(name) ?? -1)?.modified ?? -Infinity) > replacedBefore;
  const recent = namesOf(files).filter((name) => name.startsWith(CHANGE_DATA) && isRecent(name));
  const unchecked = new Set(recent.map((name) => stagedVersionOf(name) ?? -1).filter((one) => one > checked));
  const kept = new Set(recent.filter((name) => !unchecked.has(stagedVersionOf(name) ?? -1)));
  for (const version of unchecked) {
    const named = (await log.read(version)).flatMap(({ commitInfo }) => commitInfo?.changeFeed?.files ?? []);
    for (const { path } of named) kept.add(path);
  }
  return kept;
}

function isPast(name: string, latest: number): boolean {
  return (stagedVersionOf(name) ?? Infinity) <= latest;
}

/** The version that was the latest at an instant, or -1. */
function oldestKept({ listing }: TableVersion, instant: number): number {
  const earlier = [...listing.commits].filter(([, { modified }]) => Math.floor(modified) <= instant);
  return earlier.reduce((newest, [version]) => Math.max(newest, version), -1);
}

function nextDue({ snapshot }: TableVersion, files: readonly SourceFile[], after: number): number | null {
  const times = [
    ...[...(snapshot?.removed.values() ?? [])].map(({ deletionTimestamp }) => deletionTimestamp ?? 0),
    ...[...logListing(files).commits.values()].map(({ modified }) => Math.floor(modified)),
  ];
  return times
    .filter((time) => time > after)
    .reduce<number | null>((least, time) => Math.min(least ?? time, time), null);
}

function parseRecord(text: string | undefined): VacuumRecord | undefined {
  try {
    return JSON.parse(text ?? "") as VacuumRecord;
  } catch {
    return undefined;
  }
}

function namesOf(files: readonly SourceFile[]): string[] {
  return files.map(({ key }) => key);
}

function digestOf(names: readonly string[]): string {
  return createHash("sha256").update(JSON.stringify(names.toSorted())).digest("hex");
}
