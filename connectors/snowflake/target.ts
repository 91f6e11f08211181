import type { TimeHistogram } from "../../src/domain/bound.js";
import { sqlType } from "../../src/domain/column-type.js";
import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Column } from "../../src/domain/type-model.js";
import {
  type Batch,
  type Commit,
  checkLoaded,
  type Publication,
  type Scan,
  type Tally,
} from "../../src/ports/table-share.js";
import { bounded } from "../../src/workbench/sql/conditions.js";
import { heldColumns, heldNamed, type ListedTable } from "./catalog.js";
import type { SnowflakeClient } from "./client.js";
import { download } from "./download.js";
import { asText, compared } from "./expressions.js";
import { histogram } from "./histogram.js";
import { qualified, type Relation, type SchemaName, shown } from "./names.js";
import { respelledField } from "./nested.js";
import { type Build, type Builds, newTableId, Register, type RegisterState } from "./register.js";
import { ReplacementTable } from "./replacement.js";
import type { Session } from "./session.js";
import type { ShareSettings } from "./settings.js";
import { StagingArea } from "./staging.js";
import { cloneTable, SnowflakeTable } from "./table.js";
import { asColumn } from "./types.js";

/** A generation's tables. One that Freshet didn't write has only rows. */
interface GenerationTables {
  readonly rows: Relation;
  readonly tombstones?: Relation;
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

