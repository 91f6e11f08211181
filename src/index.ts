import { jsonSchemaOf } from "./config/json-schema.js";
import { compareConfigs, type Review, type ReviewOptions } from "./config/review/compare.js";
import { CONNECTORS } from "./connectors.js";
import { RecipientKeeper } from "./engine/access/sharing/recipients.js";
import { Sharing, type SharingOptions } from "./engine/access/sharing/sharing.js";
import { TokenKeeper } from "./engine/access/tokens.js";
import { type FailureLog, failureLog } from "./engine/commands/failure-log.js";
import { type Inspection, type InspectOptions, inspectWith } from "./engine/commands/inspect-file.js";
import { ConfigEditor } from "./engine/config-editor.js";
import { DatasetEditor } from "./engine/dataset-editor.js";
import { Engine, type EngineOptions } from "./engine/engine.js";
import { Service } from "./engine/service/service.js";
import { UnitWorker, type WorkerName, type WorkerOptions } from "./engine/tasks/worker.js";
import { TransferAdder } from "./engine/transfer-adder.js";

export type { Scope } from "./config/config.js";
export type { DatasetEntity, DatasetListing } from "./config/datasets.js";
export type { MemberText } from "./config/editing/member-editor.js";
export {
  type ColumnFilter,
  type ConnectionKind,
  FILTER_TESTS,
  type TransferChoices,
  type TransferOptions,
} from "./config/editing/transfer-form.js";
export { ConfigError, type Problem } from "./config/problems.js";
export type { Alert } from "./domain/alert.js";
export type { BackfillRequest, BackfillStatus, Impact } from "./domain/backfill.js";
export type { Consent } from "./domain/consent.js";
export type { Definition, WrittenDefinition } from "./domain/definition.js";
export type { ChangeCounts, Delivered } from "./domain/delivered.js";
export type { Difference } from "./domain/drift.js";
export type { ColumnEffect, EditEffect, RowEffect } from "./domain/edit-effect.js";
export type { ErasedPlace, ErasureRecord } from "./domain/erasure.js";
export { type ErrorCode, FreshetError } from "./domain/errors.js";
export type { Excluded } from "./domain/excluded.js";
export type { Exposure } from "./domain/exposure.js";
export type { Failure } from "./domain/failure.js";
export type { Freshness } from "./domain/freshness.js";
export type { Advice, NextStep } from "./domain/next-step.js";
export type { Notice } from "./domain/notice.js";
export type { Blocker, Extent, ForecastLine, Plan, Uncounted } from "./domain/plan.js";
export type { Reason, ReasonCode } from "./domain/reasons.js";
export type { Receipt } from "./domain/receipt.js";
export type { Access, Profile, Recipient } from "./domain/recipient.js";
export type { Event, LogLine, Recommendation, Run } from "./domain/run.js";
export type { Cell, SampleColumn } from "./domain/sample.js";
export type { SliceState } from "./domain/slice-state.js";
export type { Concern, ConcernCode, FlagConsent, Standing, StandingCode } from "./domain/standing.js";
export type { UpcomingRun } from "./domain/upcoming-run.js";
export type { Revertible, WithdrawalReport } from "./domain/withdrawal.js";
export type { Unrevoked } from "./engine/access/grants.js";
export type { Served } from "./engine/access/sharing/authorize.js";
export { addressOf, type TableName } from "./engine/access/sharing/catalog.js";
export type { ChangesRequest, FeedPoint } from "./engine/access/sharing/change-feed.js";
export { Denial } from "./engine/access/sharing/denial.js";
export type { RecipientSession as Visit } from "./engine/access/sharing/recipient-session.js";
export type { OpenShare, RecipientRequest, RecipientStanding } from "./engine/access/sharing/recipients.js";
export type { SharedChanges, SharedFile, SharedTable } from "./engine/access/sharing/sharing.js";
export { noHistory, type VersionRequest } from "./engine/access/sharing/versions.js";
export { ROLES, type Role, type TokenRecord } from "./engine/access/tokens.js";
export type { ArchiveSize } from "./engine/archive/size.js";
export type { BackfillDetail, BackfillSummary } from "./engine/backfills/summary.js";
export type { SlotUsage, UnusedSlot } from "./engine/change-log/slot-usage.js";
export type {
  Activity,
  EntityActivity,
  Headway,
  ScheduleStatus,
  TransferActivity,
} from "./engine/commands/activity.js";
export type { Calendar, CalendarSlice, SliceCondition } from "./engine/commands/calendar.js";
export type { ConnectionCheck, WorkersCheck } from "./engine/commands/connection-check.js";
export type { DatasetBackfill, DatasetBackfillRequest } from "./engine/commands/dataset-backfill.js";
export type { DeliveredFile, FileQuery } from "./engine/commands/delivered-files.js";
export type { Dismissal } from "./engine/commands/dismiss.js";
export type { GapDismissal } from "./engine/commands/dismiss-gaps.js";
export type { EraseRequest } from "./engine/commands/erase.js";
export type { Flagging } from "./engine/commands/flag.js";
export type { SourceInspection, SourceQuery } from "./engine/commands/inspect-source.js";
export type { Managed } from "./engine/commands/manage-backfill.js";
export type { PruneRequest, Pruning } from "./engine/commands/prune.js";
export type { ReceiptQuery } from "./engine/commands/receipts.js";
export type { EntitySample, SampleRequest } from "./engine/commands/sample.js";
export type { PlanRequest } from "./engine/commands/scope-runs.js";
export type { EntityStatus } from "./engine/commands/status.js";
export type { Undoing, UndoRequest } from "./engine/commands/undo.js";
export type { KeptOut } from "./engine/commands/undone-status.js";
export type { Verification, VerifyRequest } from "./engine/commands/verify.js";
export type { ConfigEditor, EditPreview, EntityPreview, TransferText } from "./engine/config-editor.js";
export type { Progress } from "./engine/context/context.js";
export type { Stoppage } from "./engine/context/stoppage.js";
export { type DatasetEditor, type DatasetEffect, type DatasetPreview, EFFECT_KINDS } from "./engine/dataset-editor.js";
export type {
  BackfillQuery,
  Engine as Freshet,
  EngineOptions as FreshetOptions,
  Runs,
  TransferStatus,
} from "./engine/engine.js";
export type { Leftover } from "./engine/lifecycle/leftovers.js";
export type { Retiring } from "./engine/lifecycle/retire.js";
export type { RetiredPlace, RetireRequest } from "./engine/lifecycle/retire-place.js";
export type { InactivePlace } from "./engine/lifecycle/update-inactive.js";
export type { Gap } from "./engine/run/gaps.js";
export type { Preview } from "./engine/run/preview.js";
export type { NewTransferPreview, TransferAdder } from "./engine/transfer-adder.js";
export type {
  FailureLog,
  Inspection,
  InspectOptions,
  RecipientKeeper,
  Review,
  ReviewOptions,
  Service,
  Sharing,
  SharingOptions,
  TokenKeeper,
  UnitWorker,
  WorkerName,
  WorkerOptions,
};

