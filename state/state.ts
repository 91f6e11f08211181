import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { explain } from "../src/domain/errors.js";
import type { ExpiryRule } from "../src/domain/expiry-rule.js";
import { Accesses } from "./accesses.js";
import { Backfills } from "./backfills.js";
import { Chunks } from "./chunks.js";
import { Contents } from "./contents.js";
import { Database } from "./database.js";
import { Entities } from "./entities.js";
import { ErasureFiles } from "./erasure-files.js";
import { Erasures } from "./erasures.js";
import { Flags } from "./flags.js";
import { Gaps } from "./gaps.js";
import { Generations } from "./generations.js";
import { History } from "./history.js";
import { Intents } from "./intents.js";
import { Leases } from "./leases.js";
import { Ledger } from "./ledger.js";
import { LogFeeds } from "./log-feeds.js";
import { LogSlots } from "./log-slots.js";
import { Logs } from "./logs.js";
import { Messages } from "./messages.js";
import { Notices } from "./notices.js";
import { Outbox } from "./outbox.js";
import { QueuedRuns } from "./queued-runs.js";
import { Receipts } from "./receipts.js";
import { Recipients } from "./recipients.js";
import { Renames } from "./renames.js";
import { Schedules } from "./schedules.js";
import { Segments } from "./segments.js";
import { Slices } from "./slices.js";
import { Tokens } from "./tokens.js";
import { Trims } from "./trims.js";
import { UndoneFiles } from "./undone-files.js";

type Fact =
  /** The secret from which `_freshet_id` is derived. */
  | "rowIdKey"
  /** The secret of each share that has a hashed column. */
  | "maskKeys"
  /** The name of this state's folder in an archive store that the config names. */
  | "archiveFolder"
  /** The store that the archive's files are in. */
  | "archiveLocation"
  /** When the archive was last searched for what `keepUnusedFor` lets go. */
  | "retentionAt"
  /** The files in the archive's folder that the last search found, and that the state didn't know. */
  | "archiveOrphans"
  /** It is `due` while the archive's store may have the temporary files of a write that was cut off. */
  | "archiveSweep"
  /** The public keys that check the URLs and refresh tokens of Delta Sharing. */
  | "ticketKeys"
  /** The versions that recipients have lately asked for by number. */
  | "pinnedVersions"
  /** Where the service last listened, for the links in alerts. */
  | "serviceUrl"
  /** The ids of the alerts' destinations, as the config last had them. */
  | "destinations";

export function statePath(stateDir: string): string {
  return join(stateDir, "state.db");
}

/** Everything that Freshet remembers between runs. Several processes may have it open. */
export class State {
  readonly entities: Entities;
  readonly generations: Generations;
  readonly intents: Intents;
  readonly segments: Segments;
  readonly chunks: Chunks;
  readonly trims: Trims;
  readonly logSlots: LogSlots;
  readonly logFeeds: LogFeeds;
  readonly flags: Flags;
  readonly backfills: Backfills;
  readonly history: History;
  readonly receipts: Receipts;
  readonly slices: Slices;
  readonly gaps: Gaps;
  readonly undoneFiles: UndoneFiles;
  readonly notices: Notices;
  readonly queuedRuns: QueuedRuns;
  readonly logs: Logs;
  readonly outbox: Outbox;
  readonly schedules: Schedules;
  readonly tokens: Tokens;
  readonly recipients: Recipients;
  readonly accesses: Accesses;
  readonly erasures: Erasures;
  readonly messages: Messages;
  readonly renames: Renames;
  readonly leases: Leases<number>;
  readonly claims: Leases<string>;
  readonly #database: Database;