  async tally(generation: string | undefined): Promise<Tally> {
    const found = this.#find(await this.register.read(), generation);
    const rows = await this.#visible(found.rows);
    const tombstones = found.tombstones && (await SnowflakeTable.find(this.#session, found.tombstones));
    const files = new Map(await rows.countByFile());
    for (const [key, { modified }] of (await tombstones?.countByFile()) ?? []) {
      const own = files.get(key) ?? { rows: 0, modified };
      files.set(key, { ...own, modified: Math.max(own.modified, modified) });
    }
    const columns = found.build?.columns ?? rows.held.map(asColumn);
    return { columns, rows: await rows.count(), tombstones: (await tombstones?.count()) ?? 0, files };
  }

  async histogram(column: Column): Promise<TimeHistogram> {
    const { sql, held } = await this.#visible(this.#find(await this.register.read(), undefined).rows);
    return histogram(this.#session, sql, held, column);
  }

  async scan(generation: string | undefined, { part, columns, match, folder, ...bounds }: Scan): Promise<string[]> {
    const state = await this.register.read();
    const relation = this.#find(state, generation)[part];
    if (!relation) return [];
    const table = await (part === "rows" ? SnowflakeTable.findWithPolicies : SnowflakeTable.find)(
      this.#session,
      relation,
    );
    const { sql, held } = table;
    const values = columns.map(({ name }) => {
      const own = heldNamed(held, name);
      return own ? asText(own) : "CAST(NULL AS VARCHAR)";
    });
    // Staging the keys needs the private schema, even for a table that Freshet didn't write.
    if (match && state.revision === undefined) await this.register.prepare();
    const extract = await StagingArea.during(this.#client, this.#private, async (staging) => {
      const keys = match && (await staging.keys(match));
      const join = keys ? ` JOIN ${keys.from} ON ${keys.on(held)}` : "";
      const where = bounded(bounds, (bound, operator) => compared(held, operator, bound));
      await table.checkVisible(`${join} WHERE ${where}`);
      const query = `SELECT ${values.join(", ")} FROM ${sql}${join} WHERE ${where}`;
      return download(this.#client, { query, columns, folder });
    });
    const wider = extract.columns.find(({ type }, at) => sqlType(type) !== sqlType(columns[at]?.type ?? type));
    if (!wider) return [...extract.parts];
    const problem = `The column ${quoted(wider.name)} of ${shown(relation)} has nanoseconds that Freshet didn't write.`;
    throw new FreshetError("schema", problem, "Rebuild the table without keeping its rows.", { dataFree: true });
  }

  async create(generation: string, columns: readonly Column[]): Promise<void> {
    await this.register.prepare();
    const state = await this.register.claim();
    const { build } = await this.#newBuild(columns);
    await this.register.save(state, keeping(state.builds, generation, build));
  }

  async apply(generation: string | undefined, batch: Batch, commit: Commit | undefined): Promise<void> {
    if (generation === undefined && !commit) throw new Error("a batch for a live table needs a commit");
    const state = await this.register.claim();
    if (commit && state.live?.mark !== commit.base) throw this.register.superseded();
    const { build, ...found } = this.#find(state, generation);
    if (!build || !found.tombstones) throw this.#absent(generation);
    refuseRespelling(batch);
    const { columns } = batch;
    const rows = await SnowflakeTable.findWithPolicies(this.#session, found.rows);
    const old = [rows, await SnowflakeTable.find(this.#session, found.tombstones)];
    const fits = old.every((table) => table.fits(columns));
    await rows.checkVisible(fits ? undefined : "");

    await StagingArea.during(this.#client, this.#private, async (staging) => {
      const incoming = [await staging.rows(batch.insert, columns), await staging.rows(batch.tombstones, columns)];
      checkLoaded(incoming[0]?.rows ?? 0, batch.rows);
      const keys = typeof batch.remove === "object" ? await staging.keys(batch.remove) : batch.remove;
      const edit = async (tables: readonly SnowflakeTable[]): Promise<void> => {
        for (const [at, table] of tables.entries()) {
          const staged = incoming[at];
          if (keys) await table.remove(keys);
          if (staged) await table.insert(columns, staged);
        }
      };
      const recorded = (next: Build): Builds =>
        generation === undefined
          ? { ...state.builds, live: { ...next, mark: commit?.mark ?? "" } }
          : keeping(state.builds, generation, next);

      if (fits) {
        const extended: SnowflakeTable[] = [];
        for (const table of old) extended.push(await table.extendedTo(columns));
        return this.register.save(state, recorded({ ...build, columns }), () => edit(extended));
      }

      // A type changes, so the batch goes to wider copies, which then take the tables' place in one step.
      const wider = await this.#newBuild(columns);
      for (const [at, table] of old.entries()) {
        if (keys !== "all") await wider.tables[at]?.copyFrom(table, build.columns);
      }
      await edit(wider.tables);
      const { live, kept } = recorded(wider.build);
      if (generation !== undefined || !live) return this.register.save(state, { live, kept });
      const replacement = await this.#replacement(state, this.register.table(live.rows), rows);
      const tables = [...state.tables, live.rows];
      return this.register.switchTo({ ...state, tables }, { live: { ...live, rows: replacement }, kept });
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
    const current = state.object && (await this.#visible(this.register.live));
    const rows = await this.#replacement(state, this.register.table(next.rows), current);
    if (!state.live) await onFirst();
    let after = without(state.builds, shadow);
    if (previous !== undefined && state.object) {
      after = keeping(after, previous, await this.#copyOfLive(state.object, state.live));
    }
    const live = { rows, tombstones: next.tombstones, columns: next.columns, mark };
    await this.register.switchTo(state, { ...after, live });
  }

  async drop(generation: string): Promise<void> {
    const state = await this.register.claim();
    const after = without(state.builds, generation);
    const isDue = after.kept.length < state.builds.kept.length || this.register.isUntidy(state);
    if (isDue && state.revision !== undefined) await this.register.save(state, after);
  }

  async #visible(relation: Relation): Promise<SnowflakeTable> {
    const table = await SnowflakeTable.findWithPolicies(this.#session, relation);
    await table.checkVisible();
    return table;
  }

  /**
   * Makes the private table that the switch clones, and returns its id. `source` is left intact, in case the switch
   * doesn't happen.
   */
  async #replacement(
    { object }: RegisterState,
    source: Relation,
    current: SnowflakeTable | undefined,
  ): Promise<string> {
    if (!object || !current) return this.#newTable(`CLONE ${qualified(source)}`);
    // A previous generation has the policies that it had when it was live.
    const rows = await SnowflakeTable.findWithPolicies(this.#session, source);
    await rows.checkVisible("");
    const id = newTableId();
    const relation = this.register.table(id);
    try {
      await new ReplacementTable(this.#session, current, object, relation).build(rows);
    } catch (error) {
      await this.#session.undo(`DROP TABLE IF EXISTS ${qualified(relation)}`);
      throw error;
    }
    return id;
  }

  /** Keeps the live table as a previous generation. It is cloned, which keeps its policies. */
  async #copyOfLive(object: ListedTable, live: Build | undefined): Promise<Build> {
    const { register } = this;
    const rows = newTableId();
    await cloneTable(this.#session, register.table(rows), register.live, object);
    if (live) return { rows, tombstones: live.tombstones, columns: live.columns };
    return {
      rows,
      tombstones: await this.#newTable(`AS SELECT * FROM ${qualified(register.live)} WHERE FALSE`),
      columns: (await heldColumns(this.#session, register.live)).map(asColumn),
    };
  }

  async #newTable(definition: string): Promise<string> {
    const id = newTableId();
    await this.#session.query(`CREATE TABLE ${qualified(this.register.table(id))} ${definition}`);
    return id;
  }

  async #newBuild(columns: readonly Column[]): Promise<{ build: Build; tables: SnowflakeTable[] }> {
    const build = { rows: newTableId(), tombstones: newTableId(), columns };
    const create = (id: string): Promise<SnowflakeTable> =>
      SnowflakeTable.create(this.#session, this.register.table(id), columns);
    return { build, tables: [await create(build.rows), await create(build.tombstones)] };
  }

  #find({ builds, object, live }: RegisterState, generation: string | undefined): GenerationTables {
    const { register } = this;
    if (generation === undefined) {
      if (!object) throw this.#absent(generation);
      return { rows: register.live, tombstones: live && register.table(live.tombstones), build: live };
    }
    const build = builds.kept.find((one) => one.generation === generation);
    if (!build) throw this.#absent(generation);
    return { rows: register.table(build.rows), tombstones: register.table(build.tombstones), build };
  }

  #absent(generation: string | undefined): FreshetError {
    const table = shown(this.register.live);
    const problem =
      generation === undefined
        ? `The Snowflake account ${this.#session.settings.account} has no table ${table} that Freshet wrote.`
        : `The Snowflake schema ${shown(this.#private)} has no generation ${generation} of ${table}.`;
    return new FreshetError("notFound", problem, "Rebuild it with `freshet backfill --full`.");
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
    throw new FreshetError("schema", problem, "Rebuild the table with `freshet backfill --full`.", { dataFree: true });
  }
}
