import type { Change } from "../../../state/intents.js";
import type { SpillMap } from "../../../state/spill-map.js";
import type { Circumstances, Consent } from "../../domain/consent.js";
import type { Definition } from "../../domain/definition.js";
import type { Entitlement, Where } from "../../domain/entitlement.js";
import type { Generation } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import type { Forecast } from "../../domain/plan.js";
import type { GlobEffect } from "../../domain/reasons.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import type { Column } from "../../domain/type-model.js";
import type { NoticeWriter } from "../targets/notices.js";
import type { Revisions } from "./slices.js";

/** How one kind of source reaches one kind of share. The rest of the engine is the same for all of them. */
export interface Delivery {
  readonly keeper: Keeper;
  readonly revisions: Revisions;
  readonly notices: NoticeWriter;
  readonly pruner: Pruner;
  /** The route's definition, with the facts that the source adds. Where it can't be reached, the baseline's stand. */
  define(): Promise<Defined>;
  /** Fails unless the source can be read. */
  probe(): Promise<void>;
  /** Changes nothing. It may rely on what it saw of the source before, until `forget`. */
  plan(snapshot: EntitySnapshot, spec: RunSpec): Promise<Planned>;
  forget(): void;
}

export interface Defined {
  readonly definition: Definition;
  /** Why the source couldn't be asked. */
  readonly unreachable?: string;
  /** What the source won't show. */
  readonly hidden?: string;
}

/** Looks after an entity's part of a share, whatever fills it. */
export interface Keeper {
  /** Undefined when the share holds nothing for the entity, and without a mark when Freshet didn't write it. */
  inspect(): Promise<{ readonly mark?: string } | undefined>;
  /** What is there, read from the share itself, for when the state can't say. */
  inventory(): Promise<TargetInventory>;
  /** Gives a generation that was made from a census what the private place has for it. */
  adopt?(generation: Generation, inventory: TargetInventory): Promise<void>;
  /** Brings the live ledger into line with the share after a run that was cut off. */
  reconcile?(live: Generation): Promise<void>;
  /** What the private place holds generations under. Other names may be among them. */
  generations(): Promise<string[]>;
  drop(generation: string): Promise<void>;
  /** Removes what finished or killed runs have left in the share. */
  tidy(): Promise<void>;
}

/** Takes excluded data out of the live generation, without the source. */
export interface Pruner {
  /** How many rows came from one of `files`, or aren't admitted by `where`. A share of files has none. */
  countRows(live: Generation, files: SpillMap<LedgerRecord>, where: Where): Promise<number>;
  /** Whether `remove` would also let in a reader who has been added to the config. */
  admitsReaders?(): boolean;
  /** `change` has the baseline and the evidence that stand afterwards. */
  remove(live: Generation, pruneSpec: PruneSpec, change: Omit<Change, "generation">): Promise<void>;
  /** Does what is left of a removal that was cut off after its commit. */
  finish(live: Generation): Promise<void>;
}

/** What a prune removes: some files, and all that an entitlement leaves out. */
export interface PruneSpec extends Entitlement {
  readonly files: SpillMap<LedgerRecord>;
  /** Columns that `select` leaves out, and that are withheld rather than destroyed. */
  readonly spared: readonly string[];
}

export interface TargetInventory {
  readonly columns: readonly Column[];
  readonly rows: number;
  readonly files: number;
  /** The generation that the private place has the table's withheld columns under, and their names. */
  readonly annex?: { readonly generation: string; readonly withheld: readonly string[] };
  pages(): AsyncIterable<readonly LedgerRecord[]>;
}

export interface Planned {
  readonly forecast: Forecast;
  readonly circumstances: Circumstances;
  readonly globs?: GlobEffect;
  /** Stores what planning found out, such as why a file has gone. A real run does so even when it is blocked. */
  remember?(): void;
  execute(attempt: Attempt): Promise<void>;
  /** Reads and checks as `execute` does, and changes nothing. Absent where the forecast has all that can block it. */
  dryRun?(attempt: Attempt & Required<Pick<Attempt, "dryRun">>): Promise<void>;
}

/** What the shrink guard was given for one commit. `forecast` is as it stood once the rows had been read. */
export interface RowCount {
  readonly before: number;
  readonly after: number;
  readonly forecast: Forecast;
}

/** One try at carrying out a plan. */
export interface Attempt {
  /** After any adoption: the share then holds the `live` generation, or nothing. */
  readonly snapshot: EntitySnapshot;
  readonly spec: RunSpec;
  readonly consent: Consent;
  /** The id of the backfill or rollback, the same in every try; for a sync, of the run. */
  readonly id: string;
  /** Kept up to date, so that a failed run can say what it did. */
  readonly done: { filesLoaded: number; filesRemoved: number; rows: number; bytes: number };
  /** Set in a dry run, which stops before each commit and collects its counts here. */
  readonly dryRun?: { readonly counts: RowCount[] };
  warn(warning: string): void;
}
