import { type BigIntStats, type PathLike, statSync } from "node:fs";
import { FreshetError, systemCode } from "../../src/domain/errors.js";
import type { SourceFile } from "../../src/domain/source-file.js";

const ABSENT: ReadonlySet<string | undefined> = new Set(["ENOENT", "ENOTDIR", "ELOOP"]);

/** Whether an error says that a path leads nowhere, as opposed to somewhere that can't be read. */
export function isAbsence(error: unknown): boolean {
  return ABSENT.has(systemCode(error));
}

export function unlessAbsent<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (isAbsence(error)) return undefined;
    throw error;
  }
}

/** Follows symbolic links. */
export function statusOf(path: PathLike): BigIntStats | undefined {
  return unlessAbsent(() => statSync(path, { bigint: true, throwIfNoEntry: false }));
}

/**
 * A file's version: its mtime, and its ctime, which catches a rewrite that restores the mtime. The inode is left out,
 * since a remount can change it.
 */
export function versionOf(status: BigIntStats): string {
  return `${status.mtimeNs}-${status.ctimeNs}`;
}

export function toSourceFile(key: string, status: BigIntStats): SourceFile {
  return {
    key,
    size: Number(status.size),
    version: versionOf(status),
    modified: Number(status.mtimeNs / 1000n) / 1000,
    arrived: Number(status.ctimeNs / 1000n) / 1000,
  };
}

/** Fails with `fileChanged` unless `status` is a file's, and of `version` where one is given. */
export function requireVersion(
  path: string,
  status: BigIntStats | undefined,
  version: string | undefined,
): BigIntStats {
  if (!status?.isFile()) throw fileChanged(path, "has gone");
  if (version !== undefined && versionOf(status) !== version) throw fileChanged(path, "has changed");
  return status;
}

export function fileChanged(path: string, how: "has gone" | "has changed"): FreshetError {
  return new FreshetError("fileChanged", `${path} ${how} since it was listed.`, "Run again to pick up the change.");
}
