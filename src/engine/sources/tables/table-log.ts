import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { LogFeed } from "../../../../state/log-feeds.js";
import type { LogPosition } from "../../../domain/change-log.js";
import { isKeyed } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import { listed } from "../../../domain/phrases.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { ChangeLog, LoggedTable } from "../../../ports/change-log.js";
import type { LogPlace } from "../../../ports/connector.js";
import type { Extract, ExtractRequest, TableSource } from "../../../ports/table-source.js";
import { capture } from "../../change-log/capture.js";
import { continues, pendingKeys } from "../../change-log/pending-keys.js";
import { type ClaimedLog, openSlot } from "../../change-log/slot.js";
import { withSlotClaim } from "../../change-log/slot-claim.js";
import { loggedKeyOf, logPlaceOf, subjectOf } from "../../change-log/users.js";
import { hasCode } from "../../context/failure.js";
import type { Job } from "../../entity/job.js";
import { TableNaming } from "./table-naming.js";

/** A longer log is read before a snapshot is opened, so that the snapshot isn't held meanwhile. */
const LONG_LOG_BYTES = 64 * 2 ** 20;

/** The rows that have some changed keys, as of `position`. */
export interface ChangedRows extends Extract {
  readonly keys: Extract;
  readonly position: LogPosition;
}

/** The log can't say what has changed since a position, so the table must be compared. */
export class KeysUnknown extends FreshetError {
  constructor() {
    super("superseded", "The log doesn't have all the keys that have changed.", "Compare the table.");
  }
}

/** One entity's use of its source's log. */
export class TableLog {
  readonly #job: Job;
  readonly #source: TableSource;
  readonly #log: ChangeLog;
  readonly #place: LogPlace;
  #feed: LogFeed | undefined;

  private constructor(job: Job, source: TableSource, log: ChangeLog, place: LogPlace) {
    this.#job = job;
    this.#source = source;
    this.#log = log;
    this.#place = place;
  }

  /** Undefined unless the entity has `changes: log`. */
  static of(job: Job, source: TableSource): TableLog | undefined {
    const place = logPlaceOf(job.route);
    return place && source.log && new TableLog(job, source, source.log, place);
  }

  /** The id of the feed that `follow` has found. */
  get feed(): string | undefined {
    return this.#feed?.id;
  }

  /** Fails unless the log can serve the entity. `all` are the table's columns, under its own names. */
  check(all: readonly Column[]): Promise<void> {
    return this.#log.check(this.#table(all), this.#job.state.logSlots.find(this.#place)?.name);
  }

  /** Makes sure that a feed has the table's changes from now on. A job without a lease changes nothing, and gets no feed. */
  async follow(all: readonly Column[], warn: (warning: string) => void): Promise<void> {
    const { state, lease, route } = this.#job;
    this.#feed = undefined;
    await this.check(all);
    if (!lease) return;
    this.#feed = await this.#claimed(async (claimed) => {
      // A slot can't decode the changes from before its publication existed.
      const { isIndexed, ...published } = await this.#log.publish(this.#table(all));
      const slot = await openSlot(claimed, warn).catch((error: unknown) => {
        if (!hasCode(error, "locked")) throw error;
        warn(NO_SLOT_YET);
      });
      if (slot === undefined) return undefined;
      const subject = subjectOf(route.definition);
      const known = state.logFeeds.of(slot).find((feed) => feed.subject === subject);
      const { layout, key } = published;
      if (known?.published.layout === layout && isDeepStrictEqual(known.published.key, key)) return known;
      if (!isIndexed)
        warn(`No index of ${route.location} starts with ${listed(key)}, so reading its changes scans it.`);
      const feed = { id: randomUUID(), slot, subject, published, writers: await this.#log.writers(published) };
      claimed.claim.record(() => {
        if (known) state.logFeeds.delete(known.id);
        state.logFeeds.add(feed);
      });
      return { ...feed, floor: null };
    });
  }

  continues(position: LogPosition | undefined): position is LogPosition {
    return continues(this.#feed, position);
  }

  /** The position of any read that begins after this call. */
  async position(): Promise<LogPosition | undefined> {
    const { feed } = this;
    return feed === undefined ? undefined : { feed, snapshot: await this.#log.snapshot() };
  }

  /**
   * Reads the rows that have changed since a position. The snapshot is opened first and the log is read afterwards, so the
   * keys are those of exactly the transactions that the snapshot sees. Throws `KeysUnknown`.
   */
  async extract(request: ExtractRequest, since: LogPosition): Promise<ChangedRows> {
    const [job, feed] = [this.#job, this.#feed];
    if (!feed || !this.#source.extractChanged) throw new KeysUnknown();
    const captured = (): Promise<boolean> => this.#claimed((claimed) => capture(claimed, job));
    if ((job.state.logSlots.find(this.#place)?.retainedBytes ?? 0) > LONG_LOG_BYTES) await captured();
    let position = since;
    const { key, layout } = feed.published;
    const extract = await this.#source.extractChanged(job.route.location, request, {
      key,
      async keysAt({ snapshot, layout: current }) {
        position = { feed: feed.id, snapshot };
        return current === layout && (await captured()) ? pendingKeys(job, since, snapshot) : undefined;
      },
    });
    if (!extract) throw new KeysUnknown();
    return { ...extract, position };
  }

  #table(all: readonly Column[]): LoggedTable {
    const { location, definition } = this.#job.route;
    const key = loggedKeyOf(definition)
      .map(TableNaming.toSource(definition.rename, all).name)
      .map((name) => columnNamed(all, name)?.name ?? name);
    return { name: location, key, needsOldKeys: isKeyed(definition.pattern) };
  }

  #claimed<Result>(work: (claimed: ClaimedLog) => Promise<Result>): Promise<Result> {
    const [job, log, place] = [this.#job, this.#log, this.#place];
    return withSlotClaim(job, place, (claim) => work({ state: job.state, log, place, claim }));
  }
}

const NO_SLOT_YET =
  "A replication slot can't be created while an older transaction is writing, and one still was after lockWait. " +
  "This run read the table instead, and the next tries again.";
