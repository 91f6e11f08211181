import pMap from "p-map";
import type { ChangedFile, CommitTime, PublishedChanges, PublishedCommit } from "../../src/ports/published-table.js";
import { isMaintenance, type LogAction } from "./actions.js";
import type { LiveTable } from "./live-table.js";
import { fileId, publishedVersion } from "./published.js";
import { nameOf } from "./snapshot.js";

/** See `SharingCapability.changes`. It reads few commits beyond those that are wanted. */
export function publishedChanges(
  table: LiveTable,
  isWanted: (commit: CommitTime) => boolean,
): Promise<PublishedChanges | undefined> {
  const { log, folder } = table;
  return log.listed(async (listing) => {
    const head = await log.head(listing);
    const latest = head.mark === undefined ? undefined : publishedVersion(await table.at(listing, head));
    if (!latest) return undefined;
    const sizes = new Map((await folder.list()).map(({ key, size }) => [key, size]));
    const commits: PublishedCommit[] = [];
    const { concurrency } = folder.session;
    for (let newest = listing.latest; listing.commits.has(newest); newest -= concurrency) {
      const versions = Array.from({ length: concurrency }, (_, at) => newest - at);
      const read = await pMap(versions, async (one) => (listing.commits.has(one) ? log.read(one) : undefined));
      for (const [at, actions] of read.entries()) {
        if (!actions) return { latest, commits: commits.reverse() };
        const version = newest - at;
        const { timestamp } = actions.find(({ commitInfo }) => commitInfo)?.commitInfo ?? {};
        const committedAt = Math.floor(
          typeof timestamp === "number" ? timestamp : (listing.commits.get(version)?.modified ?? 0),
        );
        const files = isWanted({ version, committedAt }) ? changedFiles(latest.id, actions, sizes) : undefined;
        if (!files) return { latest, commits: commits.reverse(), before: { version, committedAt } };
        const schemaString = actions.find(({ metaData }) => metaData)?.metaData?.schemaString;
        commits.push({ version, committedAt, schemaString, files });
      }
    }
    return { latest, commits: commits.reverse() };
  });
}

/** The files that hold a commit's changes. Undefined if it isn't in the feed, or `sizes` lacks one of them. */
function changedFiles(
  tableId: string,
  actions: readonly LogAction[],
  sizes: ReadonlyMap<string, number>,
): ChangedFile[] | undefined {
  if (actions.every(isMaintenance)) return [];
  const feed = actions.find(({ commitInfo }) => commitInfo?.freshet)?.commitInfo?.changeFeed;
  if (!feed) return undefined;
  const named = feed.files?.map(({ path }) => ({ kind: "cdf" as const, path })) ?? [
    ...actions.flatMap(({ remove }) => (remove?.dataChange ? { kind: "remove" as const, path: remove.path } : [])),
    ...actions.flatMap(({ add }) => (add?.dataChange ? { kind: "add" as const, path: add.path } : [])),
  ];
  const files = named.flatMap(({ kind, path }) => {
    const key = nameOf(path) ?? "";
    const size = sizes.get(key);
    return size === undefined ? [] : { kind, id: fileId(tableId, key), key, size };
  });
  return files.length === named.length ? files : undefined;
}
