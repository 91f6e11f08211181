import pMap from "p-map";
import { type ErrorCode, type ErrorData, explain, type FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import type { SourceFile } from "../../domain/source-file.js";
import type { ObjectStore } from "../../ports/object-store.js";
import type { EntityConnections } from "../connections/entity-connections.js";
import { copyFile, generationFolder, type Origin } from "../connections/store-files.js";
import { hasCode } from "../context/failure.js";
import type { Deadline } from "./deadline.js";

/** The first try, and one more after each of two concurrent writes. */
const MOST_TRIES = 3;

/** Errors that would fail every other file too, and so end the unit. */
export const ENDS_UNIT: readonly ErrorCode[] = ["unreachable", "diskFull", "interrupted"];

/** Some files to copy from the source, byte for byte. */
export interface CopyUnit {
  readonly kind: "copy";
  readonly files: readonly SourceFile[];
  /** The generation in the private place that the files go to. Without one they go to the target. */
  readonly generation?: string;
  /** None of the files should exist in the share yet, so a worker needn't check before it writes. */
  readonly areNew: boolean;
}

export interface CopyResult {
  /** The files that weren't copied. */
  readonly failures: readonly { readonly key: string; readonly error: ErrorData }[];
  /** Set on a retry: an earlier attempt may have copied a file that is listed as failed. */
  readonly isRepeat?: boolean;
}

/** Copies a unit's files. One file's failure doesn't stop the others, unless its code is in `ENDS_UNIT`. */
export async function copyUnit(
  connections: EntityConnections,
  { files, generation, areNew }: CopyUnit,
  deadline?: Deadline,
): Promise<CopyResult> {
  const { location, target } = connections.route;
  const [store, share] = [await connections.sourceFiles(), await connections.fileShare()];
  const [to, folder] =
    generation === undefined ? [share.store, target] : [share.private, generationFolder(target, generation)];
  const failures: { key: string; error: ErrorData }[] = [];
  let halt: FreshetError | undefined;

  async function copy(file: SourceFile): Promise<void> {
    const origin = { store, file: { ...file, key: location + file.key } };
    try {
      if (halt) throw halt;
      await (deadline
        ? copyFenced(origin, to, folder + file.key, deadline, areNew)
        : copyFile(origin, to, folder + file.key));
    } catch (thrown) {
      const error = explain(thrown, `Copying ${quoted(file.key)}`);
      if (ENDS_UNIT.includes(error.code)) halt ??= error;
      const { code, problem, nextStep, alertText } = error;
      failures.push({ key: file.key, error: { code, problem, nextStep, alertText } });
    }
  }

  const { concurrency } = connections.openOptions;
  // In this process each file is a unit, which isn't worth a queue.
  await (files.length <= concurrency ? Promise.all(files.map(copy)) : pMap(files, copy, { concurrency }));
  return { failures };
}

/**
 * Copies with a conditional write. It replaces only a version seen before the deadline, and so never a later run's
 * file.
 */
async function copyFenced(
  origin: Origin,
  to: ObjectStore,
  key: string,
  { check }: Deadline,
  isNew: boolean,
): Promise<void> {
  const versionNow = async (): Promise<string | null> => (await to.stat(key))?.version ?? null;
  let replaces = isNew ? null : await versionNow();
  for (let tries = 1; ; tries++) {
    try {
      check();
      return await copyFile(origin, to, key, { replaces, check });
    } catch (error) {
      const seen: string | null = replaces;
      if (hasCode(error, "fileChanged") && tries < MOST_TRIES) replaces = await versionNow();
      if (replaces === seen) throw error;
    }
  }
}
