import { isWithin } from "../../../domain/entitlement.js";
import { Blocked } from "../../../domain/plan.js";
import { LOADED_COLUMN } from "../../../domain/schema.js";
import { extreme } from "../../../workbench/rows/measures.js";
import { save, under } from "../../../workbench/rows/rows.js";
import { retainedBy, type TableRun } from "../../table-rules/named-columns.js";
import { type NewGeneration, publishShadow } from "../../targets/tables/generation.js";
import { withFrozenRows } from "../rows/frozen-rows.js";
import { withHistory } from "../rows/kept-history.js";
import { type Verdict, verdictOn } from "./loss.js";
import { advance, sliceColumnName } from "./position.js";
import type { SourceTable } from "./source-table.js";

/** Builds a generation from one snapshot of the source. */
export async function backfillFromTable(
  run: TableRun,
  source: SourceTable,
  planned: Verdict | undefined,
): Promise<void> {
  const { job, attempt } = run;
  const { definition } = attempt.spec;
  const bench = await job.bench();
  const column = planned?.horizon.column;
  const extracted = await source.read(definition, undefined, { also: column?.name });
  const read = under(extracted, retainedBy(run, extracted.columns));

  // The source may have expired more since the plan, and what counts is what this snapshot lacks.
  const lowest = column && (await extreme(bench, extracted, "min", column));
  const verdict =
    planned && lowest !== planned.horizon.lowest
      ? await verdictOn(planned.search, { column, lowest }, attempt)
      : planned;
  const [blocker] = verdict?.ruling.blockers ?? [];
  if (blocker) throw new Blocked(blocker);

  const { path, rows } = await save(bench, read, job.context.now());
  const position = await advance(job, definition, read, { columns: read.columns, position: {} });
  const whole = { position, columns: [...read.columns, LOADED_COLUMN], incoming: { rows: [path], tombstones: [] } };
  const { live } = attempt.snapshot;
  const { contents, forecast } = await withFrozenRows(run, whole, live && sliceColumnName(job, live.definition));
  // Frozen rows that no sync has delivered yet were left out, so the next one must start where it would have.
  const held = contents !== whole && { position: { ...position, cursor: live?.position.cursor, digest: undefined } };
  await publishWithKept({ ...run, forecast }, verdict, { ...contents, ...held });
  attempt.done.rows = rows;
}

/** The previous generation comes back with its cursor, so the next sync reads on from where that one stopped. */
export async function rollBackFromTable(run: TableRun, verdict: Verdict | undefined): Promise<void> {
  const { previous, definition } = run.attempt.snapshot;
  if (!previous) return;
  const isWhole = isWithin(previous.definition, definition);
  await publishWithKept(run, verdict, {
    columns: retainedBy(run, previous.columns),
    position: isWhole ? previous.position : { ...previous.position, digest: undefined },
    keepsPrevious: !isWhole,
    incoming: await run.table.holdings(previous),
  });
}

async function publishWithKept(run: TableRun, verdict: Verdict | undefined, contents: NewGeneration): Promise<void> {
  if (!verdict) return publishShadow(run, contents);
  const { ruling, expired } = verdict;
  const ruled = { ...run, forecast: { ...run.forecast, loss: ruling.loss, kept: ruling.kept } };
  if (!ruling.keeps) return publishShadow(ruled, contents);
  const whole = await withHistory(run, contents, await expired.history());
  await publishShadow(ruled, { ...whole, position: { ...contents.position, keptUpTo: expired.keptUpTo } });
}
