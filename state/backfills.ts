import {
  type BackfillOptions,
  type BackfillStatus,
  DEFAULT_BACKFILL_OPTIONS,
  type Impact,
} from "../src/domain/backfill.js";
import type { StoredConsent } from "../src/domain/consent.js";
import type { Advice } from "../src/domain/next-step.js";
import type { Database } from "./database.js";

/** A backfill or a rollback, across all of its attempts. */
export interface Backfill {
  readonly id: string;
  readonly entity: number;
  readonly kind: "backfill" | "rollback";
  /** A backfill that is `running`, and that no process has a claim on, was cut off. */
  readonly status: BackfillStatus;
  /**
   * Set for a full backfill whose finished units are kept, so that another attempt can resume. An entity has at most
   * one.
   */
  readonly building: boolean;
  readonly fingerprint: string;
  readonly consent: StoredConsent;
  readonly options: BackfillOptions;
  /** Why it failed or was cancelled. */
  readonly message: string | null;
  /** The message without any value from the data, if that is known. */
  readonly alertText?: string | null;
  /** The message with its text and steps. It doesn't hold for a `message` that has been set since. */
  readonly advice?: Advice | null;
  /** The combined impact of all that it has published. */
  readonly impact: Impact | null;
  readonly createdAt: number;
  readonly startedAt: number | null;
  readonly updatedAt: number;
  readonly deletedAt: number | null;
}

export interface BackfillFilter {
  readonly entities: readonly number[];
  readonly statuses?: readonly BackfillStatus[];
  /** Part of the id, the description or the author. */
  readonly search?: string;
  /** The id of the last backfill on the previous page. */
  readonly after?: string;
  readonly limit?: number;
}

type Structured = "consent" | "options" | "impact" | "advice";
type Row = Omit<Backfill, Structured | "building"> & Readonly<Record<Structured, string>> & { building: number };

const SELECT = `SELECT id, entity, kind, status, building, fingerprint, consent, terms AS options, message, impact,
                       alert_text AS alertText, coalesce(advice, 'null') AS advice,
                       created_at AS createdAt, started_at AS startedAt, updated_at AS updatedAt,
                       deleted_at AS deletedAt
                FROM backfills`;

export class Backfills {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(id: string): Backfill | undefined {
    return this.#where("id = ?", id)[0];
  }

  building(entity: number): Backfill | undefined {
    return this.#where("entity = ? AND building", entity)[0];
  }

  /** Oldest first. */
  unfinished(entity: number): Backfill[] {
    return this.#where("entity = ? AND status IN ('scheduled', 'running', 'paused') ORDER BY rowid", entity);
  }

  /** The ids of the entities that have a scheduled or running backfill. */
  entitiesWithUnfinished(): number[] {
    const sql = "SELECT DISTINCT entity FROM backfills WHERE status IN ('scheduled', 'running')";
    return this.#database.all<{ entity: number }>(sql).map(({ entity }) => entity);
  }

  /** Newest first. */
  list({ entities, statuses, search, after, limit = -1 }: BackfillFilter): Backfill[] {
    return this.#where(
      `entity IN (SELECT value FROM json_each(@entities))
       AND (@statuses IS NULL OR status IN (SELECT value FROM json_each(@statuses)))
       AND instr(lower(concat_ws(' ', id, terms ->> 'description', terms ->> 'author')), lower(@search))
       AND (@after IS NULL OR rowid < (SELECT rowid FROM backfills WHERE id = @after))
       ORDER BY rowid DESC LIMIT @limit`,
      {
        entities: JSON.stringify(entities),
        statuses: statuses?.length ? JSON.stringify(statuses) : null,
        search: search ?? "",
        after: after ?? null,
        limit,
      },
    );
  }

  put(backfill: Backfill): Backfill {
    const { consent, options, impact, building } = backfill;
    const json = JSON.stringify;
    this.#database.run(
      `INSERT INTO backfills (id, entity, kind, status, building, fingerprint, consent, terms, message, impact,
                              alert_text, advice, created_at, started_at, updated_at, deleted_at)
       VALUES (@id, @entity, @kind, @status, @building, @fingerprint, @consent, @options, @message, @impact,
               @alertText, @advice, @createdAt, @startedAt, @updatedAt, @deletedAt)
       ON CONFLICT (id) DO UPDATE SET
         (status, building, consent, terms, message, alert_text, advice, impact, started_at, updated_at, deleted_at) =
         (@status, @building, @consent, @options, @message, @alertText, @advice, @impact, @startedAt, @updatedAt, @deletedAt)`,
      {
        alertText: null,
        ...backfill,
        building: +building,
        consent: json(consent),
        options: json(options),
        impact: json(impact),
        advice: json(backfill.advice ?? null),
      },
    );
    return backfill;
  }

  update(id: string, changes: Partial<Backfill>): Backfill {
    return this.#database.transaction(() => {
      const before = this.get(id);
      if (!before) throw new Error(`Backfill ${id} is not in the state`);

      return this.put({ ...before, ...changes });
    });
  }

  #where(condition: string, parameter: unknown): Backfill[] {
    return this.#database.all<Row>(`${SELECT} WHERE ${condition}`, parameter).map((row) => ({
      ...row,
      building: row.building === 1,
      consent: JSON.parse(row.consent),
      options: { ...DEFAULT_BACKFILL_OPTIONS, ...JSON.parse(row.options) },
      impact: JSON.parse(row.impact),
      advice: JSON.parse(row.advice),
    }));
  }
}
