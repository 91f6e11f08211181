import { advice } from "../../src/domain/advice.js";
import type { TimeHistogram } from "../../src/domain/bound.js";
import { sqlType } from "../../src/domain/column-type.js";
import type { Span } from "../../src/domain/contents.js";
import { FreshetError } from "../../src/domain/errors.js";
import { REBUILD } from "../../src/domain/next-step.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Sample } from "../../src/domain/sample.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import {
  type Batch,
  type Commit,
  checkLoaded,
  type Publication,
  type Scan,
  type Tally,
} from "../../src/ports/table-share.js";
import { firstCells } from "../../src/workbench/rows/cells.js";
import { rowsIn } from "../../src/workbench/rows/rows.js";
import { bounded } from "../../src/workbench/sql/conditions.js";
import { heldColumns, heldNamed, type ListedTable } from "./catalog.js";
import type { SnowflakeClient } from "./client.js";
import { download } from "./download.js";
import { asText, compared } from "./expressions.js";
import { histogram } from "./histogram.js";
import { qualified, type Relation, type SchemaName, shown } from "./names.js";
import { respelledField } from "./nested.js";
import { type Build, type Builds, type LiveBuild, newTableId, Register, type RegisterState } from "./register.js";
import { leavingColumns, ReplacementTable } from "./replacement.js";
import type { Session } from "./session.js";
import type { ShareSettings } from "./settings.js";
import { StagingArea } from "./staging.js";
import { asDelivered, cloneTable, columnDefinition, SnowflakeTable } from "./table.js";
import { dropForGood } from "./time-travel.js";
import { asColumn, isDeliveredAs } from "./types.js";

/** A generation's table. One that Freshet didn't write has no build. */
interface GenerationTable {
  readonly relation: Relation;
  readonly build?: Build;
}

/** One target's generations. A `generation` that is undefined means the live one. */
export class TargetTables {
  readonly register: Register;
  readonly #client: SnowflakeClient;
  readonly #session: Session;
  readonly #private: SchemaName;

  constructor(client: SnowflakeClient, settings: ShareSettings, target: string) {
    this.register = new Register(client.session, settings, target);
    this.#client = client;
    this.#session = client.session;
    this.#private = { database: settings.database, schema: settings.private };
  }