  private constructor(database: Database, erasureFiles?: ErasureFiles) {
    this.#database = database;
    this.entities = new Entities(database);
    this.generations = new Generations(database);
    this.intents = new Intents(database);
    this.segments = new Segments(database);
    this.chunks = new Chunks(database);
    this.trims = new Trims(database);
    this.logSlots = new LogSlots(database);
    this.logFeeds = new LogFeeds(database);
    this.flags = new Flags(database);
    this.backfills = new Backfills(database);
    this.history = new History(database);
    this.receipts = new Receipts(database);
    this.slices = new Slices(database);
    this.gaps = new Gaps(database);
    this.undoneFiles = new UndoneFiles(database);
    this.notices = new Notices(database);
    this.queuedRuns = new QueuedRuns(database);
    this.logs = new Logs(database);
    this.outbox = new Outbox(database);
    this.schedules = new Schedules(database);
    this.tokens = new Tokens(database);
    this.recipients = new Recipients(database);
    this.accesses = new Accesses(database);
    this.erasures = new Erasures(database, erasureFiles);
    this.messages = new Messages(database);
    this.renames = new Renames(database);
    this.leases = new Leases(database, "leases");
    this.claims = new Leases(database, "claims");
  }

  /** Without `create`, a state that doesn't exist yet opens empty and leaves nothing on disk. */
  static open(stateDir: string, { create }: { readonly create: boolean }): State {
    const path = statePath(stateDir);
    try {
      if (!create && !existsSync(path)) return new State(new Database(":memory:"));
      mkdirSync(stateDir, { recursive: true, mode: 0o700 });
      const state = new State(new Database(path), new ErasureFiles(stateDir));
      try {
        state.erasures.adoptFiles();
        return state;
      } catch (error) {
        state.close();
        throw error;
      }
    } catch (error) {
      throw explain(error, `Opening the state in ${stateDir}`);
    }
  }

  ledger(owner: string): Ledger {
    return new Ledger(this.#database, owner);
  }

  contents(owner: string): Contents {
    return new Contents(this.#database, owner);
  }

  /**
   * The keys that an entity has removed from a place, and of which the store keeps old versions. Only each record's
   * `key` is used.
   */
  oldVersions(entity: number, place: string): Ledger {
    return this.ledger(`old-versions/${entity}/${place}`);
  }

  /** The files that a file share had at its last receipt. */
  receiptedFiles(entity: number, place: string): Ledger {
    return this.ledger(`receipted/${entity}/${place}`);
  }

  lastExpiryRules(source: string): ExpiryRule[] | undefined {
    const row = this.#database.get<{ rules: string }>("SELECT rules FROM expiry_rules WHERE source = ?", source);
    return row && (JSON.parse(row.rules) as ExpiryRule[]);
  }

  saveExpiryRules(source: string, rules: readonly ExpiryRule[]): void {
    this.#database.run("INSERT OR REPLACE INTO expiry_rules VALUES (?, ?)", source, JSON.stringify(rules));
  }

  /** A value that changes whenever any process writes to the state. */
  version(): string {
    return JSON.stringify(this.#database.get("SELECT data_version, total_changes() FROM pragma_data_version"));
  }

  fact(name: Fact): string | undefined {
    return this.#database.get<{ value: string }>("SELECT value FROM facts WHERE name = ?", name)?.value;
  }

  setFact(name: Fact, value: string): void {
    this.#database.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value);
  }

  /** A fact that is a random text, which is made when it is first asked for. */
  randomFact(name: Fact): string {
    if (this.fact(name) === undefined)
      this.#database.run("INSERT OR IGNORE INTO facts VALUES (?, lower(hex(randomblob(16))))", name);
    return String(this.fact(name));
  }

  /** Does reads that all see the state as it was at one moment. */
  snapshot<Result>(work: () => Result): Result {
    return this.#database.snapshot(work);
  }

  transaction<Result>(work: () => Result): Result {
    return this.#database.transaction(work);
  }

  /** Rewrites the database's files without what has been deleted. Gives false if another process's read kept it from that. */
  wipeDeleted(): boolean {
    return this.#database.vacuum();
  }

  close(): void {
    this.#database.close();
  }
}
