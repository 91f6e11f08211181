import type { Names } from "../src/domain/run.js";
import type { Database } from "./database.js";

/** The rename of a whole transfer, or, with `entity`, of one entity. */
export interface Rename {
  readonly from: { readonly transfer: string; readonly entity?: string };
  readonly to: { readonly transfer: string; readonly entity?: string };
}

/** The tables that hold transfer or entity names, each with its key. All other tables refer to an entity by its id. */
const NAMING = { entities: "id", schedules: "transfer", tokens: "hash", facts: "name" } as const;

/** Gives the state of a transfer or an entity another name. */
export class Renames {
  readonly #database: Database;
  #isRehearsal = false;

  constructor(database: Database) {
    this.#database = database;
  }

  /**
   * Whether a rename has been applied. Each is applied once, so that a `renamedFrom` left in the config doesn't affect
   * a later use of the old name.
   */
  isMade(rename: Rename): boolean {
    return this.#database.get("SELECT 1 FROM facts WHERE name = ?", keyOf(rename)) !== undefined;
  }

  markMade({ from, to }: Rename): void {
    this.#database.run("DELETE FROM facts WHERE name = ?", keyOf({ from: to, to: from }));
    this.#database.run("INSERT OR REPLACE INTO facts VALUES (?, '')", keyOf({ from, to }));
  }

  /**
   * Makes later renames visible only to this connection, and gone when it closes. Temporary copies shadow the tables
   * that hold names, so previewing a config leaves the state as the config in use needs it.
   */
  rehearse(): void {
    if (this.#isRehearsal) return;
    this.#isRehearsal = true;
    for (const [table, key] of Object.entries(NAMING)) {
      this.#database.run(`CREATE TEMP TABLE ${table} AS SELECT * FROM main.${table}`);
      this.#database.run(`CREATE UNIQUE INDEX temp.rehearsed_${table} ON ${table} (${key})`);
    }
  }

  /**
   * Renames an entity. `holder` is one that already has the new names, and must have no data. Its history moves to the
   * renamed entity, and it takes the old names.
   */
  entity(id: number, from: Names, to: Names, holder?: number): void {
    const name = (one: number, { transfer, entity }: Names): unknown =>
      this.#database.run("UPDATE entities SET transfer = ?, name = ? WHERE id = ?", transfer, entity, one);
    if (holder !== undefined) name(holder, { transfer: "", entity: "" });
    name(id, to);
    if (holder === undefined) return;
    name(holder, from);
    for (const table of this.#isRehearsal ? [] : ["runs", "events", "logs", "receipts"]) {
      this.#database.run(`UPDATE ${table} SET entity = ? WHERE entity = ?`, id, holder);
    }
  }

  /**
   * Moves a transfer's schedule, its tokens and the record of its entities' renames to a new name. A schedule that is
   * paused under either name stays paused.
   */
  transfer(from: string, to: string): void {
    const names = { from, to };
    this.#database.run(
      `UPDATE schedules SET paused = 1
       WHERE transfer = @from AND EXISTS (SELECT 1 FROM schedules WHERE transfer = @to AND paused)`,
      names,
    );
    this.#database.run("UPDATE OR REPLACE schedules SET transfer = @to WHERE transfer = @from", names);
    this.#database.run(
      `UPDATE tokens
       SET transfers = (SELECT json_group_array(DISTINCT iif(value = @from, @to, value)) FROM json_each(transfers))
       WHERE EXISTS (SELECT 1 FROM json_each(transfers) WHERE value = @from)`,
      names,
    );
    for (const { name } of this.#database.all<{ name: string }>("SELECT name FROM facts WHERE name GLOB 'renamed:*'")) {
      const [transfer, before, , after] = JSON.parse(name.slice("renamed:".length)) as [string, string, string, string];
      if (transfer !== from || !before) continue;
      const moved = keyOf({ from: { transfer: to, entity: before }, to: { transfer: to, entity: after } });
      this.#database.run("UPDATE OR REPLACE facts SET name = ? WHERE name = ?", moved, name);
    }
  }
}

function keyOf({ from, to }: Rename): string {
  return `renamed:${JSON.stringify([from.transfer, from.entity, to.transfer, to.entity])}`;
}
