import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isAlive, type ProcessIdentity, thisProcess } from "../../../state/process-identity.js";
import { writingTo } from "../../domain/errors.js";

const PREFIX = "freshet-worker-";
const OWNER = "owner.json";

/** A temporary folder for one attempt's downloads and Parquet. */
export interface AttemptFolder {
  readonly path: string;
  close(): Promise<void>;
}

export async function openAttemptFolder(): Promise<AttemptFolder> {
  const path = await mkdtemp(join(tmpdir(), PREFIX));
  await writingTo(path, writeFile(join(path, OWNER), JSON.stringify(thisProcess())));
  return { path, close: () => remove(path) };
}

/**
 * Removes the attempt folders of workers that are known to have died. An unreadable one is another user's, or is being
 * created.
 */
export async function sweepAttemptFolders(): Promise<void> {
  const names = await readdir(tmpdir()).catch((): string[] => []);
  for (const name of names) if (name.startsWith(PREFIX)) await removeIfOrphaned(join(tmpdir(), name)).catch(() => {});
}

async function removeIfOrphaned(path: string): Promise<void> {
  const owner = JSON.parse(await readFile(join(path, OWNER), "utf8")) as ProcessIdentity;
  if (isAlive(owner) === false) await remove(path);
}

function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}
