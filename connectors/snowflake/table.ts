import { FILE, FILE_MODIFIED } from "../../src/domain/added-columns.js";
import { columnNamed, FILE_COLUMN } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import { checkLoaded, type Tally } from "../../src/ports/table-share.js";
import { type HeldColumn, heldColumns, heldNamed, type ListedTable } from "./catalog.js";
import { asText, comparable, requireColumn } from "./expressions.js";
import { deliveredName, identifier, qualified, type Relation } from "./names.js";
import { isProtected, type Protection, protectionOf } from "./protection.js";
import type { Session } from "./session.js";
import type { StagedKeys, StagedRows } from "./staging.js";
import { deliveredType, isDeliveredAs } from "./types.js";
import { hiddenOnceWritten, Visibility } from "./visibility.js";

const UNPROTECTED: Protection = { attachments: [], tagged: [] };

/** A table of rows or of tombstones, with its columns and policies as they were when it was found. */
export class SnowflakeTable {
  readonly relation: Relation;
  readonly sql: string;
  readonly held: readonly HeldColumn[];
  readonly protection: Protection;
  readonly #session: Session;
  /** The table to name where a policy is at fault: this one, or the one that it was cloned from. */
  readonly #origin: Relation;

  private constructor(
    session: Session,
    relation: Relation,
    held: readonly HeldColumn[],
    protection = UNPROTECTED,
    origin = relation,
  ) {
    this.relation = relation;
    this.sql = qualified(relation);
    this.held = held;
    this.protection = protection;
    this.#session = session;
    this.#origin = origin;
  }

  /** Finds a table of tombstones, which nobody else reads and so has no policies. */
  static async find(session: Session, relation: Relation): Promise<SnowflakeTable> {
    return new SnowflakeTable(session, relation, await heldColumns(session, relation));
  }

  /** Finds a table of rows. Call `checkVisible` before relying on what is read or deleted. */
  static async findWithPolicies(session: Session, relation: Relation): Promise<SnowflakeTable> {
    return new SnowflakeTable(
      session,
      relation,
      await heldColumns(session, relation),
      await protectionOf(session, relation),
    );
  }

  static async create(session: Session, relation: Relation, columns: readonly Column[]): Promise<SnowflakeTable> {
    const held = columns.map(asDelivered);
    await session.query(`CREATE TABLE ${qualified(relation)} (${held.map(columnDefinition).join(", ")})`);
    return new SnowflakeTable(session, relation, held);
  }

