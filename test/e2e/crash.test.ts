import { describe, expect, test } from "vitest";
import { checkpoint, runWithFault, sampleFaultSteps } from "../support/crash.js";
import { sampleTests } from "../support/sample.js";
import { scenariosFor, tableScenariosFor } from "../support/scenarios.js";

/** Every scenario handles an error in the same way, so these stand for the rest. */
const BASIC = ["a first run", "a sync", "a backfill that keeps history"];

/** What a consumer reads. Of an unloaded table, that is the complete folders, whose names differ from run to run. */
async function seen(project) {
  if (project.share.query) return project.rows().catch(() => "no table");
  const files = await project.files();
  if (!project.source.query) return files;
  const complete = Object.keys(files).filter(
    (key) => key.replace(/\/.*/, "/_SUCCESS") in files && key.includes("/part-"),
  );
  return complete.map((key) => files[key].trim().split("\n").sort().join()).sort();
}

/** All that a clean run and a recovered one must agree on. A rollback shows that the previous generation is whole. */
async function settled(project) {
  await project.run();
  await project.run();
  const { backfill, live, previous } = await project.status();
  const outcome = { share: await seen(project), flagged: backfill.onNextRun, files: live.files, rows: live.rows };
  if (previous) await project.rollback({ onExpired: "keep", allowShrink: true });
  return { ...outcome, reasons: backfill.reasons.map(({ code }) => code), previous: previous && (await seen(project)) };
}

describe.each(["duckdb", "local"])("in a %s share", (to) => {
  sampleTests(5);

  describe.each([...scenariosFor(to), ...tableScenariosFor(to)])("%s", (name, kind, prepare) => {
    test.for(BASIC.includes(name) ? ["crash", "error"] : ["crash"])(
      "survives a fault (%s) at every step between share and state",
      async (fault, { annotate }) => {
        const project = await prepare();
        const restore = checkpoint(project);
        const before = await seen(project);
        await project[kind]();
        const after = await seen(project);
        const expected = await settled(project);
        restore();
        const next = await sampleFaultSteps(project, kind, 2);

        let step = next(0);
        for (; ; step = next(step)) {
          restore();
          if (!(await runWithFault(project, kind, fault, step))) break;
          const found = await seen(project);
          if (project.share.query) expect([before, after], `step ${step}`).toContainEqual(found);
          else if (project.source.query) expect([...before, ...after]).toEqual(expect.arrayContaining(found));
          else for (const [key, body] of Object.entries(found)) expect([before[key], after[key]]).toContain(body);

          // A rollback that was cut off resumes by itself. One that failed waits to be asked for.
          const { lastRun } = await project.status();
          const published = (await project.events()).includes("rollback.published");
          if (kind === "rollback" && lastRun.status === "failed" && !published) await project.rollback();
          expect(await settled(project), `step ${step}`).toEqual(expected);
        }
        expect(step).toBeGreaterThan(2);
        await annotate(`${step - 1} steps`);
      },
    );
  });
});
