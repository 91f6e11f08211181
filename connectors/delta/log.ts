import pMap from "p-map";
import { offering } from "../../src/domain/advice.js";
import { FreshetError } from "../../src/domain/errors.js";
import { REBUILD } from "../../src/domain/next-step.js";
import { formatActions, isMaintenance, type LogAction, parseActions, type Stamp } from "./actions.js";
import { readCheckpoint } from "./checkpoint.js";
import type { StoreFolder } from "./folder.js";
import { commitKey, LOG } from "./layout.js";
import { checkpointUpTo, isWholeAfter, type LogListing, logListing } from "./log-listing.js";
import { replay, type Snapshot, unsupported } from "./snapshot.js";

const ATTEMPTS = 3;

/** Freshet's last commit, as far as the log still shows it. */
export interface LastCommit {
  readonly stamp?: Stamp;
  /** The version that has the stamp. */
  readonly stamped?: number;
  /** The stamp's mark, unless another writer has changed the table since. */
  readonly mark?: string;
}

/** A table's `_delta_log`. */
export class DeltaLog {
  readonly #folder: StoreFolder;
  /**
   * The last snapshot read. `seal` is the store's version of its commit file, which differs if the table was made anew.
   */
  #known: { readonly snapshot: Snapshot; readonly seal: string | undefined } | undefined;

  constructor(folder: StoreFolder) {
    this.#folder = folder;
  }

  /**
   * Calls `read` with a listing of the log, and again with a new one if a clean-up or a commit has outdated the first.
   */
  async listed<Result>(read: (listing: LogListing) => Promise<Result>): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      const listing = logListing(await this.#folder.list(LOG));
      try {
        return await read(listing);
      } catch (error) {
        if (attempt === ATTEMPTS || !(error instanceof FreshetError && error.code === "notFound")) throw error;
      }
    }
  }

  /**
   * Finds Freshet's last commit. It needs no checkpoint, and reads only one commit in a table that only Freshet writes
   * to.
   */
  async head(listing: LogListing): Promise<LastCommit> {
    let changed = false;
    for (let version = listing.latest; listing.commits.has(version); version--) {
      const actions = await this.read(version);
      const stamp = actions.find(({ commitInfo }) => commitInfo?.freshet)?.commitInfo?.freshet;
      if (stamp) return { stamp, stamped: version, mark: changed ? undefined : stamp.mark };
      changed ||= !actions.every(isMaintenance);
    }
    return {};
  }

  /**
   * The table's state at its latest version; the log must have one. Fails on a table that Freshet can't read and write
   * correctly.
   */
  async snapshot(listing: LogListing): Promise<Snapshot> {
    const { latest, commits, checkpoints } = listing;
    const start = checkpointUpTo(listing, latest);
    const { snapshot: known, seal } = this.#known ?? {};
    const isCurrent = known && known.version >= start && seal && commits.get(known.version)?.version === seal;
    const before = isCurrent ? known : undefined;
    if (before?.version === latest) return before;

    const from = before?.version ?? start;
    if (!isWholeAfter(listing, from)) {
      throw this.unusable("its log lacks commits, and has no checkpoint of the classic kind to cover them", "notFound");
    }
    const parts = before ? undefined : checkpoints.get(start);
    const base = parts ? await readCheckpoint(this.#folder, parts) : [];
    if (!base) throw this.unusable(`${parts?.[0]} is damaged`);
    const versions = Array.from({ length: latest - from }, (_, at) => from + 1 + at);
    const later = await pMap(versions, (one) => this.read(one), { concurrency: this.#folder.session.concurrency });
    const snapshot = replay(before, [base, ...later].flat(), latest);
    if (!snapshot) throw this.unusable("its log has no protocol or no schema");
    const need = unsupported(snapshot);
    if (need) throw this.unusable(need);
    this.#known = { snapshot, seal: commits.get(latest)?.version };
    return snapshot;
  }

  /** Writes a commit. Returns false if another commit has taken that version. */
  async commit(version: number, actions: readonly LogAction[]): Promise<boolean> {
    const { store, prefix } = this.#folder;
    if (!store.writeIfAbsent) throw new Error("a Delta table needs a store that has writeIfAbsent");
    // Another writer may have taken the version during a long write, and a clean-up since would make it seem free.
    if (logListing(await this.#folder.list(LOG)).latest !== version - 1) return false;
    return store.writeIfAbsent(prefix + commitKey(version), Buffer.from(formatActions(actions)));
  }

  unusable(reason: string, code: "badFile" | "notFound" = "badFile"): FreshetError {
    const problem = `Freshet can't use the Delta table ${this.#folder.place}: ${reason}.`;
    return new FreshetError(
      code,
      problem,
      offering("Choose another target, or move that folder away and run a full backfill.", REBUILD),
    );
  }

  /** One commit's actions. */
  async read(version: number): Promise<LogAction[]> {
    const text = await this.#folder.text(commitKey(version));
    if (text === undefined) throw this.unusable(`${commitKey(version)} has gone`, "notFound");
    const actions = parseActions(text.split("\n"));
    if (!actions) throw this.unusable(`${commitKey(version)} is damaged`);
    return actions;
  }
}