  /** A clone of this table, which now has the columns `held`. */
  asCloned(relation: Relation, held: readonly HeldColumn[]): SnowflakeTable {
    return new SnowflakeTable(this.#session, relation, held, this.protection, this.relation);
  }

  /** As `Visibility.check`. An empty `selection` picks every row. */
  async checkVisible(selection?: string): Promise<void> {
    if (!isProtected(this.protection)) return;
    await new Visibility(this.#session, this.relation, this.held, this.protection).check(selection);
  }

  /** Whether it can take these columns without a change of type, which Snowflake can't make in place. */
  fits(columns: readonly Column[]): boolean {
    return columns.every((column) => {
      const own = heldNamed(this.held, column.name);
      return own === undefined || isDeliveredAs(own, column);
    });
  }

  /** Adds the columns that the table lacks. That commits, which is harmless if nothing follows: they hold NULL. */
  async extendedTo(columns: readonly Column[]): Promise<SnowflakeTable> {
    const added = columns.filter(({ name }) => !heldNamed(this.held, name)).map(asDelivered);
    if (added.length === 0) return this;
    await this.#session.query(`ALTER TABLE ${this.sql} ADD COLUMN ${added.map(columnDefinition).join(", ")}`);
    return new SnowflakeTable(this.#session, this.relation, [...this.held, ...added], this.protection);
  }

  /** Copies in the rows of a table with narrower columns. Only the columns in `known` can hold anything but NULL. */
  async copyFrom(old: SnowflakeTable, known: readonly Column[]): Promise<void> {
    const values = this.held.map(({ name, declared }) => {
      const own =
        (columnNamed(known, name)?.type.kind ?? "unknown") === "unknown" ? undefined : heldNamed(old.held, name);
      return own ? `CAST(${identifier(own.name)} AS ${declared})` : "NULL";
    });
    await this.#session.query(`INSERT INTO ${this.sql} SELECT ${values.join(", ")} FROM ${old.sql}`);
  }

  async remove(keys: StagedKeys | "all"): Promise<void> {
    const which = keys === "all" ? "" : ` USING ${keys.from} WHERE ${keys.on(this.held)}`;
    await this.#session.query(`DELETE FROM ${this.sql}${which}`);
  }

  insert(columns: readonly Column[], staged: StagedRows): Promise<void> {
    return this.#insert(columns.map(({ name }) => identifier(requireColumn(this.held, name).name)).join(", "), staged);
  }

  /** Copies in the rows of a table with the same columns, in any order. */
  async fillFrom(source: SnowflakeTable): Promise<void> {
    const names = source.held.map(({ name }) => identifier(name)).join(", ");
    await this.#insert(names, { query: `SELECT ${names} FROM ${source.sql}`, rows: await source.count() });
  }

  count(): Promise<number> {
    return this.#session.count(`SELECT COUNT(*) FROM ${this.sql}`);
  }

  /** Counts rows by `_freshet_file`. Empty unless the table has that column and `_freshet_file_modified`. */
  async countByFile(): Promise<Tally["files"]> {
    const files = new Map<string, { rows: number; modified: number }>();
    const modified = heldNamed(this.held, FILE_MODIFIED);
    if (!modified || !heldNamed(this.held, FILE)) return files;
    const latest = asText(modified, `MAX(${identifier(modified.name)})`);
    await this.#session.stream(
      `SELECT ${comparable(this.held, FILE_COLUMN)}, CAST(COUNT(*) AS VARCHAR), ${latest} FROM ${this.sql} GROUP BY 1`,
      ([key, rows, time]) => {
        if (typeof key === "string") files.set(key, { rows: Number(rows), modified: time ? milliseconds(time) : 0 });
      },
    );
    return files;
  }

  async #insert(names: string, { query, rows }: StagedRows): Promise<void> {
    checkLoaded(await this.#session.count(`INSERT INTO ${this.sql} (${names}) ${query}`), rows);
    if (!isProtected(this.protection)) return;
    // A policy lets a role insert rows that it then can't see, and so could never replace.
    const hidden = await this.#session.count(`SELECT COUNT(*) FROM (${query} EXCEPT SELECT ${names} FROM ${this.sql})`);
    if (hidden > 0) throw hiddenOnceWritten(this.#origin, hidden);
  }
}

/** Snowflake clones a transient table only to another. */
export async function cloneTable(
  session: Session,
  copy: Relation,
  source: Relation,
  { kind }: ListedTable,
): Promise<void> {
  await session.query(`CREATE ${tableKeyword(kind)} ${qualified(copy)} CLONE ${qualified(source)}`);
}

export function tableKeyword(kind: string): string {
  return kind === "TRANSIENT" ? "TRANSIENT TABLE" : "TABLE";
}

function asDelivered(column: Column): HeldColumn {
  return { name: deliveredName(column.name), declared: deliveredType(column) };
}

export function columnDefinition({ name, declared }: HeldColumn): string {
  return `${identifier(name)} ${declared}`;
}

/** Parses a timestamp's text to milliseconds since 1970, with the microseconds as a fraction. */
function milliseconds(time: string): number {
  const [seconds = "", fraction = ""] = time.split(".");
  return (Date.parse(`${seconds.replace(" ", "T")}Z`) * 1000 + Number(fraction.slice(0, 6))) / 1000;
}