/** Reads and checks a config, and throws a `ConfigError` if it has problems. Nothing stays open between calls. */
export function openFreshet(options: EngineOptions = {}): Engine {
  return new Engine(CONNECTORS, options);
}

/** The same for `freshet serve`'s work in the background: schedules, stored backfills and alerts. */
export function openService(options: EngineOptions = {}): Service {
  return new Service(CONNECTORS, options);
}

/** The same for `freshet worker`. */
export function openWorker(options: WorkerOptions = {}): UnitWorker {
  return new UnitWorker(CONNECTORS, options);
}

/** Reads, previews and saves one transfer's YAML at a time. It reads the file afresh at every call. */
export function openConfigEditor(options: EngineOptions = {}): ConfigEditor {
  return new ConfigEditor(CONNECTORS, options);
}

/** The same for one dataset's YAML. */
export function openDatasetEditor(options: EngineOptions = {}): DatasetEditor {
  return new DatasetEditor(CONNECTORS, options);
}

/** The same for a transfer that the config doesn't have yet. */
export function openTransferAdder(options: EngineOptions = {}): TransferAdder {
  return new TransferAdder(CONNECTORS, options);
}

/** What an edit would do, from two configs alone: it needs no state, secret or network. */
export function reviewEdit(options: ReviewOptions): Review {
  return compareConfigs(CONNECTORS, options);
}

/** How a local file would be read. It needs no state, and a config only for an entity's settings. */
export function inspectFile(path: string, options: InspectOptions = {}): Promise<Inspection> {
  return inspectWith(CONNECTORS, path, options);
}

/** The config's JSON Schema. */
export function configSchema(): object {
  return jsonSchemaOf(CONNECTORS);
}

export function openTokens(options: EngineOptions = {}): TokenKeeper {
  return new TokenKeeper(CONNECTORS, options);
}

export function openRecipients(options: EngineOptions = {}): RecipientKeeper {
  return new RecipientKeeper(CONNECTORS, options);
}

/** What recipients may read, for a server of the Delta Sharing protocol. */
export function openSharing(options: SharingOptions = {}): Sharing {
  return new Sharing(CONNECTORS, options);
}

/** For errors that a caller of the engine catches, which may quote a secret. */
export function openFailureLog(options: Parameters<typeof failureLog>[1]): FailureLog {
  return failureLog(CONNECTORS, options);
}
