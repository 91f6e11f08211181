import { copyFileSync, cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { FreshetError } from "../../src/domain/errors.js";
import { intercepting } from "./share-faults.js";
import { scratchFolder } from "./stores.js";

/** The calls that change a share. The state is written between them, so each has a step before it and one after. */
const WRITES = /(write|copyFrom|remove|sweep|create|apply|publish|drop|erase)$/;

/**
 * Runs with a fault at one step, and says whether that step was reached. After an `error` the share works again and
 * the run handles it. At a `crash` nothing more reaches the share, and the state goes back to how it was just then.
 */
export async function runWithFault(project, kind, fault, step, request = {}) {
  const frozen = project.path("frozen.db");
  let steps = 0;
  const fail = () => {
    throw new FreshetError("unreachable", "No answer.", "Run again.");
  };
  const pass = () => {
    if (++steps !== step) return;
    const state = new Sqlite(project.path(".freshet/state.db"));
    state.prepare("VACUUM INTO ?").run(frozen);
    state.close();
    fail();
  };
  const connectors = intercepting(async (name, call) => {
    if (fault === "crash" && steps >= step) fail();
    if (!WRITES.test(name)) return call();
    pass();
    const result = await call();
    pass();
    return result;
  });
  await project.engine({ connectors })[kind]({ transfers: ["sales"], entities: ["orders"] }, request);
  if (fault === "crash" && steps >= step) {
    new Sqlite(frozen).exec("DELETE FROM leases; DELETE FROM claims").close();
    for (const suffix of ["-wal", "-shm"]) rmSync(project.path(`.freshet/state.db${suffix}`), { force: true });
    copyFileSync(frozen, project.path(".freshet/state.db"));
  }
  return steps >= step;
}

/** Gives a function that puts a project on disk back as it is now, but for its source. That is quicker than making it again. */
export function checkpoint(project) {
  const copy = scratchFolder();
  const own = (folder) => readdirSync(folder).filter((name) => !name.startsWith("landing"));
  const copyAll = (from, to) => {
    for (const name of own(from))
      cpSync(join(from, name), join(to, name), { recursive: true, preserveTimestamps: true });
  };
  copyAll(project.home, copy);
  return () => {
    for (const name of own(project.home)) rmSync(project.path(name), { recursive: true });
    copyAll(copy, project.home);
  };
}
