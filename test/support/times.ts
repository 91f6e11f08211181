import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Reporter, TestModule, Vitest } from "vitest/node";

const RECORD = "test/times.json";

/** The seconds that each test file took in `npm test`, by its path from the project's root. */
export function recordedTimes(root: string): Record<string, number> {
  return JSON.parse(readFileSync(join(root, RECORD), "utf8"));
}

/** Rewrites the record for the files that passed, and forgets those that no longer exist. `npm run test:times` uses it. */
export default class TimesReporter implements Reporter {
  #root = "";

  onInit({ config }: Vitest): void {
    this.#root = config.root;
  }

  onTestRunEnd(modules: readonly TestModule[]): void {
    const times = recordedTimes(this.#root);
    for (const module of modules.filter((one) => one.state() === "passed")) {
      times[module.relativeModuleId] = Math.round(module.diagnostic().duration / 100) / 10;
    }
    const entries = Object.entries(times).filter(([file]) => existsSync(join(this.#root, file)));
    const sorted = Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
    writeFileSync(join(this.#root, RECORD), `${JSON.stringify(sorted, null, 2)}\n`);
  }
}
