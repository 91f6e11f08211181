import { existsSync, mkdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import Sqlite from "better-sqlite3";
import { explain, FreshetError } from "../src/domain/errors.js";
import { Database, isDamage, notState, versionOf } from "./database.js";
import { Recipients } from "./recipients.js";
import { State, statePath } from "./state.js";
import { Tokens } from "./tokens.js";

/** Writes a consistent copy of the state, even while runs are using it. It replaces only an earlier backup. */
export async function backUp(stateDir: string, file: string): Promise<void> {
  const path = statePath(stateDir);
  if (!existsSync(path)) {
    throw new FreshetError("notFound", `There is no state in ${stateDir} to back up.`, "Run a transfer first.");
  }
  refuseSameFile(path, file);
  if (existsSync(file) && !(await isBackup(file))) {
    throw new FreshetError("usage", `${file} exists, and is not a state backup.`, "Choose another name, or remove it.");
  }
  State.open(stateDir, { create: false }).close();
  await copyOut(path, file).catch((error: unknown) => {
    throw explain(error, `Writing ${file}`);
  });
}

/** Replaces the state with a backup. Returns where the state that was there has been kept, if there was one. */
export async function restore(stateDir: string, file: string): Promise<string | null> {
  const path = statePath(stateDir);
  if (!existsSync(file)) throw new FreshetError("usage", `There is no file ${file}.`, "Check the path.");
  refuseSameFile(path, file);
  try {
    return await reading(file, async (backup) => {
      const whole = versionOf(backup, file) > 0 && backup.pragma("quick_check", { simple: true }) === "ok";
      if (!whole) throw notState(file);
      const kept = existsSync(path) ? await setAside(stateDir, `${path}.replaced-${Date.now()}`) : null;
      mkdirSync(stateDir, { recursive: true, mode: 0o700 });
      // SQLite's backup writes the destination in one transaction, so a kill leaves the old state or the new.
      await backup.backup(path);
      if (kept !== null) keepRevocations(path, kept);
      return kept;
    });
  } catch (error) {
    throw isDamage(error) ? notState(file, error) : explain(error, `Restoring ${file}`);
  }
}

/**
 * Revokes in the restored state the tokens and recipients that the replaced state had revoked, so that a backup can't
 * bring them back. It does nothing if the replaced state can't be read.
 */
function keepRevocations(path: string, replaced: string): void {
  let before: Database;
  try {
    before = new Database(replaced);
  } catch {
    return;
  }
  const restored = new Database(path);
  try {
    new Tokens(restored).takeRevocations(new Tokens(before));
    new Recipients(restored).takeRevocations(new Recipients(before));
  } catch (error) {
    if (!isDamage(error)) throw error;
  } finally {
    restored.close();
    before.close();
  }
}

async function setAside(stateDir: string, kept: string): Promise<string> {
  const path = statePath(stateDir);
  try {
    const state = State.open(stateDir, { create: false });
    const holder = state.leases.anyHolder() ?? state.claims.anyHolder();
    state.close();
    if (holder) {
      const problem = `A run is using the state (process ${holder.pid} on ${holder.host}).`;
      throw new FreshetError("locked", problem, "Wait for it to end, or stop it, and restore again.");
    }
    await copyOut(path, kept);
  } catch (error) {
    if (!isDamage(error) && !(error instanceof FreshetError && error.code === "state")) throw error;
    for (const suffix of ["", "-wal", "-shm"].filter((one) => existsSync(path + one))) {
      renameSync(path + suffix, kept + suffix);
    }
  }
  return kept;
}

async function copyOut(path: string, file: string): Promise<void> {
  const partial = `${file}.${process.pid}.partial`;
  mkdirSync(dirname(resolve(file)), { recursive: true });
  try {
    await reading(path, async (sqlite) => sqlite.prepare("VACUUM INTO ?").run(partial));
    // Leases and claims belong to running processes, so the copy has none.
    new Sqlite(partial).exec("DELETE FROM leases; DELETE FROM claims").close();
    renameSync(partial, file);
  } finally {
    rmSync(partial, { force: true });
  }
}

function isBackup(file: string): Promise<boolean> {
  return reading(file, async (sqlite) => versionOf(sqlite, file, Number.POSITIVE_INFINITY)).then(
    () => true,
    () => false,
  );
}

function refuseSameFile(path: string, file: string): void {
  if (existsSync(path) && existsSync(file) && realpathSync(path) === realpathSync(file)) {
    throw new FreshetError("usage", `${file} is the state itself.`, "Name a file outside the state folder.");
  }
}

async function reading<Result>(path: string, work: (sqlite: Sqlite.Database) => Promise<Result>): Promise<Result> {
  const sqlite = new Sqlite(path, { readonly: true });
  try {
    return await work(sqlite);
  } finally {
    sqlite.close();
  }
}
