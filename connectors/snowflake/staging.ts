import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import { basename, sep } from "node:path";
import { FreshetError, messageOf } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Column } from "../../src/domain/type-model.js";
import { checkLoaded, type Match } from "../../src/ports/table-share.js";
import type { HeldColumn } from "./catalog.js";
import type { SnowflakeClient } from "./client.js";
import { keepingUmask } from "./driver.js";
import { isStorageFailure } from "./errors.js";
import { bytewise, comparable, fromText } from "./expressions.js";
import { literal, qualified, type Relation, type SchemaName, shown } from "./names.js";
import { taggedColumns } from "./protection.js";
import { slot, writeTextFiles } from "./text-files.js";
import { hiddenOnceWritten } from "./visibility.js";

/** The most files that one COPY takes by name. */
const FILES_PER_COPY = 1000;

/** Rows that have been loaded into a temporary table in Snowflake. */
export interface StagedRows {
  readonly rows: number;
  /** An expression for each column, of the type that it is delivered as. */
  readonly values: readonly string[];
  readonly from: string;
}

export interface StagedKeys {
  /** A table expression with each key once. */
  readonly from: string;
  /** The join condition between the keys and a table with the columns `held`. */
  on(held: readonly HeldColumn[]): string;
}

/**
 * Temporary stages and tables in the private schema, which end with the session if not before. Each load has its own,
 * so COPY's memory of the files that it has loaded never skips one. Creating them commits, so they come before BEGIN.
 */
export class StagingArea {
  readonly #client: SnowflakeClient;
  readonly #schema: SchemaName;
  /** The statements that remove what has been created. */
  readonly #removals: string[] = [];

  private constructor(client: SnowflakeClient, schema: SchemaName) {
    this.#client = client;
    this.#schema = schema;
  }

  static async during<Result>(
    client: SnowflakeClient,
    schema: SchemaName,
    work: (staging: StagingArea) => Promise<Result>,
  ): Promise<Result> {
    const staging = new StagingArea(client, schema);
    try {
      return await work(staging);
    } finally {
      for (const sql of staging.#removals) await client.session.undo(sql);
    }
  }

  /** Undefined for no files. */
  async rows(paths: readonly string[], columns: readonly Column[]): Promise<StagedRows | undefined> {
    if (paths.length === 0) return undefined;
    const { table, rows } = await this.#load(paths, columns);
    return { rows, values: columns.map((one, at) => fromText(slot(at), one)), from: table };
  }

  async keys({ path, columns, hasNulls = true }: Match): Promise<StagedKeys> {
    const json = columns.find(({ type }) => type.kind === "json");
    if (json) {
      const problem = `The key ${quoted(json.name)} is JSON, whose spelling Snowflake doesn't keep.`;
      throw new FreshetError("schema", problem, "Give it the type string under `columns`.", { dataFree: true });
    }
    const { table } = await this.#load([path], columns);
    const key = (at: number): string => `_FRESHET_KEY_${at}`;
    const keys = columns.map((one, at) => `${bytewise(fromText(slot(at), one), one)} AS ${key(at)}`);
    // Snowflake skips partitions for a join only under `=`.
    const equals = hasNulls ? "IS NOT DISTINCT FROM" : "=";
    return {
      from: `(SELECT DISTINCT ${keys.join(", ")} FROM ${table}) AS _FRESHET_KEYS`,
      on: (held) => columns.map((one, at) => `${comparable(held, one)} ${equals} ${key(at)}`).join(" AND "),
    };
  }

  async #load(paths: readonly string[], columns: readonly Column[]): Promise<{ table: string; rows: number }> {
    const bench = await this.#client.bench();
    const folder = bench.scratchPath("upload");
    try {
      const { files, rows } = await writeTextFiles(bench, paths, columns, folder);
      const { session } = this.#client;
      const stage = literal(`@${qualified(await this.#create("STAGE", ""))}`);
      const slots = columns.map((_, at) => slot(at));
      const relation = await this.#create("TABLE", ` (${slots.map((name) => `${name} VARCHAR`).join(", ")})`);
      const table = qualified(relation);
      const values = slots.map((name) => `$1:${name}::VARCHAR`);
      // An inherited tag may mask this table too. Each row then gets a digest from its file, which no policy covers.
      const isTagged = (await taggedColumns(session, relation)).length > 0;
      if (isTagged) {
        await session.query(`ALTER TABLE ${table} ADD COLUMN DIGEST VARCHAR`);
        values.push(digestOf(values));
      }
      for (const file of files) await this.#put(file, stage);
      let loaded = 0;
      for (let start = 0; start < files.length; start += FILES_PER_COPY) {
        const names = files.slice(start, start + FILES_PER_COPY).map((file) => literal(basename(file)));
        const results = await session.query<{ rows_loaded?: number }>(
          `COPY INTO ${table} FROM (SELECT ${values.join(", ")} FROM ${stage})
           FILES = (${names.join(", ")}) FILE_FORMAT = (TYPE = PARQUET NULL_IF = ()) ON_ERROR = ABORT_STATEMENT`,
        );
        loaded += results.reduce((sum, result) => sum + (result.rows_loaded ?? 0), 0);
      }
      checkLoaded(loaded, rows);
      if (isTagged && (await session.count(`SELECT COUNT(*) FROM ${table} WHERE DIGEST = ${digestOf(slots)}`)) < rows) {
        throw hiddenOnceWritten(`a tag of the schema ${shown(this.#schema)} or of its database`);
      }
      return { table, rows };
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  async #create(kind: "STAGE" | "TABLE", definition: string): Promise<Relation> {
    const relation = { ...this.#schema, name: `LOAD_${randomBytes(8).toString("hex").toUpperCase()}` };
    await this.#client.session.query(`CREATE TEMPORARY ${kind} ${qualified(relation)}${definition}`);
    // A dropped stage keeps its files, for UNDROP.
    if (kind === "STAGE") this.#removals.push(`REMOVE ${literal(`@${qualified(relation)}`)}`);
    this.#removals.push(`DROP ${kind} ${qualified(relation)}`);
    return relation;
  }

  async #put(file: string, stage: string): Promise<void> {
    const { session } = this.#client;
    const url = literal(`file://${file.replaceAll(sep, "/")}`);
    const failed = (reason: string, cause?: unknown): FreshetError => {
      const problem = `An upload to the Snowflake account ${session.settings.account} failed: ${reason}.`;
      return new FreshetError("unreachable", problem, "Check the network, and run again.", { cause, transient: true });
    };
    const [result] = await keepingUmask(() =>
      session.query<{ status: string; message?: string }>(`PUT ${url} ${stage} AUTO_COMPRESS = FALSE`),
    ).catch((error: unknown) => {
      throw isStorageFailure(error) && !session.signal.aborted ? failed(messageOf(error), error) : error;
    });
    // The stage is new, so a file that is skipped is there from an attempt whose answer was lost.
    if (result?.status !== "UPLOADED" && result?.status !== "SKIPPED")
      throw failed(result?.message ?? `${result?.status}`);
  }
}

/** A digest of a row's texts, from the few functions that COPY allows. */
function digestOf(texts: readonly string[]): string {
  return `MD5(CONCAT(${texts.map((text) => `IFNULL(MD5(${text}), '-')`).join(", ")}))`;
}
