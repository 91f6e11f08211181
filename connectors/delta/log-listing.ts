import type { SourceFile } from "../../src/domain/source-file.js";
import { parseLogKey } from "./layout.js";

const CHECKPOINT = /^checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet$/;

/** What a log holds at one moment. */
export interface LogListing {
  /** -1 when there is no table. */
  readonly latest: number;
  readonly commits: ReadonlyMap<number, SourceFile>;
  /** The names of each complete checkpoint's parts. */
  readonly checkpoints: ReadonlyMap<number, readonly string[]>;
}

/** `files` are named relative to the table's folder. Those outside the log are ignored. */
export function logListing(files: readonly SourceFile[]): LogListing {
  const commits = new Map<number, SourceFile>();
  const checkpoints = new Map<number, readonly string[]>();
  const parts = new Map<string, string[]>();
  let latest = -1;
  for (const file of files) {
    const { version = -1, suffix = "" } = parseLogKey(file.key) ?? {};
    if (suffix === "json") {
      commits.set(version, file);
      latest = Math.max(latest, version);
    }
    const [isCheckpoint, count = "1"] = CHECKPOINT.exec(suffix) ?? [];
    if (!isCheckpoint) continue;
    const found = [...(parts.get(`${version} ${count}`) ?? []), file.key];
    parts.set(`${version} ${count}`, found);
    if (found.length !== Number(count)) continue;
    checkpoints.set(version, found);
    latest = Math.max(latest, version);
  }
  return { latest, commits, checkpoints };
}

/** The version of the newest checkpoint that isn't beyond `version`, or -1. */
export function checkpointUpTo({ checkpoints }: LogListing, version: number): number {
  return [...checkpoints.keys()].reduce((best, one) => (one <= version ? Math.max(best, one) : best), -1);
}

/** Whether every commit after `version` is there. */
export function isWholeAfter({ latest, commits }: LogListing, version: number): boolean {
  for (let next = version + 1; next <= latest; next++) if (!commits.has(next)) return false;
  return true;
}
