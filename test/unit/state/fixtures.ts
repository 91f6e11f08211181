import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import Sqlite from "better-sqlite3";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { recordOf } from "../../../src/domain/ledger.js";
import { State, statePath } from "../../../state/state.js";
import { scratchFolder } from "../../support/stores.js";

const PROJECT = fileURLToPath(new URL("../../..", import.meta.url));

export const ORDERS = { transfer: "sales", entity: "orders" };

/** Closed when the current test ends. */
export function openState(stateDir = scratchFolder()) {
  const state = State.open(stateDir, { create: true });
  onTestFinished(() => state.close());
  return state;
}

/** Reaches the state's file without going through Freshet. */
export function withSqlite(stateDir, work) {
  const sqlite = new Sqlite(statePath(stateDir));
  try {
    return work(sqlite);
  } finally {
    sqlite.close();
  }
}

export function record(key, fields = {}) {
  return { ...recordOf({ key, size: 1, version: "v1", modified: 0 }, "1970-01-01"), ...fields };
}

export async function keysOf(pages) {
  const keys = [];
  for await (const page of pages) keys.push(...page.map(({ key }) => key));
  return keys;
}

/**
 * Gives a test file a way to run a script in another process, with `State` and `stateDir` in scope. The script
 * starts on `run`, which gives the first line that it prints; the process then lives until it is killed.
 */
export function useOtherProcesses() {
  let folder: string;
  beforeAll(() => {
    // Node.js 20 can't run the TypeScript itself.
    folder = mkdtempSync(join(tmpdir(), "freshet-state-"));
    const flags = ["--ignoreConfig", "--noCheck", "--module", "nodenext", "--target", "es2023", "--rootDir", "."];
    execFileSync(join(PROJECT, "node_modules/.bin/tsc"), [...flags, "--outDir", folder, "state/state.ts"], {
      cwd: PROJECT,
    });
    writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
    symlinkSync(join(PROJECT, "node_modules"), join(folder, "node_modules"));
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  return async (stateDir, script) => {
    const source = `import { State } from "./state/state.js";
      const stateDir = process.argv[1];
      process.stdin.once("data", () => { ${script} });
      console.log("ready");`;
    const child = spawn(process.execPath, ["--input-type=module", "-e", source, stateDir], {
      cwd: folder,
      stdio: ["pipe", "pipe", "inherit"],
    });
    const exited = once(child, "exit");
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    async function kill() {
      child.kill("SIGKILL");
      await exited;
    }
    async function run() {
      child.stdin.write("\n");
      return (await lines.next()).value;
    }
    onTestFinished(kill);
    await lines.next();
    return { pid: child.pid, run, kill };
  };
}