  tally(generation: string | undefined): Promise<Tally> {
    return this.#reading(async (state) => {
      const found = this.#find(state, generation);
      const table = await this.#open(found);
      const tally = { columns: found.build?.columns ?? table.held.map(asColumn), rows: await table.count() };
      await table.checkRead([]);
      return tally;
    });
  }

  /** It has what the role's policies let it see. Checking for those would read the whole table. */
  sample(limit: number): Promise<Sample> {
    return this.#reading(async (state) => {
      const { relation, build } = this.#find(state, undefined);
      const [held, bench] = [await heldColumns(this.#session, relation), await this.#client.bench()];
      const typed = held.map((one) => {
        const written = columnNamed(build?.columns ?? [], one.name);
        return written && isDeliveredAs(one, written) ? written : asColumn(one);
      });
      const query = `SELECT ${held.map((one) => asText(one)).join(", ")} FROM ${qualified(relation)} LIMIT ${limit}`;
      const { parts, columns } = await download(this.#client, { query, columns: typed, folder: bench.folder });
      return {
        columns: held.map(({ name, declared }) => ({ name, type: declared })),
        rows: await firstCells(bench, await rowsIn(bench, parts, columns), limit),
      };
    });
  }

  histogram(column: Column, span?: Span): Promise<TimeHistogram> {
    return this.#reading(async (state) => {
      const table = await this.#open(this.#find(state, undefined));
      const counts = await histogram(this.#session, table.sql, table.held, column, span);
      await table.checkRead([column.name]);
      return counts;
    });
  }

  scan(generation: string | undefined, scan: Scan): Promise<string[]> {
    return this.#reading(async (state) => {
      const table = await this.#open(this.#find(state, generation));
      // Staging the keys needs the private schema, even for a table that Freshet didn't write.
      if (scan.match && state.revision === undefined) await this.register.prepare();
      return this.scanTable(table, scan);
    });
  }

  async scanTable(table: SnowflakeTable, { columns, match, folder, ...bounds }: Scan): Promise<string[]> {
    const { relation, sql, held } = table;
    const values = columns.map(({ name }) => {
      const own = heldNamed(held, name);
      return own ? asText(own) : "CAST(NULL AS VARCHAR)";
    });
    const extract = await StagingArea.during(this.#client, this.#private, async (staging) => {
      const keys = match && (await staging.keys(match));
      const join = keys ? ` JOIN ${keys.from} ON ${keys.on(held)}` : "";
      const where = bounded(bounds, (bound, operator) => compared(held, operator, bound));
      const query = `SELECT ${values.join(", ")} FROM ${sql}${join} WHERE ${where}`;
      // A masked value may fail to convert, and the check then gives the better error.
      return download(this.#client, { query, columns, folder }).finally(() => table.checkRead());
    });
    const wider = extract.columns.find(({ type }, at) => sqlType(type) !== sqlType(columns[at]?.type ?? type));
    if (!wider) return [...extract.parts];
    const problem = `The column ${quoted(wider.name)} of ${shown(relation)} has nanoseconds that Freshet didn't write.`;
    throw new FreshetError("schema", problem, "Rebuild the table without keeping its rows.", { dataFree: true });
  }

  async create(generation: string, columns: readonly Column[]): Promise<void> {
    await this.register.prepare();
    const state = await this.register.claim();
    const build = await this.#newBuild(columns);
    await this.register.save(state, keeping(state.builds, generation, build));
  }

  async apply(generation: string | undefined, batch: Batch, commit: Commit | undefined): Promise<void> {
    if (generation === undefined && !commit) throw new Error("a batch for a live table needs a commit");
    const state = await this.register.claim();
    if (commit && state.live?.mark !== commit.base) throw this.register.superseded();
    const found = this.#find(state, generation);
    const { build } = found;
    if (!build) throw this.#absent(generation);
    refuseRespelling(batch);
    const { columns } = batch;
    const rows = await this.#open(found);
    if (batch.remove !== "all") await rows.beginWriting();

    await StagingArea.during(this.#client, this.#private, async (staging) => {
      const staged = await staging.rows(batch.insert, columns);
      checkLoaded(staged?.rows ?? 0, batch.rows);
      const keys = typeof batch.remove === "object" ? await staging.keys(batch.remove) : batch.remove;
      /** Applies the batch to the table of `to`, and returns what the register is to hold. */
      const edit = async (to: Build, table: SnowflakeTable): Promise<Builds> => {
        if (keys) await table.remove(keys);
        if (staged) await table.insert(columns, staged);
        if (keys || staged) await table.checkWritten();
        const next = { ...to, columns, checksum: table.checksum };
        return generation === undefined
          ? { ...state.builds, live: { ...next, mark: commit?.mark ?? "" } }
          : keeping(state.builds, generation, next);
      };

      if (rows.fits(columns)) {
        const extended = await rows.extendedTo(columns.map(asDelivered));
        return this.register.saveWith(state, () => edit(build, extended));
      }

      // A type changes, so the batch goes to a wider copy, which then takes the table's place in one step.
      const wider = await this.#newBuild(columns);
      const copy = await this.#open(this.#tableOf(wider));
      if (keys !== "all") await copy.copyFrom(rows, build.columns);
      const { live, kept } = await edit(wider, copy);
      if (generation !== undefined || !live) return this.register.save(state, { live, kept });
      return this.#replace({ ...state, tables: [...state.tables, live.rows] }, { live, kept }, rows, copy);
    });
  }

  /** `onFirst` is called before the switch, if the live table is absent or isn't Freshet's. */
  async publish({ shadow, previous, base, mark }: Publication, onFirst: () => Promise<void>): Promise<void> {
    const state = await this.register.claim();
    if (state.live?.mark !== base) throw this.register.superseded();
    const next = state.builds.kept.find(({ generation }) => generation === shadow);
    if (!next) throw this.#absent(shadow);
    if (state.object?.kind === "VIEW") {
      const problem = `${shown(this.register.live)} is a view, which Snowflake can't replace with a table in one step.`;
      throw new FreshetError("schema", problem, "Drop the view, or choose another target.", { dataFree: true });
    }
    const current = state.object && (await this.#open(this.#find(state, undefined)));
    const source = await this.#open(this.#tableOf(next));
    if (!state.live) await onFirst();
    let { kept } = without(state.builds, shadow);
    if (previous !== undefined && state.object) {
      ({ kept } = keeping({ kept }, previous, await this.#copyOfLive(state.object, state.live)));
    }
    const { generation: _, ...build } = next;
    if (!state.live || !current || leavingColumns(current, source.held).length > 0) {
      return this.#replace(state, { kept, live: { ...build, mark } }, current, source);
    }

    // The table stays the same object, and so keeps whatever is set on it, at any moment.
    const { rows } = state.live;
    const table = await current.extendedTo(source.held);
    await this.register.saveWith(state, async () => {
      await table.overwriteFrom(source);
      await table.checkWritten();
      return { kept, live: { ...build, rows, mark, checksum: table.checksum } };
    });
  }

  /** Replaces the live table with its clone, so that neither Time Travel nor a stream shows rows that were removed. */
  async endTimeTravel(): Promise<void> {
    const state = await this.register.claim();
    const { live, builds } = state;
    if (live) await this.#replace(state, { ...builds, live }, await this.#open(this.#find(state, undefined)));
  }

  async drop(generation: string): Promise<void> {
    const state = await this.register.claim();
    const after = without(state.builds, generation);
    const isDue = after.kept.length < state.builds.kept.length || this.register.isUntidy(state);
    if (isDue && state.revision !== undefined) await this.register.save(state, after);
  }

  /** Runs a read again if it failed while another process was committing, which changes the checksum. */
  async #reading<Result>(read: (state: RegisterState) => Promise<Result>): Promise<Result> {
    const state = await this.register.read();
    try {
      return await read(state);
    } catch (error) {
      const mayBeStale = error instanceof FreshetError && error.code === "accessDenied";
      if (mayBeStale && (await this.register.read()).revision !== state.revision) return this.#reading(read);
      throw error;
    }
  }

  #open({ relation, build }: GenerationTable): Promise<SnowflakeTable> {
    return SnowflakeTable.find(this.#session, relation, build?.checksum);
  }

  /**
   * Switches to a new live table with the columns and the rows of `source`, or without that of `current`. `source` is
   * left intact, in case the switch doesn't happen.
   */
  async #replace(
    state: RegisterState,
    { live, kept }: Builds & { readonly live: LiveBuild },
    current: SnowflakeTable | undefined,
    source?: SnowflakeTable,
  ): Promise<void> {
    const { register } = this;
    const rows = newTableId();
    const relation = register.table(rows);
    const after = { kept, live: { ...live, rows } };
    if (!state.object || !current) {
      await this.#session.query(`CREATE TABLE ${qualified(relation)} CLONE ${qualified(register.table(live.rows))}`);
      return register.switchTo(state, after);
    }
    const replacement = new ReplacementTable(this.#session, current, state.object, relation, source);
    try {
      await replacement.prepare();
    } catch (error) {
      // If this fails too, the next writer drops the table.
      await dropForGood(this.#session, relation).catch(() => {});
      throw error;
    }
    await register.switchTo(state, after, (renamed) => replacement.finish(renamed));
  }

  /** Keeps the live table as a previous generation. It is cloned, which keeps its policies. */
  async #copyOfLive(object: ListedTable, live: Build | undefined): Promise<Build> {
    const { register } = this;
    const rows = newTableId();
    await cloneTable(this.#session, register.table(rows), register.live, object);
    if (live) return { rows, columns: live.columns, checksum: live.checksum };
    return { rows, columns: (await heldColumns(this.#session, register.live)).map(asColumn) };
  }

  async #newBuild(columns: readonly Column[]): Promise<Build> {
    const rows = newTableId();
    const definitions = columns.map(asDelivered).map(columnDefinition).join(", ");
    await this.#session.query(`CREATE TABLE ${qualified(this.register.table(rows))} (${definitions})`);
    return { rows, columns, checksum: "0" };
  }

  #find({ builds, object, live }: RegisterState, generation: string | undefined): GenerationTable {
    if (generation === undefined) {
      if (!object) throw this.#absent(generation);
      return { relation: { ...this.register.live, name: object.name }, build: live };
    }
    const build = builds.kept.find((one) => one.generation === generation);
    if (!build) throw this.#absent(generation);
    return this.#tableOf(build);
  }

  #tableOf(build: Build): GenerationTable {
    return { relation: this.register.table(build.rows), build };
  }

  #absent(generation: string | undefined): FreshetError {
    const table = shown(this.register.live);
    const problem =
      generation === undefined
        ? `The Snowflake account ${this.#session.settings.account} has no table ${table} that Freshet wrote.`
        : `The Snowflake schema ${shown(this.#private)} has no generation ${generation} of ${table}.`;
    return new FreshetError("notFound", problem, advice`Rebuild it with ${REBUILD}.`);
  }
}

function without({ live, kept }: Builds, generation: string): Builds {
  return { live, kept: kept.filter((one) => one.generation !== generation) };
}

function keeping(builds: Builds, generation: string, build: Build): Builds {
  const { live, kept } = without(builds, generation);
  return { live, kept: [...kept, { ...build, generation }] };
}

function refuseRespelling({ changes }: Batch): void {
  for (const { name, before, after } of changes) {
    const field = before && respelledField(before, after);
    if (field === undefined) continue;
    const problem = `The field ${quoted(field)} of the column ${quoted(name)} now comes in another letter case.`;
    throw new FreshetError("schema", problem, advice`Rebuild the table with ${REBUILD}.`, { dataFree: true });
  }
}
