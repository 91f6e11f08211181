import { LOADED_AT } from "../../../domain/added-columns.js";
import type { Consent } from "../../../domain/consent.js";
import { changedFields, isKeyed } from "../../../domain/definition.js";
import { applyExpiredPolicy, type ExpiredOutcome } from "../../../domain/expired.js";
import type { Generation } from "../../../domain/generation.js";
import { type Forecast, isEmpty, NO_WORK } from "../../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../../domain/run-spec.js";
import { columnNamed } from "../../../domain/schema.js";
import { rowsIn } from "../../../workbench/rows/rows.js";
import { ownColumns } from "../../../workbench/rows/winners.js";
import { generationOfInventory } from "../../commit/adoption.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import type { DeliveredRows } from "../../pipeline/rows.js";
import { freezes } from "../../plan/frozen.js";
import { momentNamed } from "../../schema/slice-columns.js";
import { lostManifestBlockers, NO_MANIFEST } from "../rows/exported-folders.js";
import { rollbackBlockers } from "../rows/rollback.js";
import { type ExpiredRows, type ExpiryQuery, type ExpirySearch, expiredRows } from "./expired-rows.js";
import { sliceColumnName } from "./position.js";
import { ageColumn, ageNames, hasHistory, identifyingNames, type Presence, readPresence } from "./presence.js";
import type { TableSourceContext } from "./source-table.js";

const TODAYS_VALUES = "The source is a view, so history will be rebuilt from today's values.";
const NO_SLICES = "With no date or timestamp in partition.column or cursor, frozenBefore protects nothing here.";
const UNDECIDED =
  "The rows that count as expired may have been deleted instead. Set ttl on the entity or its source to tell which.";

/** What has expired, and what is to become of it. */
export interface ExpiryFinding {
  readonly query: ExpiryQuery;
  readonly presence: Presence;
  readonly expired: ExpiredRows;
  readonly outcome: ExpiredOutcome;
}

/** What a forecast of loss depends on, besides the source and the share. */
interface RunInputs {
  readonly snapshot: EntitySnapshot;
  readonly spec: RunSpec;
  readonly consent: Consent;
}

/** What a backfill or a rollback would lose. There is no finding where nothing can tell that a row has expired. */
export async function forecastRebuild(
  context: TableSourceContext,
  inputs: RunInputs,
): Promise<{ readonly forecast: Forecast; readonly finding?: ExpiryFinding }> {
  const { job, table } = context;
  const { snapshot, spec } = inputs;
  const live = await generationToReplace(job, table, snapshot);
  if (!live) return { forecast: NO_WORK };
  const previous = spec.kind === "rollback" ? snapshot.previous : undefined;
  const adopting = snapshot.untracked !== undefined;
  const query = { live, previous, adopting, current: snapshot.definition, freezes: freezes(job, snapshot, spec) };
  const search = { ...context, ...query };
  const blockers = [...lostManifestBlockers(job, live, inputs), ...rollbackBlockers(previous, LOADED_AT)];
  const warnings =
    spec.kind === "backfill" && spec.definition.view && !spec.definition.view.isTable ? [TODAYS_VALUES] : [];
  if (search.freezes) {
    const isSliced = momentNamed(sliceColumnName(job, live.definition), live.columns) !== undefined;
    const { frozenBefore } = job.transfer.backfill;
    warnings.push(
      isSliced ? `Rows before ${frozenBefore} are frozen, and are carried forward as they are.` : NO_SLICES,
    );
  }

  if (!hasHistory(live) || ageNames(job, query).length + live.definition.primaryKeys.length === 0) {
    const uncounted = adopting && live.columns.length === 0 ? NO_MANIFEST : undefined;
    return { forecast: { ...NO_WORK, uncounted, blockers, warnings } };
  }
  const finding = await findExpired(context, query, await findPresence(search, warnings), inputs);
  const { loss, kept, ...outcome } = finding.outcome;
  const { excluded, deleted, isUndecided, fresh } = finding.expired;
  if (isUndecided && !isEmpty(fresh) && outcome.blockers.length > 0) warnings.push(UNDECIDED);
  const gone = { excludedAndGone: excluded, ...(!previous && { deleted, isDeletedCounted: true }) };
  const all = { blockers: [...outcome.blockers, ...blockers], warnings: [...warnings, ...outcome.warnings] };
  return { forecast: { ...NO_WORK, loss, kept, ...gone, ...all }, finding };
}

/** Counts the share's rows that the source has expired, and applies `onExpired` and the consent to them. */
export async function findExpired(
  context: TableSourceContext,
  query: ExpiryQuery,
  presence: Presence,
  { snapshot, spec, consent }: RunInputs,
): Promise<ExpiryFinding> {
  const search = { ...context, ...query };
  const expired = await expiredRows(search, presence);
  const changed = changedFields(search.live.definition, spec.definition);
  // Nothing says which view filled a share that is being adopted.
  const viewChanged = changed.includes("view") || (search.adopting && spec.definition.view !== null);
  const sourceChanged = changed.includes("sourceLocation") || viewChanged;
  const policy = search.job.transfer.backfill.onExpired;
  const outcome = applyExpiredPolicy(
    { ...expired, held: search.live, sourceChanged },
    { snapshot, spec, policy, consent },
  );
  return { query, presence, expired, outcome };
}

/** What a rebuild would replace: the live generation, or else whatever the share itself says that it holds. */
async function generationToReplace(
  job: EntityRecords,
  table: DeliveredRows,
  { live, untracked }: EntitySnapshot,
): Promise<Generation | undefined> {
  return live ?? (untracked && generationOfInventory(job, untracked, await table.inventory()));
}

/**
 * Reads what tells which rows the source has. In a rollback an unreadable source counts as empty, since a broken source is
 * a likely reason to roll back.
 */
async function findPresence(search: ExpirySearch, warnings: string[]): Promise<Presence> {
  const { job, live, current, previous } = search;
  try {
    const column = await ageColumn(search, search);
    // A rollback reads nothing else, and without keys it needs all values to tell which rows to keep.
    const values = previous && !isKeyed(live.definition.pattern) ? live.columns.map(({ name }) => name) : [];
    const names = [...identifyingNames(live, column), ...values];
    return await readPresence(search, { definition: current, live, column, names, isForPlan: !previous });
  } catch (error) {
    if (!previous || job.signal.aborted) throw error;
    warnings.push(
      `The source can't be read, so all that was delivered since counts as expired. ${job.failure(error).message}`,
    );
    const [column] = ageNames(job, search).flatMap((name) => columnNamed(live.columns, name) ?? []);
    const rows = await rowsIn(await job.bench(), [], ownColumns(live.columns));
    return { column, lowest: undefined, rows, wheres: undefined, isGuess: true };
  }
}
