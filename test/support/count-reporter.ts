import type { Reporter, TestCase, TestModule } from "vitest/node";
import { LEFT_TO_SOAK, LEFT_TO_TEST, SEED } from "./sample-settings.js";

/** Ends the output with a command that reruns each failed test, and one plain line of counts. */
export default class CountReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[], errors: readonly unknown[]): void {
    const tests = (state: "passed" | "failed" | "skipped"): TestCase[] =>
      modules.flatMap((module) => [...module.children.allTests(state)]);
    const [passed, failed, skipped] = [tests("passed"), tests("failed"), tests("skipped")];
    const broken = errors.length + modules.filter((module) => module.errors().length > 0).length;

    for (const test of failed) console.log(`Rerun a failed test with: ${rerunCommand(test)}`);
    for (const note of [LEFT_TO_TEST, LEFT_TO_SOAK]) {
      const left = skipped.filter((test) => test.result().note === note).length;
      if (left > 0) console.log(`With seed ${SEED}, ${left} of the skipped tests are ${note}.`);
    }
    console.log(`${passed.length} passed, ${failed.length + broken} failed, ${skipped.length} skipped`);
  }
}

/** A shell command that runs one test with the same sample. */
function rerunCommand(test: TestCase): string {
  const quoted = (text: string): string => (/^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
  const { FRESHET_QUICK, FRESHET_SOAK, FRESHET_KILLS } = process.env;
  const settings = Object.entries({ FRESHET_SEED: SEED, FRESHET_QUICK, FRESHET_SOAK, FRESHET_KILLS })
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${quoted(value)}`);
  const pattern = `^${namesOf(test)
    .join(" ")
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
  return [...settings, "npx vitest run", quoted(test.module.relativeModuleId), "-t", quoted(pattern)].join(" ");
}

function namesOf(task: TestCase | TestCase["parent"]): string[] {
  return task.type === "module" ? [] : [...namesOf(task.parent), task.name];
}
