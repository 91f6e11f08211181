import { namesOf, type Scope, type Selected, select } from "../config/config.js";
import { type DatasetListing, listDatasets } from "../config/datasets.js";
import { describeProblem, type Problem } from "../config/problems.js";
import type { ConfigWatch } from "../config/watch.js";
import type { BackfillRequest } from "../domain/backfill.js";
import type { Consent, Seen } from "../domain/consent.js";
import type { ErasureRecord } from "../domain/erasure.js";
import type { RunKind } from "../domain/plan.js";
import type { Receipt } from "../domain/receipt.js";
import type { LogLine, Names, Run } from "../domain/run.js";
import type { Connectors } from "../ports/connector.js";
import { abandonLocation } from "./archive/store-location.js";
import { type BackfillDetail, type BackfillSummary, detailOf } from "./backfills/summary.js";
import { type Activity, activityOf, type ScheduleStatus } from "./commands/activity.js";
import { requestBackfill } from "./commands/backfill.js";
import { type Calendar, calendarOf } from "./commands/calendar.js";
import {
  type ConnectionCheck,
  checkConnections,
  checkWorkers,
  type WorkersCheck,
} from "./commands/connection-check.js";
import {
  type DatasetBackfill,
  type DatasetBackfillRequest,
  planDatasetBackfill,
  submitDatasetBackfill,
} from "./commands/dataset-backfill.js";
import { type DeliveredFile, deliveredFiles, type FileQuery } from "./commands/delivered-files.js";
import { type Dismissal, dismiss, requireNote } from "./commands/dismiss.js";
import { dismissGaps, type GapDismissal } from "./commands/dismiss-gaps.js";
import { checkEdit, type EditCheck, type EditCheckOptions } from "./commands/edit/check-edit.js";
import { type EraseRequest, erase, listErasures } from "./commands/erase.js";
import { type Flagging, flag, unflag } from "./commands/flag.js";
import {
  type HistoryCursor,
  type HistoryPage,
  historyPage,
  recordDatasetEdit,
  recordEdit,
  runLog,
} from "./commands/history.js";
import { inspectSource, type SourceInspection, type SourceQuery } from "./commands/inspect-source.js";
import { type BackfillQuery, listBackfills } from "./commands/list-backfills.js";
import { cancel, findBackfill, type Managed, pause, remove, resume, retry } from "./commands/manage-backfill.js";
import { type PruneRequest, type Pruning, prune } from "./commands/prune.js";
import { listReceipts, type ReceiptQuery } from "./commands/receipts.js";
import { type RecordedReasons, recordedReasons } from "./commands/recorded-reasons.js";
import { checkRetireScope, reinstateScope, retireScope } from "./commands/retire-scope.js";
import { type EntitySample, type SampleRequest, sampleShares } from "./commands/sample.js";
import { setPaused } from "./commands/schedule.js";
import {
  type PlanKind,
  type PlanRequest,
  type Plans,
  planScope,
  type Runs,
  runScope,
  submitScope,
  updateScope,
  withUpkeep,
} from "./commands/scope-runs.js";
import { type ScopeStatus, scopeStatus } from "./commands/scope-status.js";
import { Scopes } from "./commands/scopes.js";
import {
  backUpState,
  eraseAfterRestore,
  restoreState,
  type StateBackup,
  type StateRestore,
} from "./commands/state-backup.js";
import type { TransferStatus } from "./commands/status.js";
import type { StatusOptions } from "./commands/status-checks.js";
import type { Undoing, UndoRequest } from "./commands/undo.js";
import { undoScope } from "./commands/undo-scope.js";
import { type Verification, type VerifyRequest, verify } from "./commands/verify.js";
import type { Context } from "./context/context.js";
import { type EngineOptions, NO_LOG, watchFor } from "./context/engine-options.js";
import { withContext } from "./context/open-context.js";
import { type Stoppage, splitByStoppage } from "./context/stoppage.js";
import { markGrantsUnchecked } from "./entity/placements.js";
import type { Retiring } from "./lifecycle/retire.js";
import type { RetireRequest } from "./lifecycle/retire-place.js";
import { forgetSlot } from "./lifecycle/retire-slots.js";
import { runEntity } from "./run/run-entity.js";
import { runWithBackfills } from "./run/stored-backfills.js";

export type { BackfillQuery, EngineOptions, Runs, TransferStatus };

const ACTIONS = { pause, resume, cancel, retry, delete: remove } as const;

/**
 * One method for each command, giving what that prints under `--json`. An entity that fails or is blocked is in the
 * result, and doesn't stop the others. Only a bad config, scope or state throws, as a `FreshetError`.
 */
export class Engine {
  readonly #options: EngineOptions;
  readonly #watch: ConfigWatch;
  readonly #scopes: Scopes;

