import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fstatSync,
  fsyncSync,
  lstatSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../domain/duration.js";
import { explain, FreshetError, systemCode } from "../../domain/errors.js";

/** A temporary file this old was left by a process that died. */
const ABANDONED_AFTER = 10 * SECOND;
const PAUSE = 25;
const REFUSALS: Readonly<Record<string, string>> = {
  EACCES: "it or its folder is read-only for this user",
  EROFS: "it is on a read-only file system",
  EPERM: "this user may not replace it with a file of the same owner",
  EBUSY: "it is mounted by itself, and only a file in a mounted folder can be replaced",
};

/**
 * Replaces a file, or the one that it links to, by what `change` makes of its bytes: in one step, and with the same
 * mode and owner. If someone else writes the file meanwhile, `change` is asked again. Undefined leaves it alone.
 */
export async function rewrite(file: string, change: (bytes: Buffer) => Buffer | undefined): Promise<void> {
  try {
    for (;;) {
      const path = realpathSync(file);
      const before = readFileSync(path);
      const after = change(before);
      if (after === undefined || replace(path, before, after)) return;
      await sleep(PAUSE);
    }
  } catch (error) {
    const refusal = REFUSALS[systemCode(error) ?? ""];
    if (error instanceof FreshetError || refusal === undefined) throw explain(error, `Saving ${file}`);
    throw refused(file, refusal);
  }
}

/** The temporary file has a fixed name, which makes it the lock between processes too. */
function replace(path: string, before: Buffer, after: Buffer): boolean {
  const { mode, uid, gid } = statSync(path);
  // A rename would replace a read-only file, and root may write to any.
  if ((mode & 0o222) === 0) throw refused(basename(path), "it is read-only");
  accessSync(path, constants.W_OK);

  const temporary = join(dirname(path), `.${basename(path)}.saving`);
  const handle = claim(temporary);
  if (handle === undefined) return false;
  const own = fstatSync(handle);
  const isHeld = (): boolean => lstatSync(temporary, { throwIfNoEntry: false })?.ino === own.ino;
  try {
    writeFileSync(handle, after);
    if (own.uid !== uid || own.gid !== gid) fchownSync(handle, uid, gid);
    fchmodSync(handle, mode & 0o7777);
    fsyncSync(handle);
    if (!readFileSync(path).equals(before) || !isHeld()) return false;
    renameSync(temporary, path);
  } finally {
    if (isHeld()) rmSync(temporary);
    closeSync(handle);
  }
  syncFolder(dirname(path));
  return true;
}

function claim(temporary: string): number | undefined {
  try {
    return openSync(temporary, "wx", 0o600);
  } catch (error) {
    if (systemCode(error) !== "EEXIST") throw error;
    const written = lstatSync(temporary, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - written) > ABANDONED_AFTER) rmSync(temporary, { force: true });
    return undefined;
  }
}

function syncFolder(folder: string): void {
  try {
    const handle = openSync(folder, "r");
    try {
      fsyncSync(handle);
    } finally {
      closeSync(handle);
    }
  } catch {
    // The file has been replaced, and not every system can sync a folder.
  }
}

function refused(file: string, cause: string): FreshetError {
  return new FreshetError(
    "accessDenied",
    `${file} can't be saved: ${cause}. Nothing was changed.`,
    "Let Freshet write to it, or edit the file where it is kept.",
  );
}
