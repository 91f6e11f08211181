import type { Prepared } from "../../pipeline/target.js";
import { done, type Stoppable } from "../../tasks/stop.js";
import { beginLoads, type FileRun, finishLoads, goneWarning, writeLoads } from "./loads.js";
import { markCommit, pendingRemoval } from "./marks.js";
import { FileWriter } from "./writer.js";

/** Copies what is new or changed. Under `mirror`, the commit marks the deleted files, and they are removed after it. */
export async function prepareSync(run: FileRun): Promise<Stoppable<Prepared>> {
  const { job, folder, attempt, live } = run;
  const { loads, removals, bytes } = run.work;
  const earlier = attempt.snapshot.previous?.id;
  const writer = new FileWriter(job, folder, { ledger: job.state.ledger(live.id), earlier, report: attempt });

  await beginLoads(run);
  job.progress.start(job.label, { files: loads.size, bytes });
  const stop = await writeLoads(run, writer, { writtenBy: null, gone: ({ key }) => attempt.warn(goneWarning(key)) });
  if (stop) return stop;
  if (earlier !== undefined) for await (const page of removals.pages()) await folder.preserve(earlier, page);
  return done({
    commit: markCommit(folder, { generation: live.id }, pendingRemoval(removals)),
    finish: () => finishLoads(run, writer, "The others were delivered, and the next run tries these again."),
  });
}
