import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { FreshetError } from "../../src/domain/errors.js";
import type { Column } from "../../src/domain/type-model.js";
import { markMoved } from "../../src/ports/table-share.js";
import { findObject, findTable, type ListedObject, type ListedTable, namesStarting } from "./catalog.js";
import { identifier, literal, qualified, type Relation, shown } from "./names.js";
import { NOT_YET_REVOKED, revokeFromOthers } from "./private-schema.js";
import { Session } from "./session.js";
import { liveRelation, privatePrefix, type ShareSettings } from "./settings.js";
import { tableKeyword } from "./table.js";
import { dropForGood, setRetention } from "./time-travel.js";

const REGISTER = "REGISTER";
const STAMP = /\bfreshet:([0-9A-F]{16})\b/;
const POLL_MS = 500;

/** One generation. */
export interface Build {
  /** The id of its table, which ends that table's name in the private schema. */
  readonly rows: string;
  /**
   * The columns as Freshet wrote them. Snowflake's types are less exact, and a batch that failed may have left an empty
   * column.
   */
  readonly columns: readonly Column[];
  /** Of the table's rows as Freshet wrote them, to detect masks by. Absent until Freshet has written to the table. */
  readonly checksum?: string;
}

/** The live generation. Its rows are in the shared table, whose comment holds their id. */
export interface LiveBuild extends Build {
  readonly mark: string;
}

export interface Builds {
  readonly live?: LiveBuild;
  readonly kept: readonly (Build & { readonly generation: string })[];
}

/** What the register holds. */
interface RegisterEntry extends Builds {
  /** A switch that has been recorded in advance. It has happened if the shared table's comment names `after.live`. */
  readonly switching?: {
    readonly session: string;
    readonly after: Builds & { readonly live: LiveBuild };
    /** Automatic clustering was on. A clone starts with it suspended. */
    readonly reclusters?: boolean;
    /** The shared table's days of Time Travel, which the switch sets to 0 just before it replaces the table. */
    readonly retention?: number;
  };
}

/** A target's register and tables, as they were when read. */
export interface RegisterState {
  readonly builds: Builds;
  /** The target's table or view in the shared schema. In the middle of a switch, the table has another name. */
  readonly object?: ListedTable;
  /** Absent when Freshet didn't write `object`. */
  readonly live?: LiveBuild;
  /** Absent while there is no register. */
  readonly revision?: string;
  /** The ids of the tables in the private schema. */
  readonly tables: readonly string[];
  /** A switch that was recorded in advance, and hasn't happened. */
  readonly pending?: { readonly session: string; readonly rows: string };
  /** A switch has happened, and its run may have ended before it resumed automatic clustering. */
  readonly mustRecluster?: boolean;
  /** The shared table's days of Time Travel before a switch that was cut off. */
  readonly retention?: number;
}

export function newTableId(): string {
  return randomBytes(8).toString("hex").toUpperCase();
}

/** The id in the comment of a table that Freshet published. */
export function stampOf(object: ListedObject | undefined): string | undefined {
  return STAMP.exec(object?.comment ?? "")?.[1];
}

function retentionOf(table: ListedTable | undefined): number | undefined {
  return table?.retention_time === undefined ? undefined : Number(table.retention_time);
}

/**
 * A target's generations and its mark: one row in the private schema, which changes only by compare-and-swap.
 *
 * A batch or an overwrite changes that row in its own transaction. A switch replaces the shared table, which is DDL,
 * and so can't: it is recorded in the row first, and the shared table's comment, which changes with the table, then
 * says whether it has happened.
 */
export class Register {
  readonly live: Relation;
  readonly #session: Session;
  readonly #settings: ShareSettings;
  readonly #target: string;
  readonly #prefix: Relation;
  /** The shared table's name in the middle of a switch. */
  readonly #renamed: Relation;
  readonly #sql: string;

  constructor(session: Session, settings: ShareSettings, target: string) {
    this.live = liveRelation(settings, target);
    this.#session = session;
    this.#settings = settings;
    this.#target = target;
    this.#prefix = privatePrefix(settings, target);
    this.#renamed = { ...this.live, name: `_FRESHET_${this.#prefix.name}SWITCHING` };
    this.#sql = qualified(this.table(REGISTER));
  }

