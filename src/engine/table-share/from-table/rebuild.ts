import type { Consent } from "../../../domain/consent.js";
import { changedFields } from "../../../domain/definition.js";
import { type Ruling, ruleOnExpired } from "../../../domain/expired.js";
import type { Position } from "../../../domain/generation.js";
import type { Order, Situation } from "../../../domain/order.js";
import { Blocked } from "../../../domain/plan.js";
import { LOADED_COLUMN } from "../../../domain/schema.js";
import { extreme, save } from "../../../workbench/rows.js";
import { withHistory } from "../kept-history.js";
import { type Contents, publishShadow } from "../publish.js";
import type { TableRun } from "../table-run.js";
import { type ExpiredRows, expiredRows, type Horizon, type Search } from "./expired-rows.js";
import { advance } from "./position.js";
import type { SourceTable } from "./source-table.js";

/** What has expired, and what is to become of it. */
export interface Verdict {
  readonly search: Search;
  readonly horizon: Horizon;
  readonly expired: ExpiredRows;
  readonly ruling: Ruling;
}

export interface Occasion {
  readonly situation: Situation;
  readonly order: Order;
  readonly consent: Consent;
}

export async function verdictOn(
  search: Search,
  horizon: Horizon,
  { situation, order, consent }: Occasion,
): Promise<Verdict> {
  const expired = await expiredRows(search, horizon);
  const changed = changedFields(search.live.definition, order.definition);
  // Nothing says which view filled a share that is being adopted.
  const viewChanged = changed.includes("view") || (search.adopting && order.definition.view !== null);
  const sourceChanged = changed.includes("sourceLocation") || viewChanged;
  const policy = search.job.transfer.backfill.onExpired;
  const ruling = ruleOnExpired({ ...expired, held: search.live, sourceChanged }, { situation, order, policy, consent });
  return { search, horizon, expired, ruling };
}

/** Builds a generation from one snapshot of the source. */
export async function backfillFromTable(
  run: TableRun,
  source: SourceTable,
  planned: Verdict | undefined,
): Promise<void> {
  const { job, attempt } = run;
  const { definition } = attempt.order;
  const bench = await job.bench();
  const read = await source.read(definition);

  // The source may have expired more since the plan, and what counts is what this snapshot lacks.
  const column = planned?.horizon.column;
  const lowest = column && (await extreme(bench, read, "min", column));
  const verdict =
    planned && lowest !== planned.horizon.lowest
      ? await verdictOn(planned.search, { column, lowest }, attempt)
      : planned;
  const [blocker] = verdict?.ruling.blockers ?? [];
  if (blocker) throw new Blocked(blocker);

  const { path, rows } = await save(bench, read, job.context.now());
  const position = await advance(job, definition, read, { columns: read.columns, position: {} });
  await publishWithKept(run, verdict, position, {
    columns: [...read.columns, LOADED_COLUMN],
    incoming: { rows: [path], tombstones: [] },
  });
  attempt.done.rows = rows;
}

/** The previous generation comes back with its cursor, so the next sync reads on from where that one stopped. */
export async function rollBackFromTable(run: TableRun, verdict: Verdict | undefined): Promise<void> {
  const { previous } = run.attempt.situation;
  if (!previous) return;
  const contents = { columns: previous.columns, incoming: await run.target.holdings(previous) };
  await publishWithKept(run, verdict, previous.position, contents);
}

async function publishWithKept(
  run: TableRun,
  verdict: Verdict | undefined,
  position: Position,
  contents: Contents,
): Promise<void> {
  if (!verdict) return publishShadow(run, { ...contents, position });
  const { ruling, expired } = verdict;
  const ruled = { ...run, forecast: { ...run.forecast, loss: ruling.loss, kept: ruling.kept } };
  if (!ruling.keeps) return publishShadow(ruled, { ...contents, position });
  const whole = await withHistory(run, contents, await expired.history());
  await publishShadow(ruled, { ...whole, position: { ...position, keptUpTo: expired.keptUpTo } });
}
