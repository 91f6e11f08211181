import { copyFileSync, rmSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { FreshetError } from "../../src/domain/errors.js";
import { intercepting } from "./share-faults.js";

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
  await project.attempt(kind, request, { connectors });
  if (fault === "crash" && steps >= step) {
    new Sqlite(frozen).exec("DELETE FROM leases; DELETE FROM claims").close();
    for (const suffix of ["-wal", "-shm"]) rmSync(project.path(`.freshet/state.db${suffix}`), { force: true });
    copyFileSync(frozen, project.path(".freshet/state.db"));
  }
  return steps >= step;
}
