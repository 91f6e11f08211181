import { maskedBeyond } from "../../../domain/masks.js";
import { quoted } from "../../../domain/phrases.js";
import { definitionsBehind } from "../../../domain/pruning.js";
import { isWithdrawn } from "../../../domain/withdrawal.js";
import {
  type CommitTime,
  clashingColumn,
  type PublishedChanges,
  type PublishedCommit,
} from "../../../ports/published-table.js";
import { placementsOf } from "../../entity/placements.js";
import type { CatalogEntry } from "./catalog.js";
import { Denial } from "./denial.js";
import type { RecipientSession } from "./recipient-session.js";

/** One end of a range of commits, which includes it. A time is in milliseconds since 1970. */
export type FeedPoint = { readonly version: number } | { readonly time: number };

export interface ChangesRequest {
  readonly start: FeedPoint;
  /** Default: the latest version. */
  readonly end?: FeedPoint;
}

/** The commits that a request gets, and the version at which they start, even if there are none. */
export interface ChangeRange {
  readonly startingVersion: number;
  readonly commits: readonly PublishedCommit[];
}

export function isAtOrAfter(commit: CommitTime, start: FeedPoint): boolean {
  return "version" in start ? commit.version >= start.version : commit.committedAt >= start.time;
}

/**
 * The instant after which a recipient may have a table's commits: when it was added, when the table was opened to its
 * share, or when excluded data was last removed. Infinity while such a removal is due or under way.
 */
export function feedOpensAt({ context, recipient }: RecipientSession, { names, definition }: CatalogEntry): number {
  const { state, config } = context;
  const id = state.entities.find(names);
  if (state.erasures.isPendingAt(id, definition.shareLocation)) return Infinity;
  // A removal is first an intent, then a note and then `historyFrom`, so reading them in that order can't miss one.
  if (state.intents.of(id).some(({ change }) => change.erase)) return Infinity;
  if (state.entities.note(id, "eraseDue") !== undefined) return Infinity;
  const [{ live, stored } = {}] = placementsOf(state, config, names);
  if (!live) return Infinity;
  const used = definitionsBehind(live.definition, state.generations.evidence(live.id));
  if (used.some((one) => isWithdrawn(definition, one) || maskedBeyond(definition.mask, one.mask).length > 0))
    return Infinity;
  return Math.max(Date.parse(recipient.createdAt), stored?.historyFrom ?? 0);
}

/** The commits that a request asks for. It is refused unless every one of them came after `opensAt`, and is still there. */
export function changeRange(found: PublishedChanges, { start, end }: ChangesRequest, opensAt: number): ChangeRange {
  const { latest } = found;
  const { fields } = JSON.parse(latest.schemaString) as { fields: { name: string }[] };
  const clash = clashingColumn(fields.map(({ name }) => name));
  if (clash) {
    const problem = `The table has a column ${quoted(clash)}, and the change data feed needs that name.`;
    throw new Denial("invalid", `${problem} Ask the provider to rename it.`);
  }
  const closed = found.commits.findLastIndex(({ committedAt }) => committedAt <= opensAt);
  const [before, open] = [found.commits[closed] ?? found.before, found.commits.slice(closed + 1)];
  const first = open[0]?.version ?? latest.version + 1;
  // Once the log has lost the commit before, only the first that it has can show that none is missing.
  const isWhole = before
    ? !isAtOrAfter(before, start)
    : first === 0 || ("version" in start ? start.version >= first : start.time >= (open[0]?.committedAt ?? Infinity));
  if (!isWhole) throw notAvailable(first, open[0], latest.version);

  const beyond = (name: string, version: number): Denial =>
    new Denial("invalid", `${name} is ${version}, but the table's latest version is ${latest.version}.`);
  if ("version" in start && start.version > latest.version + 1) throw beyond("startingVersion", start.version);
  if (end && "version" in end && end.version > latest.version) throw beyond("endingVersion", end.version);
  const isUpToEnd = ({ version, committedAt }: CommitTime): boolean =>
    !end || ("version" in end ? version <= end.version : committedAt <= end.time);
  const last = open.findLast(isUpToEnd)?.version ?? -1;
  return { startingVersion: first, commits: open.filter(({ version }) => version <= last) };
}

function notAvailable(first: number, commit: CommitTime | undefined, latest: number): Denial {
  const when = commit ? `committed at ${new Date(commit.committedAt).toISOString()}` : "which is the next to come";
  const problem = `The changes from that far back aren't available. The first version available is ${first}, ${when}.`;
  const step = `Read the whole table at version ${latest}, and then its changes from version ${latest + 1}.`;
  return new Denial("invalid", `${problem} ${step}`);
}
