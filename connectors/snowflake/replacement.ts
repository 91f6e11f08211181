import { FreshetError, messageOf } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { HeldColumn, ListedTable } from "./catalog.js";
import { isRejection } from "./errors.js";
import { identifier, literal, qualified, type Relation, shown } from "./names.js";
import { hasPlaceholder, isProtected, protectionOf } from "./protection.js";
import type { Session } from "./session.js";
import { cloneTable, columnDefinition, SnowflakeTable } from "./table.js";
import { dropForGood } from "./time-travel.js";
import { familyOf } from "./types.js";

const KEEP_COLUMN =
  "Keep the column and its type with `select` and `columns`, or take the policy or tag off it, and run again. " +
  "The shared table wasn't changed.";

/**
 * The table that is to take a live one's place. It starts as a clone of the live table, because a clone has all of its
 * policies, tags and settings, even those that Freshet's role may neither see nor set.
 */
export class ReplacementTable {
  readonly #session: Session;
  readonly #live: SnowflakeTable;
  readonly #listed: ListedTable;
  readonly #relation: Relation;
  readonly #source: SnowflakeTable | undefined;

  /** The table gets the columns and the rows of `source`. Without that, it keeps the live table's. */
  constructor(
    session: Session,
    live: SnowflakeTable,
    listed: ListedTable,
    relation: Relation,
    source?: SnowflakeTable,
  ) {
    this.#session = session;
    this.#live = live;
    this.#listed = listed;
    this.#relation = relation;
    this.#source = source;
  }