  table(id: string): Relation {
    return { ...this.#prefix, name: this.#prefix.name + id };
  }

  /** Creates the schemas and the register, where they are missing. */
  async prepare(): Promise<void> {
    const { database } = this.live;
    if ((await this.#list()).includes(REGISTER)) return;
    // IF NOT EXISTS alone would need the privilege to create schemas, even when both are there.
    const schemas = await this.#session.query<{ name: string; comment: string | null }>(
      `SHOW SCHEMAS IN DATABASE ${identifier(database)}`,
    );
    const [shared, hidden] = [this.live, this.#prefix].map(({ schema }) => schemas.find(({ name }) => name === schema));
    const create = (schema: string): string => `CREATE SCHEMA IF NOT EXISTS ${qualified({ database, schema })}`;
    const { schema } = this.#prefix;
    if (!shared) await this.#session.query(create(this.live.schema));
    if (!hidden) await this.#session.query(`${create(schema)} COMMENT = ${literal(NOT_YET_REVOKED)}`);
    if (!hidden || hidden.comment === NOT_YET_REVOKED) await revokeFromOthers(this.#session, { database, schema });
    await this.#session.query(
      `CREATE TABLE IF NOT EXISTS ${this.#sql} (REVISION VARCHAR, ENTRY VARCHAR)
       AS SELECT '${newTableId()}', ${literal(JSON.stringify({ kept: [] } satisfies RegisterEntry))}`,
    );
  }

  async read(): Promise<RegisterState> {
    return this.#read(await this.#list());
  }

  /** Like `read`, but first waits for any statement that a dead process left running in Snowflake. */
  async readSettled(): Promise<RegisterState> {
    const tables = await this.#list();
    // This waits for the lock that every batch's transaction takes first.
    if (tables.includes(REGISTER)) await this.#session.query(`UPDATE ${this.#sql} SET REVISION = REVISION`);
    const state = await this.#read(tables);
    if (!state.pending) return state;
    await this.#waitFor(state.pending);
    return this.read();
  }

  /**
   * Like `read`, for a writer. It first drops the source table of a pending switch, so that the switch can't happen
   * later, and gives the shared table its name back.
   */
  async claim(): Promise<RegisterState> {
    const state = await this.read();
    if (!state.pending) return this.#resumed(state);
    await this.#drop(state.pending.rows);
    await this.#waitFor(state.pending);
    const after = await this.read();
    if (after.revision !== state.revision) throw this.superseded();
    return this.#resumed(after);
  }

  /** Finds the shared table for a writer, even if a switch that was cut off has left it renamed. */
  async claimTable(): Promise<ListedTable | undefined> {
    const table = await findTable(this.#session, this.live);
    return table ?? ((await findTable(this.#session, this.#renamed)) && (await this.claim()).object);
  }

  /** Records `builds`, and then drops the tables that they don't use. */
  async save(from: RegisterState, builds: Builds): Promise<void> {
    if (!(await this.#swap(from.revision, builds))) throw this.superseded();
    await this.#sweep(from.tables, builds);
  }

  /** Like `save`, in one transaction with `work`, which returns the builds. */
  async saveWith(from: RegisterState, work: () => Promise<Builds>): Promise<void> {
    let { builds } = from;
    await this.#session.transaction(async () => {
      // The first swap takes the lock that keeps other writers out.
      const locked = await this.#swap(from.revision, builds);
      if (!locked) throw this.superseded();
      builds = await work();
      if (!(await this.#swap(locked, builds))) throw this.superseded();
    });
    await this.#sweep(from.tables, builds);
  }

  /**
   * Makes a clone of the private table `after.live.rows` the shared table, and drops the private one.
   *
   * A replaced table's policies go with it, and Snowflake has no lock against setting one. So the shared table is
   * renamed for the switch: a policy that was set earlier is there for `finish` to see, and a later attempt fails.
   */
  async switchTo(
    from: RegisterState,
    after: Builds & { readonly live: LiveBuild },
    finish?: (renamed: Relation) => Promise<void>,
  ): Promise<void> {
    const { rows } = after.live;
    const [source, live, renamed] = [this.table(rows), this.live, this.#renamed].map(qualified);
    const reclusters = from.object?.automatic_clustering === "ON";
    // A table that is being adopted keeps its Time Travel, since the archive doesn't have its rows.
    const retention = from.live && retentionOf(from.object);
    const stamp = `ALTER TABLE ${source} SET COMMENT = ${literal(stamped(from.object?.comment, rows))}`;
    const announced = await this.#swap(from.revision, {
      ...from.builds,
      switching: { session: this.#session.id, after, reclusters, retention },
    });
    if (!announced) throw this.superseded();
    if (from.object) {
      try {
        await this.#session.query(`ALTER TABLE ${live} RENAME TO ${renamed}`);
        await finish?.(this.#renamed);
        await this.#session.query(stamp);
        if (retention) await setRetention(this.#session, this.#renamed, 0);
        const keyword = tableKeyword(from.object.kind);
        await this.#session.query(`CREATE OR REPLACE ${keyword} ${renamed} CLONE ${source} COPY GRANTS`);
        await this.#renameBack();
      } catch (error) {
        await this.#endFailedSwitch();
        throw error;
      }
    } else {
      await this.#session.query(stamp);
      // With no table to replace, COPY GRANTS would only keep the schema's future grants from applying.
      await this.#session.query(`CREATE TABLE ${live} CLONE ${source}`);
    }
    if (reclusters) await this.#recluster();
    if (await this.#swap(announced, after)) await this.#sweep([...new Set([...from.tables, rows])], after);
  }

  /**
   * The shared table is dropped first. Without it the register names no live generation, so a kill leaves only unused
   * tables.
   */
  async removeLive(base: string): Promise<void> {
    const state = await this.claim();
    if (state.object && state.live?.mark !== base) throw this.superseded();
    if (state.object) await dropForGood(this.#session, this.live);
    if (state.revision === undefined) return;
    const { kept } = state.builds;
    await this.save(state, { kept });
    if (kept.length === 0) await this.#drop(REGISTER);
  }

  /** Whether a run that was cut off has left something behind. */
  isUntidy({ pending, tables, builds }: RegisterState): boolean {
    return pending !== undefined || unused(tables, builds).length > 0;
  }

  superseded(): FreshetError {
    return markMoved(`the Snowflake table ${shown(this.live)}`);
  }

  async #list(): Promise<string[]> {
    return (await namesStarting(this.#session, this.#prefix)).map((name) => name.slice(this.#prefix.name.length));
  }

  async #read(tables: readonly string[]): Promise<RegisterState> {
    const select = async (): Promise<{ REVISION: string; ENTRY: string } | undefined> =>
      (await this.#session.query<{ REVISION: string; ENTRY: string }>(`SELECT REVISION, ENTRY FROM ${this.#sql}`))[0];
    const row = tables.includes(REGISTER) ? await select() : undefined;
    const object = await this.#findShared();
    if (!row) return { builds: { kept: [] }, object, tables };

    if (!row.ENTRY?.startsWith("{")) {
      const problem = `Freshet's role can't read its own table ${shown(this.table(REGISTER))}: a policy may mask it.`;
      throw new FreshetError("accessDenied", problem, "Exempt the role in the policies of the database's tags.");
    }
    const { switching, ...before } = JSON.parse(row.ENTRY) as RegisterEntry;
    const stamp = stampOf(object);
    const switched = switching !== undefined && switching.after.live.rows === stamp;
    const builds = switched ? switching.after : before;
    const live = stamp !== undefined && builds.live?.rows === stamp ? builds.live : undefined;
    // An unknown stamp may come from a switch between the two reads, so the register is read again.
    if (stamp !== undefined && !live && (await select())?.REVISION !== row.REVISION) return this.read();
    const pending =
      switching && !switched ? { session: switching.session, rows: switching.after.live.rows } : undefined;
    return {
      builds,
      object,
      live,
      revision: row.REVISION,
      tables,
      pending,
      mustRecluster: switched && switching.reclusters,
      retention: switching?.retention,
    };
  }

  /** The name is tried twice, since another process may be renaming the table back. */
  async #findShared(): Promise<ListedTable | undefined> {
    return (
      (await findObject(this.#session, this.live)) ??
      (await findTable(this.#session, this.#renamed)) ??
      findTable(this.#session, this.live)
    );
  }

  /**
   * Gives consumers their table back. It takes a new session, since the run's may have been lost or stopped. If that
   * fails too, the next writer does it.
   */
  async #endFailedSwitch(): Promise<void> {
    const session = new Session(this.#settings, new AbortController().signal);
    await new Register(session, this.#settings, this.#target).claim().catch(() => {});
    await session.close();
  }

  async #renameBack(): Promise<void> {
    await this.#session.query(`ALTER TABLE IF EXISTS ${qualified(this.#renamed)} RENAME TO ${qualified(this.live)}`);
  }

  /** Does what a switch that was cut off has left undone. */
  async #resumed(state: RegisterState): Promise<RegisterState> {
    if (state.object?.name === this.#renamed.name) {
      if (state.retention && retentionOf(state.object) === 0)
        await setRetention(this.#session, this.#renamed, state.retention);
      await this.#renameBack();
      return this.#resumed({ ...state, object: { ...state.object, name: this.live.name } });
    }
    if (!state.mustRecluster || !state.object?.cluster_by) return state;
    await this.#recluster();
    return { ...state, object: { ...state.object, automatic_clustering: "ON" } };
  }

  async #recluster(): Promise<void> {
    await this.#session.query(`ALTER TABLE ${qualified(this.live)} RESUME RECLUSTER`);
  }

  /** Compares and swaps the register's row. Returns the new revision, or undefined if another writer has changed it. */
  async #swap(revision: string | undefined, entry: RegisterEntry): Promise<string | undefined> {
    const next = newTableId();
    const changed = await this.#session.count(
      `UPDATE ${this.#sql} SET REVISION = '${next}', ENTRY = ${literal(JSON.stringify(entry))}
       WHERE REVISION = ${literal(revision ?? "")}`,
    );
    return changed === 1 ? next : undefined;
  }

  /**
   * Drops unused tables. `listed` must be from before the swap, so that whoever made an unused one can no longer record
   * it.
   */
  async #sweep(listed: readonly string[], builds: Builds): Promise<void> {
    for (const id of unused(listed, builds)) await this.#drop(id);
  }

  async #drop(id: string): Promise<void> {
    await dropForGood(this.#session, this.table(id));
  }

  /**
   * Waits for a pending switch's statement, which outlives the process that sent it. Snowflake ends it at the session's
   * timeout at the latest.
   */
  async #waitFor({ session }: NonNullable<RegisterState["pending"]>): Promise<void> {
    if (session === this.#session.id) return;
    const history = `${identifier(this.live.database)}.INFORMATION_SCHEMA.QUERY_HISTORY_BY_SESSION`;
    const running = `SELECT COUNT(*) FROM TABLE(${history}(SESSION_ID => ${BigInt(session)}))
      WHERE CONTAINS(QUERY_TEXT, ${literal(this.#prefix.name)})
      AND UPPER(EXECUTION_STATUS) IN ('RUNNING', 'QUEUED', 'BLOCKED', 'RESUMING_WAREHOUSE')`;
    while ((await this.#session.count(running)) > 0) await setTimeout(POLL_MS, null, { signal: this.#session.signal });
  }
}

/** A table's comment, with `id` in place of any that it had. */
function stamped(comment: string | null | undefined, id: string): string {
  if (comment && STAMP.test(comment)) return comment.replace(STAMP, `freshet:${id}`);
  return `${comment ? `${comment} ` : ""}freshet:${id} (keep this in the comment)`;
}

/** A table is in use if any field of a build names it, since an earlier release's builds have more than `rows`. */
function unused(tables: readonly string[], { live, kept }: Builds): string[] {
  // The live rows are in the shared table, so the private table that it was cloned from is unused.
  const used = [{ ...live, rows: undefined }, ...kept].flatMap((build): unknown[] => Object.values(build));
  return tables.filter((id) => /^[0-9A-F]{16}$/.test(id) && !used.includes(id));
}
