import type { LedgerRecord } from "../../../domain/ledger.js";
import { begin, type FileRun, finish, goneWarning, mark } from "./file-run.js";
import { type Loading, writeLoads } from "./loads.js";
import { FileWriter } from "./writer.js";

/** Delivers what is new or changed, and under `mirror` removes what was deleted. */
export async function syncFiles(run: FileRun): Promise<void> {
  const { job, source, folder, plan, attempt, live } = run;
  const { loads, removals, bytes } = plan.work;
  const ledger = job.state.ledger(live.id);
  const earlier = attempt.snapshot.previous?.id;
  const writer = new FileWriter(job, folder, { ledger, earlier, done: attempt.done });
  const loading: Loading = { source, writtenBy: null, gone: ({ key }) => attempt.warn(goneWarning(key)) };

  await begin(run);
  job.context.progress.start(job.label, { files: loads.size, bytes });
  await writeLoads(run, writer, loading);

  if (earlier !== undefined) for await (const page of removals.pages()) await folder.preserve(earlier, page);
  function* removing(): Iterable<LedgerRecord> {
    for (const record of removals) yield { ...record, pending: "remove" };
  }
  await mark(run, { generation: live.id, records: removing() });
  await finish(run, writer, "The others were delivered, and the next run tries these again.");
}
