import { LOADED_AT } from "../../src/domain/added-columns.js";
import { sqlType } from "../../src/domain/column-type.js";
import { FreshetError, messageOf } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import { type Batch, type Commit, checkLoaded, markMoved, type RowQuery } from "../../src/ports/table-share.js";
import { columnDefinitions, columnNames, conformed, describe } from "../../src/workbench/rows/conform.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { matching } from "../../src/workbench/sql/conditions.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { type Relation, relationAmong, relationsIn, tablesIn } from "./catalog.js";
import { CATALOG, COPY, type DatabaseFile } from "./database-file.js";
import { readMark, removeMark, writeMark } from "./marks.js";

/** A table in the DuckDB file, for as long as that is attached. */
export class LiveTable {
  readonly sql: string;
  /** Whether this object has removed rows, which then stay in the file's bytes. */
  hasRemoved = false;
  readonly #bench: Workbench;
  readonly #catalog: string;
  readonly #schema: string;
  readonly #name: string;
  readonly #found: Relation | undefined;
  /** What the file had when the table was looked for. */
  readonly #listed: readonly Relation[];

  private constructor(
    bench: Workbench,
    schema: string,
    name: string,
    listed: readonly Relation[],
    catalog: string = CATALOG,
  ) {
    this.sql = `${catalog}.${identifier(schema)}.${identifier(name)}`;
    this.#bench = bench;
    this.#catalog = catalog;
    this.#schema = schema;
    this.#name = name;
    this.#found = relationAmong(listed, schema, name);
    this.#listed = listed;
  }

  static async find(bench: Workbench, schema: string, name: string): Promise<LiveTable> {
    const listed = await relationsIn(bench, CATALOG);
    const found = relationAmong(listed, schema, name);
    return new LiveTable(bench, found?.schema ?? schema, found?.name ?? name, listed);
  }

  get exists(): boolean {
    return this.#found !== undefined;
  }

  columns(): Promise<Column[]> {
    return describe(this.#bench, this.sql);
  }

  /** The table's mark. A stored mark is ignored if its table has gone, or something else has taken the name. */
  async mark(): Promise<string | undefined> {
    const ours = this.#found?.isView === false && columnNamed(await this.columns(), LOADED_AT) !== undefined;
    return ours ? readMark(this.#bench, this.#schema, this.#name, this.#listed) : undefined;
  }

  async requireMark({ base }: Pick<Commit, "base">): Promise<void> {
    if ((await this.mark()) !== base) throw markMoved(`the table ${quoted(this.#name)}`);
  }

  apply(batch: Batch, mark: string): Promise<void> {
    return this.#commit(mark, batch.columns, async () => {
      for (const { name, before, after } of batch.changes) {
        const change = before ? `ALTER ${identifier(name)} TYPE` : `ADD COLUMN ${identifier(name)}`;
        await this.#bench.run(`ALTER TABLE ${this.sql} ${change} ${sqlType(after)}`);
      }
      if (batch.remove) {
        const condition = batch.remove === "all" ? "true" : matching("live", batch.remove);
        if ((await this.#bench.run(`DELETE FROM ${this.sql} AS live WHERE ${condition}`)) > 0) this.hasRemoved = true;
      }
      const { columns, insert, rows } = batch;
      await this.#insert({ columns, from: await conformed(this.#bench, insert, columns), rows });
    });
  }

  replace(query: RowQuery, mark: string): Promise<void> {
    const { columns } = query;
    this.hasRemoved ||= this.exists;
    return this.#commit(mark, columns, async () => {
      if (this.#found?.isView) await this.#bench.run(`DROP VIEW ${this.sql}`);
      await this.#bench.run(
        `CREATE SCHEMA IF NOT EXISTS ${this.#catalog}.${identifier(this.#schema)};
         CREATE OR REPLACE TABLE ${this.sql} (${columnDefinitions(columns)})`,
      );
      await this.#insert(query);
    });
  }

  /**
   * `replace`, in a fresh copy of the file that never gets the old rows. That saves copying the new ones to wipe the
   * old. Gives false, and changes nothing, if the other tables are the larger part of the file or can't be copied so.
   */
  async replaceInCopy(file: DatabaseFile, query: RowQuery, mark: string): Promise<boolean> {
    if (this.#found?.isView !== false) return false;
    const others = (await tablesIn(this.#bench)).filter(
      ({ schema, name }) => schema !== this.#schema || name !== this.#name,
    );
    if (others.reduce((sum, { rows }) => sum + rows, 0) > query.rows) return false;
    return file.tryRewrite(this.#bench, async () => {
      await this.#bench.run(`COPY FROM DATABASE ${CATALOG} TO ${COPY} (SCHEMA)`);
      for (const { schema, name } of others) {
        const table = `${identifier(schema)}.${identifier(name)}`;
        await this.#bench.run(`INSERT INTO ${COPY}.${table} FROM ${CATALOG}.${table}`);
      }
      await new LiveTable(this.#bench, this.#schema, this.#name, this.#listed, COPY).replace(query, mark);
    });
  }

  /** The table is dropped first, since a mark without its table is ignored. */
  async remove(base: string): Promise<void> {
    if (this.exists) {
      await this.requireMark({ base });
      this.hasRemoved = true;
      await this.#bench.run(`DROP TABLE ${this.sql}`);
    }
    await removeMark(this.#bench, this.#schema, this.#name);
  }

  async #insert({ columns, from, rows }: RowQuery): Promise<void> {
    checkLoaded(await this.#bench.run(`INSERT INTO ${this.sql} (${columnNames(columns)}) FROM ${from}`), rows);
  }

  async #commit(mark: string, columns: readonly Column[], work: () => Promise<void>): Promise<void> {
    await this.#bench.run("BEGIN");
    try {
      await work();
      await writeMark(this.#bench, this.#schema, this.#name, mark, this.#catalog);
    } catch (error) {
      await this.#bench.finish("ROLLBACK");
      throw tooNew(error, columns) ?? error;
    }
    await this.#bench.finish("COMMIT");
  }
}

/** Explains a type that the file's storage format is too old for. */
function tooNew(cause: unknown, columns: readonly Column[]): FreshetError | undefined {
  const kind = /(\w+) columns are not supported in storage versions/.exec(messageOf(cause))?.[1];
  const column = kind && columns.find(({ type }) => sqlType(type).includes(kind));
  if (!column) return undefined;
  const problem = `The column ${quoted(column.name)} holds ${kind}, which the DuckDB file's storage format can't.`;
  return new FreshetError("schema", problem, "Give it the type json or string under `columns`.", {
    cause,
    dataFree: true,
  });
}