  /** Does all that can be done while the live table is in use. Fails if a policy or a tag would be lost. */
  async prepare(): Promise<void> {
    const wanted = this.#source?.held ?? this.#live.held;
    for (const column of leavingColumns(this.#live, wanted))
      await this.#checkUnprotected(column, named(wanted, column.name));
    await this.#clone(this.#live.relation);
    if (!hasPlaceholder(this.#live.protection)) await this.#fill();
  }

  /** Completes the table, once the live one has been renamed to `renamed` and so can gain no policy under its name. */
  async finish(renamed: Relation): Promise<void> {
    await this.#live.checkSameProtection(renamed);
    if (!hasPlaceholder(this.#live.protection)) return;
    // One policy may have taken another's place behind the same placeholder. Only a new clone is sure to have it.
    await dropForGood(this.#session, this.#relation);
    await this.#clone(renamed);
    await this.#fill();
  }

  async #clone(from: Relation): Promise<void> {
    await cloneTable(this.#session, this.#relation, from, this.#listed);
    if (this.#source) {
      const leaving = leavingColumns(this.#live, this.#source.held);
      const added = this.#source.held.filter(({ name }) => !named(this.#live.held, name) || named(leaving, name));
      await this.#session.query(`TRUNCATE TABLE ${qualified(this.#relation)}`);
      await this.#reshape(leaving, added, leaving.length === this.#live.held.length);
    }
    await this.#checkCarriedOver();
  }

  async #fill(): Promise<void> {
    if (!this.#source) return;
    const table = await SnowflakeTable.find(this.#session, this.#relation, undefined);
    await table.overwriteFrom(this.#source);
    await table.checkWritten(this.#live.relation);
  }

  async #checkUnprotected(column: HeldColumn, after: HeldColumn | undefined): Promise<void> {
    const { name, declared } = column;
    const { attachments, tagged } = this.#live.protection;
    const change = after ? `would change from ${declared} to ${after.declared}` : "would be dropped";
    const own = attachments.find((one) => one.column === name || one.arguments.includes(name));
    if (own) throw this.#protectedColumn(name, `${change}, and ${withArticle(own.kind)} rests on it.`);
    // A tag has one masking policy for each type, and so may have none for the new one.
    if (!after || !tagged.includes(name) || familyOf(declared) === familyOf(after.declared)) return;
    if ((await this.#session.count(`SELECT COUNT(${identifier(name)}) FROM ${this.#live.sql}`)) === 0) return;
    throw this.#protectedColumn(name, `${change}, and it inherits a tag, which may mask only the old type.`);
  }

  async #reshape(leaving: readonly HeldColumn[], added: readonly HeldColumn[], losesAll: boolean): Promise<void> {
    // A column of the clustering key can't be dropped, and neither can a table's only column.
    const key = leaving.length > 0 ? this.#listed.cluster_by?.replace(/^LINEAR/i, "") : undefined;
    if (key) await this.#alter("DROP CLUSTERING KEY");
    if (losesAll) await this.#alter("ADD COLUMN _FRESHET_PLACEHOLDER BOOLEAN");
    for (const { name } of leaving) {
      await this.#alter(`DROP COLUMN ${identifier(name)}`, (reason) =>
        this.#protectedColumn(name, `would be dropped or change its type, which Snowflake refuses: ${reason}`),
      );
    }
    if (added.length > 0) await this.#alter(`ADD COLUMN ${added.map(columnDefinition).join(", ")}`);
    if (losesAll) await this.#alter("DROP COLUMN _FRESHET_PLACEHOLDER");
    for (const { name } of added) {
      const comment = named(leaving, name)?.comment;
      if (comment) await this.#alter(`ALTER COLUMN ${identifier(name)} COMMENT ${literal(comment)}`);
    }
    if (!key) return;
    await this.#alter(`CLUSTER BY ${key}`, (reason) => {
      const problem = `The clustering key ${key} of ${shown(this.#live.relation)} doesn't fit its new columns: ${reason}`;
      return new FreshetError("schema", problem, "Change or drop that key, and run again.", { dataFree: true });
    });
  }

  /** Fails if the clone lacks one of the live table's policies or tags, as it does a storage lifecycle policy. */
  async #checkCarriedOver(): Promise<void> {
    const { attachments } = this.#live.protection;
    if (attachments.length === 0) return;
    const carried = (await protectionOf(this.#session, this.#relation)).attachments;
    const lost = attachments.find(({ kind, column }) => !carried.some((c) => c.kind === kind && c.column === column));
    if (!lost) return;
    throw new FreshetError(
      "schema",
      `Replacing ${shown(this.#live.relation)} would lose its ${lost.kind}.`,
      "Take that off the table, run again, and put it back. The shared table wasn't changed.",
      { dataFree: true },
    );
  }

  async #alter(change: string, refused?: (reason: string) => FreshetError): Promise<void> {
    await this.#session.query(`ALTER TABLE ${qualified(this.#relation)} ${change}`).catch((error: unknown) => {
      throw refused && isRejection(error) ? refused(messageOf(error)) : error;
    });
  }

  #protectedColumn(name: string, what: string): FreshetError {
    const problem = `The column ${quoted(name)} of ${shown(this.#live.relation)} ${what}`;
    return new FreshetError("schema", problem, KEEP_COLUMN, { dataFree: true });
  }
}

/**
 * The columns that a table must lose to get the columns `wanted`. Snowflake can only add a column at the end, so one
 * that moves or changes its type is dropped and added again. None is moved in a protected table, where a policy that
 * the role can't see may depend on it.
 */
export function leavingColumns({ held, protection }: SnowflakeTable, wanted: readonly HeldColumn[]): HeldColumn[] {
  const alike = held.filter((one) => isSameType(one, named(wanted, one.name)));
  let next = 0;
  const staying = isProtected(protection)
    ? alike
    : alike.filter(({ name }) => name === wanted[next]?.name && ++next > 0);
  return held.filter((one) => !staying.includes(one));
}

function named(columns: readonly HeldColumn[], name: string): HeldColumn | undefined {
  return columns.find((one) => one.name === name);
}

/** Snowflake's default length for text and binary is millions of bytes, and differs between its versions. */
function isSameType(a: HeldColumn, b: HeldColumn | undefined): boolean {
  const withoutLength = (declared: string): string => declared.replace(/\(\d{7,}\)/, "");
  return b !== undefined && withoutLength(a.declared) === withoutLength(b.declared);
}

function withArticle(kind: string): string {
  return `${/^[aeiou]/.test(kind) ? "an" : "a"} ${kind}`;
}
