// Outside Delta tables, Databricks writes parts straight into their folder, each with its transaction's id in its name.
// `_started_ID` comes before them, and `_committed_ID` then lists the files that were added and removed in that folder.
// A vacuum later deletes the files that aren't data, and after them the markers.

const MARKER = /(?:^|\/)_(started|committed)_([a-z0-9]+)$/;
const PART = /-tid-([a-z0-9]+)-[^/]*$/;

export const MARKER_PREFIXES = { started: "_started_", committed: "_committed_" } as const;

export interface CommitMarker {
  readonly kind: keyof typeof MARKER_PREFIXES;
  readonly id: string;
}

/** The names of files in the marker's folder. */
export interface Commit {
  readonly added: readonly string[];
  readonly removed: readonly string[];
}

export function commitMarkerOf(key: string): CommitMarker | undefined {
  const [, kind, id] = MARKER.exec(key) ?? [];
  return id === undefined ? undefined : { kind: kind === "started" ? "started" : "committed", id };
}

/** The id of the transaction that wrote a part. */
export function transactionOf(key: string): string | undefined {
  return PART.exec(key)?.[1];
}

/** Undefined if the text is no commit. */
export function parseCommit(text: string): Commit | undefined {
  try {
    const { added, removed = [] } = JSON.parse(text) as Partial<Record<keyof Commit, unknown>>;
    return areNames(added) && areNames(removed) ? { added, removed } : undefined;
  } catch {
    return undefined;
  }
}

function areNames(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((name) => typeof name === "string");
}
