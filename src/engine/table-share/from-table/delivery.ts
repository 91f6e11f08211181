import { LOADED_AT } from "../../../domain/added-columns.js";
import { isOrdered } from "../../../domain/bound.js";
import { type Column, sqlType } from "../../../domain/column-type.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import { type Generation, newGeneration } from "../../../domain/generation.js";
import { consentFor, type Order, type Situation } from "../../../domain/order.js";
import { quoted } from "../../../domain/phrases.js";
import { type Blocker, type Forecast, NO_WORK } from "../../../domain/plan.js";
import { columnNamed } from "../../../domain/schema.js";
import type { TableShare } from "../../../ports/table-share.js";
import type { TableSource } from "../../../ports/table-source.js";
import type { Attempt, Delivery, Planned } from "../../delivery.js";
import type { Job } from "../../job.js";
import { caveatsOf, requireColumn, rollbackBlockers } from "../table-run.js";
import { TableTarget } from "../target.js";
import { expiryColumns, type Horizon, horizonOf, type Search } from "./expired-rows.js";
import { checkLookback, cursorOf } from "./position.js";
import { backfillFromTable, type Occasion, rollBackFromTable, verdictOn } from "./rebuild.js";
import { SourceTable } from "./source-table.js";
import { syncFromTable } from "./sync.js";

const TODAYS_VALUES = "The source is a view, so history will be rebuilt from today's values.";
const NO_HORIZON =
  "With no cursor or partition.column, rows that have left the source can't be counted, and won't come back.";

/** A table or a view to a table. `shareFor` gives the share as a run under some definition writes to it. */
export function tableToTable(
  job: Job,
  opened: TableSource,
  shareFor: (definition: Definition) => TableShare,
): Delivery {
  const source = new SourceTable(job, opened);

  async function plan(situation: Situation, order: Order): Promise<Planned> {
    const target = new TableTarget(job, shareFor(order.definition));
    const circumstances = { fingerprint: situation.fingerprint, ttl: { kind: "none" }, unexplained: 0 } as const;
    if (order.kind !== "rollback") await checkSettings(job, source, order.definition);

    const warnings: string[] = [];
    const live = order.kind === "sync" ? undefined : await heldIn(job, target, situation);
    const previous = order.kind === "rollback" ? situation.previous : undefined;
    const search = live && {
      job,
      source,
      target,
      live,
      previous,
      adopting: situation.stranger !== undefined,
      current: situation.definition,
    };
    const occasion = { situation, order, consent: consentFor(order, circumstances) };
    const horizon = search && expiryColumns(search).length > 0 ? await findHorizon(search, warnings) : undefined;
    const verdict = search && horizon && (await verdictOn(search, horizon, occasion));
    if (live && !verdict && live.definition.pattern === "merge" && columnNamed(live.columns, LOADED_AT))
      warnings.push(NO_HORIZON);
    if (live && order.kind === "backfill" && order.definition.view) warnings.push(TODAYS_VALUES);

    const { loss = NO_WORK.loss, kept = NO_WORK.kept, blockers = [] } = verdict?.ruling ?? {};
    const forecast: Forecast = {
      ...NO_WORK,
      loss,
      kept,
      blockers: [...blockers, ...uncountedLoss(job, live, occasion), ...rollbackBlockers(previous, LOADED_AT)],
      warnings: [...warnings, ...(verdict?.ruling.warnings ?? [])],
    };
    async function execute(attempt: Attempt): Promise<void> {
      const run = { job, target, attempt, forecast };
      if (order.kind === "sync" && situation.live) await syncFromTable(run, source, situation.live);
      else if (order.kind === "rollback") await rollBackFromTable(run, verdict);
      else await backfillFromTable(run, source, verdict);
      await target.grant();
    }
    const caveats = caveatsOf(job, situation, order, forecast);
    return { forecast: { ...forecast, warnings: [...forecast.warnings, ...caveats] }, circumstances, execute };
  }

  return {
    keeper: new TableTarget(job, shareFor(job.route.definition)),
    plan,
    define: () => source.define(),
    probe: () => checkSettings(job, source, job.route.definition),
    forget: () => source.forget(),
  };
}

async function checkSettings(job: Job, source: SourceTable, definition: Definition): Promise<void> {
  const columns = await source.columns(definition);
  if (isKeyed(definition.pattern)) for (const key of definition.primaryKeys) requireColumn("primaryKeys", key, columns);
  const [cursor, partition] = [cursorOf(definition), job.route.reading.partition?.column];
  if (cursor) checkLookback(job, orderedColumn("cursor", cursor, columns));
  if (partition) orderedColumn("partition.column", partition, columns);
}

function orderedColumn(setting: string, name: string, columns: readonly Column[]): Column {
  const column = requireColumn(setting, name, columns);
  if (isOrdered(column.type)) return column;
  const problem = `${setting} names the column ${quoted(name)}, which is ${sqlType(column.type)}.`;
  throw new FreshetError("schema", problem, "Name one that is a number, a date, a timestamp or text.");
}

/** Without its manifest, nothing says what an unloaded table's folders hold. */
function uncountedLoss(job: Job, live: Generation | undefined, { situation, order, consent }: Occasion): Blocker[] {
  const keepsHistory = (job.generation("live")?.definition ?? order.definition).pattern !== "overwrite";
  const isAccepted = (consent.onExpired ?? job.transfer.backfill.onExpired) === "drop";
  if (!situation.stranger || live?.columns.length !== 0 || !keepsHistory || isAccepted) return [];
  const problem = "The share's private place is lost, so what its folders hold can't be counted or kept.";
  return [
    {
      code: "loss",
      message: `${problem} Put it back, or replace them with ${job.command("backfill", "--full --accept-loss --adopt")}.`,
    },
  ];
}

/** What a rebuild would replace: the live generation, or else whatever the share itself says that it holds. */
async function heldIn(job: Job, target: TableTarget, { live, stranger }: Situation): Promise<Generation | undefined> {
  if (live || !stranger) return live;
  const { definition } = stranger;
  const { columns, rows } = await target.census();
  return newGeneration({
    id: "",
    entity: job.id,
    place: job.place,
    status: "live",
    definition,
    createdAt: 0,
    columns,
    rows,
  });
}

/** A broken source is a likely reason to roll back, so it must not prevent that. */
async function findHorizon(search: Search, warnings: string[]): Promise<Horizon> {
  const { job, live, previous } = search;
  return horizonOf(search).catch((error: unknown) => {
    if (!previous || job.signal.aborted) throw error;
    warnings.push(
      `The source can't be read, so all that was delivered since counts as expired. ${job.failure(error).message}`,
    );
    const [column] = expiryColumns(search).flatMap((name) => columnNamed(live.columns, name) ?? []);
    return { column, lowest: undefined };
  });
}