  /** An engine that belongs to a service shares the service's `watch`, and leaves sending alerts to the service. */
  constructor(connectors: Connectors, options: EngineOptions = {}, watch?: ConfigWatch) {
    this.#options = options;
    this.#watch = watch ?? watchFor(connectors, options);
    this.#scopes = new Scopes(this.#watch, options, watch !== undefined);
  }

  /** Warnings about settings in the config that are probably mistakes. */
  get warnings(): readonly Problem[] {
    return this.#watch.latest().warnings;
  }

  /** The entities in a scope. */
  entities(scope: Scope = {}): { readonly transfer: string; readonly entity: string }[] {
    return select(this.#watch.latest(), scope).map(namesOf);
  }

  /** Each dataset, with the entities that use it. */
  datasets(): DatasetListing[] {
    return listDatasets(this.#watch.latest());
  }

  /** What a source has at a location. It needs no entity, and opens no state. */
  inspectSource(query: SourceQuery): Promise<SourceInspection> {
    const { log = NO_LOG, signal = new AbortController().signal } = this.#options;
    return inspectSource({ config: this.#watch.latest(), log, signal }, query);
  }

  async checkConnections(scope: Scope = {}): Promise<{ connections: ConnectionCheck[]; workers?: WorkersCheck }> {
    const connections = (await this.#scopes.each("reads", scope, checkConnections)).flat();
    const workers = await this.#scopes.within("reads", scope, checkWorkers);
    return { connections, ...(workers && { workers }) };
  }

  /**
   * Syncs each entity, or backfills it if this is its first run, or it is flagged or due under `auto`. Then runs the
   * stored backfills that are due, and brings leftovers and stopped entities' places up to date.
   */
  run(scope: Scope = {}, consent: Consent = {}): Promise<Runs> {
    return this.#run(
      scope,
      "sync",
      (context, one) => runWithBackfills(context, one, consent),
      (context) => updateScope(context, scope, consent),
    );
  }

  /** A full backfill, or one of `request.range`: now, or at `request.at`. */
  backfill(scope: Scope, request: BackfillRequest = {}): Promise<Runs> {
    return this.#run(scope, "backfill", (context, one) => requestBackfill(context, one, request));
  }

  rollback(scope: Scope, consent: Consent = {}): Promise<Runs> {
    return this.#run(scope, "rollback", (context, one) => runEntity(context, one, { kind: "rollback", consent }));
  }

  /**
   * What `run`, `backfill` or `rollback` would do, or with `nextRun` the backfill that a flag leads to. Unless it is
   * `quick`, or of a `repair`, it reads the rows that the run would.
   */
  async plan(scope: Scope = {}, kind: PlanKind = "run", request: PlanRequest = {}): Promise<Plans> {
    return this.#scopes.within("reads", scope, (context) => planScope(context, scope, kind, request));
  }

  /** Compares source and share, raises or clears `drift`, and with `repair` redoes what differs. */
  async verify(scope: Scope, request: VerifyRequest = {}): Promise<{ verifications: Verification[] }> {
    return {
      verifications: await this.#scopes.decide("writes", scope, (context, one) => verify(context, one, request)),
    };
  }

  /** Lists backfills, newest first. */
  listBackfills(query: BackfillQuery = {}): Promise<{ backfills: BackfillSummary[] }> {
    return this.#scopes.within("reads", query, async (context, selected) => ({
      backfills: listBackfills(context, selected, query),
    }));
  }

  showBackfill(id: string): Promise<{ backfill: BackfillDetail }> {
    return this.#scopes.within("reads", {}, async (context) => ({
      backfill: detailOf(context.state, findBackfill(context, id)),
    }));
  }

  /** Checks a backfill against the gate and stores it, for `freshet serve` or the next run to start. */
  submitBackfill(scope: Scope, request: BackfillRequest): Promise<{ runs: Run[] }> {
    return this.#scopes.within("writes", scope, async (context) => ({
      runs: await submitScope(context, scope, request),
    }));
  }

  /** What `submitDatasetBackfill` would lead to for each entity. Unless it is `quick`, it reads the rows. */
  planDatasetBackfill(
    dataset: string,
    request: DatasetBackfillRequest,
    options: Pick<PlanRequest, "quick"> = {},
  ): Promise<Plans> {
    return this.#scopes.within("reads", {}, async (context) => ({
      plans: await planDatasetBackfill(context, dataset, request, options),
    }));
  }

  /** Flags or stores a full backfill of some of a dataset's entities, with a result for each. */
  submitDatasetBackfill(dataset: string, request: DatasetBackfillRequest): Promise<{ results: DatasetBackfill[] }> {
    return this.#scopes.within("writes", {}, async (context) => ({
      results: await submitDatasetBackfill(context, dataset, request),
    }));
  }

  /**
   * Acts on a backfill. `resume` and `retry` run it with any consent that it lacked, or with `defer` leave that to
   * `freshet serve`.
   */
  manageBackfill(
    action: keyof typeof ACTIONS,
    id: string,
    consent: Consent = {},
    { defer = false } = {},
  ): Promise<Managed> {
    return this.#scopes.within("writes", {}, async (context) => ACTIONS[action](context, id, { consent, defer }));
  }

  /** What is running, due and recommended. It reads only the state, so it is cheap. */
  activity(scope: Scope = {}): Promise<Activity> {
    return this.#scopes.within("reads", scope, async (context, selected) => activityOf(context, this.#watch, selected));
  }

  /** Each entity's reasons for a backfill, as far as the state and the config tell. It is as cheap as `activity`. */
  recordedReasons(scope: Scope = {}): Promise<RecordedReasons[]> {
    return this.#scopes.each("reads", scope, recordedReasons);
  }

  async calendar(scope: Scope): Promise<{ calendars: Calendar[] }> {
    return { calendars: await this.#scopes.each("reads", scope, calendarOf) };
  }

  /** Each entity's columns and first rows, read from the share itself. It takes no lease, and stores and logs nothing. */
  sample(scope: Scope, request: SampleRequest = {}): Promise<{ samples: EntitySample[] }> {
    return this.#scopes.within("reads", scope, async (context, selected) => ({
      samples: await sampleShares(context, selected, request),
    }));
  }

  /** Pauses or resumes schedules. A paused schedule starts no run, but commands and stored backfills still run. */
  setSchedulePaused(scope: Scope, paused: boolean): Promise<{ schedules: ({ transfer: string } & ScheduleStatus)[] }> {
    return this.#scopes.within("writes", scope, async (context, selected) => ({
      schedules: setPaused(context, selected, paused),
    }));
  }

  /** The columns that the config names and the source lacks, and what the config changes in what has been delivered. */
  checkEdit(scope: Scope, options: EditCheckOptions = {}): Promise<{ checks: EditCheck[] }> {
    return this.#scopes.within("reads", scope, async (context, selected) => ({
      checks: await checkEdit(context, selected, options),
    }));
  }

  /** Records in the history who has edited a transfer. */
  recordEdit(transfer: string, message: string): Promise<void> {
    return this.#scopes.within("writes", { transfers: [transfer] }, async (context, selected) =>
      recordEdit(context, selected, message),
    );
  }

  /** The same for a dataset, in the history of each entity that uses it. */
  recordDatasetEdit(dataset: string): Promise<void> {
    return this.#scopes.within("writes", {}, async (context) => recordDatasetEdit(context, dataset));
  }

  /** Each entity's status, and any leftovers. The scope may name an entity that has been removed from the config. */
  status(scope: Scope = {}, options: StatusOptions = {}): Promise<ScopeStatus> {
    return this.#scopes.known("reads", scope, (context, known) => scopeStatus(context, known, options));
  }

  /** The entities in a scope, with those that only the state still has. */
  knownEntities(scope: Scope = {}): Promise<Names[]> {
    return this.#scopes.known("reads", scope, async (_context, known) => [...known]);
  }

  /** The disabled and retired entities that a scope asks for by name, and whose runs would be blocked. */
  stopped(scope: Scope): Promise<Stoppage[]> {
    return this.#scopes.within(
      "reads",
      scope,
      async ({ state }, selected) => splitByStoppage(state, scope, selected).refused,
    );
  }

  /** Stops entities for good and revokes Freshet's grants. They needn't be in the config, but their shares must. */
  async retire(scope: Scope, request: RetireRequest = {}): Promise<{ retirements: Retiring[] }> {
    checkRetireScope(scope, request);
    return this.#scopes.known(request.dryRun ? "reads" : "writes", scope, async (context, known) => ({
      retirements: await retireScope(context, scope, known, request),
    }));
  }

  /** Undoes a retirement. After a purge, the next run is a first run. */
  reinstate(scope: Scope): Promise<{ retirements: Retiring[] }> {
    return this.#scopes.known("writes", scope, async (context, known) => ({
      retirements: await reinstateScope(context, known),
    }));
  }

  /** Flags "backfill on next run". The consent is stored with the flag. */
  async flag(scope: Scope, consent: Consent = {}, description?: string): Promise<{ flags: Flagging[] }> {
    const work = (context: Context, one: Selected): Promise<Flagging> => flag(context, one, consent, description);
    return { flags: await this.#scopes.decide("writes", scope, work, { sharesReads: true }) };
  }

  async unflag(scope: Scope): Promise<{ flags: Flagging[] }> {
    return { flags: await this.#scopes.each("writes", scope, unflag) };
  }

  async dismiss(scope: Scope, note: string, seen: Seen = {}): Promise<{ dismissals: Dismissal[] }> {
    requireNote(note, "no backfill is needed");
    return {
      dismissals: await this.#scopes.decide("writes", scope, (context, one) => dismiss(context, one, note, seen)),
    };
  }

  /** Removes from the live data what the config now excludes, without reading the source. */
  async prune(scope: Scope, request: PruneRequest = {}): Promise<{ prunes: Pruning[] }> {
    return {
      prunes: await this.#scopes.decide(request.dryRun ? "reads" : "writes", scope, (context, one) =>
        prune(context, one, request),
      ),
    };
  }

  /** Removes matching rows from the shares, the archive and the state, for good, and keeps them out. */
  erase(scope: Scope, request: EraseRequest = {}): Promise<{ erasures: ErasureRecord[] }> {
    return this.#scopes.known(request.dryRun ? "reads" : "writes", scope, async (context, known) => ({
      erasures: await erase(context, scope, known, request),
    }));
  }

  /** The record of each erasure, newest first. */
  erasures(scope: Scope = {}): Promise<{ erasures: ErasureRecord[] }> {
    return this.#scopes.known("reads", scope, async (context, known) => ({
      erasures: listErasures(context, known, "all"),
    }));
  }

  /** Takes back what one file or one sync delivered, without reading the source, and keeps that out. */
  async undo(scope: Scope, request: UndoRequest): Promise<{ undos: Undoing[] }> {
    return {
      undos: await this.#scopes.within(request.dryRun ? "reads" : "writes", scope, (context, selected) =>
        undoScope(context, scope, selected, request),
      ),
    };
  }

  /** The source files that one entity has delivered. */
  deliveredFiles(scope: Scope, query: FileQuery = {}): Promise<{ files: DeliveredFile[] }> {
    return this.#scopes.within("reads", scope, async (context, selected) => ({
      files: deliveredFiles(context, selected, query),
    }));
  }

  /** Records that the gaps in some slices, or in longer periods, can't be filled. */
  async dismissGaps(scope: Scope, periods: readonly string[], note: string): Promise<{ dismissals: GapDismissal[] }> {
    requireNote(note, "the gap can't be filled");
    return this.#scopes.within("writes", scope, async (context, selected) => ({
      dismissals: await dismissGaps(context, selected, periods, note),
    }));
  }

  /** What each customer got and when, oldest first. The scope may name entities that are retired, or have left the config. */
  receipts(scope: Scope, query: ReceiptQuery = {}): Promise<{ receipts: Receipt[] }> {
    return this.#scopes.known("reads", scope, async (context, known) => ({
      receipts: listReceipts(context, known, query),
    }));
  }

  /** The latest runs and events, newest first. `after` has the ids of the last ones on the page before. */
  history(scope: Scope = {}, limit = 50, after: HistoryCursor = {}): Promise<HistoryPage> {
    return this.#scopes.known("reads", scope, async (context, known) => historyPage(context, known, limit, after));
  }

  /** One run's log. Logs are kept for 30 days. */
  runLog(scope: Scope, run: string): Promise<{ lines: LogLine[] }> {
    return this.#scopes.within("reads", scope, async (context, selected) => ({
      lines: runLog(context, selected, run),
    }));
  }

  /** Writes the state to one file, with an archive that lies in `stateDir`. */
  backUpState(file: string): Promise<StateBackup> {
    return backUpState(this.#watch.latest(), file);
  }

  /** Replaces the state with a backup. `replaced` is where the previous state has been kept. */
  async restoreState(file: string): Promise<StateRestore> {
    const result = await restoreState(this.#watch.latest(), file);
    return withContext(this.#watch, this.#options, "writes", async (context) => {
      markGrantsUnchecked(context.state);
      return { ...result, ...(await eraseAfterRestore(context)) };
    });
  }

  /** Gives up the files in the archive's former store. `abandoned` is that store, or null if the state names none. */
  abandonArchive(): Promise<{ abandoned: string | null }> {
    return withContext(this.#watch, this.#options, "writes", async ({ state }) => ({
      abandoned: abandonLocation(state),
    }));
  }

  /** Takes a replication slot that no entity uses out of the state. It is left on its server. */
  forgetSlot(slot: string): Promise<{ forgotten: string }> {
    return withContext(this.#watch, this.#options, "writes", async (context) => {
      forgetSlot(context, slot);
      return { forgotten: slot };
    });
  }

  async #run(
    scope: Scope,
    kind: RunKind,
    work: (context: Context, selected: Selected) => Promise<Run[]>,
    afterwards?: (context: Context) => Promise<Partial<Runs>>,
  ): Promise<Runs> {
    for (const warning of this.warnings) this.#options.log?.warn(describeProblem(warning));
    return this.#scopes.within("writes", scope, async (context, selected) =>
      withUpkeep(context, selected, {
        ...(await runScope(context, scope, kind, work)),
        ...(await afterwards?.(context)),
      }),
    );
  }
}
