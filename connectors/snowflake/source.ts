import { rm } from "node:fs/promises";
import type { Bound, TimeHistogram } from "../../src/domain/bound.js";
import type { Span } from "../../src/domain/contents.js";
import type { Hashing } from "../../src/domain/hashing.js";
import type { Column } from "../../src/domain/type-model.js";
import { tableUnder } from "../../src/domain/view.js";
import type {
  Comparison,
  Description,
  Extract,
  ExtractRequest,
  RowRange,
  TableSource,
} from "../../src/ports/table-source.js";
import { identifier as duckdbName, parquet } from "../../src/workbench/sql/sql.js";
import { findDynamicTable, findView, type HeldColumn, heldColumns, relationNames } from "./catalog.js";
import { changeTokenOf } from "./change-token.js";
import { SnowflakeClient, type SnowflakeClientOptions } from "./client.js";
import { BENEATH_VERSION, dependenciesOf, entriesFor } from "./dependencies.js";
import { DifferingRead } from "./differing.js";
import { download } from "./download.js";
import { unlessRejected } from "./errors.js";
import { asText, bytewise, requireColumn } from "./expressions.js";
import { asItIsNow, extractQuery, inRange } from "./extract-query.js";
import { histogram } from "./histogram.js";
import { identifier, qualified, shown } from "./names.js";
import { type SnowflakeSettings, sourceRelation } from "./settings.js";
import { asColumn } from "./types.js";

/** The tables and views of one Snowflake database. */
export class SnowflakeSource implements TableSource {
  readonly #settings: SnowflakeSettings;
  readonly #client: SnowflakeClient;

  constructor(settings: SnowflakeSettings, options: SnowflakeClientOptions) {
    this.#settings = settings;
    this.#client = new SnowflakeClient(settings, options);
  }

  describe(name: string): Promise<Description> {
    return this.#with(name, async (held) => {
      const { session } = this.#client;
      const relation = sourceRelation(this.#settings, name);
      const columns = held.map(asColumn);
      const view = await findView(session, relation);
      const definition = view ?? (await findDynamicTable(session, relation));
      const { beneath, reads } = await dependenciesOf(session, relation, definition);
      if (!definition && Object.keys(beneath).length === 0) return { columns };
      const observed = view
        ? { ...view, columns: held.map((column) => `${column.name} ${column.declared}`), beneath }
        : tableUnder({ ...(definition && entriesFor("dynamic table", relation, definition)), ...beneath });
      return {
        columns,
        view: { ...observed, beneathVersion: BENEATH_VERSION },
        reads: reads
          .filter(({ database }) => database === relation.database)
          .map((one) => `${identifier(one.schema)}.${identifier(one.name)}`),
      };
    });
  }

  /** Those of the source's own schema. */
  locations(limit: number): Promise<string[]> {
    const schema = { database: this.#settings.database, schema: this.#settings.schema };
    return this.#client.attempt(schema, async () =>
      (await relationNames(this.#client.session, schema, limit)).map(shown),
    );
  }

  extract(name: string, request: ExtractRequest): Promise<Extract> {
    return this.#with(name, (held, table) => download(this.#client, extractQuery(held, table, request)));
  }

  extractDiffering(
    name: string,
    request: ExtractRequest & { hashing: Hashing },
    comparison: Comparison,
  ): Promise<Extract> {
    return this.#with(name, (held, table) => new DifferingRead(this.#client, held, request, comparison).from(table));
  }

  changeToken(name: string): Promise<string | undefined> {
    const relation = sourceRelation(this.#settings, name);
    return this.#client.attempt(relation, () => changeTokenOf(this.#client.session, relation).catch(unlessRejected));
  }

  lowest(name: string, column: Column): Promise<string | undefined> {
    return this.#extreme(name, "MIN", column);
  }

  highest(name: string, column: Column, below?: Bound): Promise<string | undefined> {
    return this.#extreme(name, "MAX", column, below);
  }

  count(name: string, range: RowRange): Promise<number> {
    return this.#with(name, async (held, table) => {
      const sql = `SELECT CAST(COUNT(*) AS VARCHAR) AS N FROM ${table} WHERE ${inRange(held, range)}`;
      const [row] = await this.#client.session.query<{ N: string }>(sql);
      return Number(row?.N);
    });
  }

  histogram(name: string, column: Column, span?: Span): Promise<TimeHistogram> {
    return this.#with(name, (held, table) => histogram(this.#client.session, table, held, column, span));
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  #extreme(name: string, which: "MIN" | "MAX", column: Column, below?: Bound): Promise<string | undefined> {
    return this.#with(name, async (held, table) => {
      const bench = await this.#client.bench();
      const own = requireColumn(held, column.name);
      const value = `${which}(${bytewise(identifier(own.name), asColumn(own))})`;
      const { parts } = await download(this.#client, {
        query: `SELECT ${asText(own, value)} FROM ${table}${below ? ` WHERE ${inRange(held, { below })}` : ""}`,
        columns: [asItIsNow(held, column)],
        folder: bench.folder,
      });
      const [row] = await bench.query<{ value: string | null }>(
        `SELECT CAST(${duckdbName(column.name)} AS VARCHAR) AS value FROM ${parquet(parts)}`,
      );
      for (const part of parts) await rm(part);
      return row?.value ?? undefined;
    });
  }

  #with<Result>(name: string, work: (held: HeldColumn[], table: string) => Promise<Result>): Promise<Result> {
    const relation = sourceRelation(this.#settings, name);
    return this.#client.attempt(relation, async () =>
      work(await heldColumns(this.#client.session, relation), qualified(relation)),
    );
  }
}
