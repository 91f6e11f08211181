import { columnNamed } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import type { Match } from "../../src/ports/table-share.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, parquet } from "../../src/workbench/sql/sql.js";
import { load } from "./load.js";
import type { Session } from "./session.js";
import { columnDefinition, pgType } from "./share-types.js";
import type { SourceColumn } from "./source-types.js";

const WANTED = "pg_temp._freshet_wanted";

/**
 * The keys of a match, in a temporary table. IS NOT DISTINCT FROM can't use a hash or an index, so keys without a NULL
 * are compared with `=`, and any others in a second pass as arrays of one element, where NULL does equal NULL.
 */
export class Keys {
  readonly count: number;
  readonly #columns: readonly Column[];
  readonly #hasNulls: boolean;

  private constructor(columns: readonly Column[], hasNulls: boolean, count: number) {
    this.count = count;
    this.#columns = columns;
    this.#hasNulls = hasNulls;
  }

  /** Loads the keys; call it at most once in a transaction. A key that PostgreSQL can't hold matches nothing. */
  static async send(session: Session, bench: Workbench, { path, columns }: Match): Promise<Keys> {
    await session.run(`CREATE TABLE ${WANTED} (${columns.map(columnDefinition).join(", ")}) ON COMMIT DROP`);
    const count = await load(session, bench, { table: WANTED, columns, paths: [path], skipRefused: true });
    // JIT compilation of these plans costs more than it saves.
    await session.run(`ANALYZE ${WANTED}`, "SET LOCAL jit = off");
    const withNulls = await bench.count(`${parquet([path])} AS wanted WHERE ${anyNull("wanted", columns)}`);
    return new Keys(columns, withNulls > 0, count);
  }

  /** Conditions on `held`, a table with `fields`. A row that matches a key meets exactly one of them. */
  conditions(fields: readonly SourceColumn[]): string[] {
    const pairs = this.#columns.map((column) => {
      const type = pgType(column.type);
      const stored = fields.find(({ name }) => name === columnNamed(fields, column.name)?.name);
      const held = stored ? `held.${identifier(stored.name)}` : "NULL";
      const wanted = `wanted.${identifier(column.name)}`;
      // JSON has no equality of its own.
      const common = type.replace(/^json/, "text");
      const cast = (value: string): string => `CAST(${value} AS ${common})`;
      return [stored?.attribute.declared === common ? held : cast(held), type === common ? wanted : cast(wanted)];
    });
    const exists = (tests: readonly string[]): string =>
      `EXISTS (SELECT FROM ${WANTED} AS wanted WHERE ${tests.join(" AND ")})`;
    const plain = exists(pairs.map(([held, wanted]) => `${held} = ${wanted}`));
    if (!this.#hasNulls) return [plain];
    // `ARRAY[x]` is the same for an empty array and a NULL one, so those are told apart separately.
    const alike = pairs.map(([a, b]) => `ARRAY[${a}] = ARRAY[${b}] AND (${a} IS NULL) = (${b} IS NULL)`);
    const heldNull = pairs.map(([held]) => `${held} IS NULL`).join(" OR ");
    return [plain, `(${heldNull}) AND ${exists([`(${anyNull("wanted", this.#columns)})`, ...alike])}`];
  }
}

function anyNull(alias: string, columns: readonly Column[]): string {
  return columns.map(({ name }) => `${alias}.${identifier(name)} IS NULL`).join(" OR ");
}
