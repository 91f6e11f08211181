import type { Bound, TimeHistogram } from "../../../domain/bound.js";
import type { LogPosition } from "../../../domain/change-log.js";
import { type Renames, renamedColumns, renamesAny } from "../../../domain/column-renames.js";
import type { Span } from "../../../domain/contents.js";
import type { Definition } from "../../../domain/definition.js";
import { hasName } from "../../../domain/entitlement.js";
import { FreshetError } from "../../../domain/errors.js";
import { counted } from "../../../domain/phrases.js";
import { columnNamed, overridesOf } from "../../../domain/schema.js";
import { testedColumns } from "../../../domain/screen.js";
import type { Column } from "../../../domain/type-model.js";
import type { Description, Extract, RowRange, TableSource } from "../../../ports/table-source.js";
import { histogramOf } from "../../../workbench/rows/histogram.js";
import { extreme } from "../../../workbench/rows/measures.js";
import { overridden } from "../../../workbench/rows/overrides.js";
import { atLeast, both, type Rows, relabelled, rowsIn, under, valueRow, where } from "../../../workbench/rows/rows.js";
import { type Bounds, compared } from "../../../workbench/sql/conditions.js";
import { overriding } from "../../connections/overriding.js";
import { hasCode } from "../../context/failure.js";
import type { Job } from "../../entity/job.js";
import type { RowSourceContext, TableRun } from "../../pipeline/rows.js";
import type { Defined } from "../../pipeline/source.js";
import { LOCAL_POOL, type Pool } from "../../tasks/pool.js";
import { extractOrdered } from "./extract-ordered.js";
import { hashingFor } from "./hashing.js";
import { heldColumns, joinNeeds, type Need, needOf, type Reader, unfiltered, withColumnsNeeded } from "./need.js";
import type { PeerReader } from "./peers.js";
import { cursorOf, implausibleFrom } from "./position.js";
import { renamedExtract } from "./renamed-extract.js";
import { RowHashes } from "./row-hashes.js";
import { SourceView } from "./source-view.js";
import { isOverridden, pushedBounds, tableColumnsUnder } from "./table-columns.js";
import { factOf, type TableExtract } from "./table-extract.js";
import { TableLog } from "./table-log.js";
import { readerInSource, TableNaming } from "./table-naming.js";
import { TableRead } from "./table-read.js";
import { ANSWER_LIFE, type SharedOrder, TableReaders } from "./table-readers.js";

/** What it takes to compare a source table with the delivered one. */
export interface TableSourceContext extends RowSourceContext {
  readonly source: SourceTable;
}

/** One attempt at delivering a source table. */
export type SourceRun = TableRun & TableSourceContext;

interface ReadOptions {
  /** Only the rows whose value is less than this. */
  readonly below?: Bound;
  /** Only this column. */
  readonly only?: string;
  /** Only a random sample: each row has one chance in this many. */
  readonly oneIn?: number;
  /** Where the extract runs. Default: in this process. */
  readonly pool?: Pool;
}

export interface NeededOptions extends Pick<Reader, "live">, Pick<ReadOptions, "below" | "pool"> {
  /** Only the rows whose value is at least this, or NULL. */
  readonly from?: Bound;
  /** These columns too, even if the table doesn't hold them. */
  readonly also?: readonly string[];
  /** With the rows' hashes, if an entity of the table keeps them. */
  readonly hashed?: boolean;
  /** Only the rows that differ from these hashes, or more. */
  readonly known?: RowHashes;
  /** Only the rows that the log shows to have changed since this position, or more. The read may throw `KeysUnknown`. */
  readonly since?: LogPosition;
  /** The other entities that the extract is made for. Without this, it is neither shared nor taken from another. */
  readonly peers?: PeerReader;
  /** The rows must be no older than any that this run has read before. */
  readonly mustBeLatest?: boolean;
  /** The rows are only for a plan. */
  readonly isForPlan?: boolean;
}

/** An entity's table or view in a source. */
export class SourceTable {
  /** Set under `changes: log`. */
  readonly log: TableLog | undefined;
  /** Set while the reads are for a new generation, which takes no type from the live one. */
  isRebuilding = false;
  readonly #job: Job;
  readonly #source: TableSource;
  readonly #name: string;
  readonly #readers: TableReaders | undefined;
  #description: Promise<Description> | undefined;
  #view: SourceView;

  private constructor(job: Job, source: TableSource, readers: TableReaders | undefined) {
    this.log = TableLog.of(job, source);
    this.#job = job;
    this.#source = source;
    this.#name = job.route.location;
    this.#readers = readers;
    this.#view = new SourceView(job);
  }

  static async open(job: Job): Promise<SourceTable> {
    const readers = await TableReaders.of(job);
    if (readers) job.own({ close: () => readers.leave(job) });
    return new SourceTable(job, await job.sourceTables(), readers);
  }

  /** Opens the table on a child job's connection, with the description that this one has cached. */
  async reopen(job: Job): Promise<SourceTable> {
    const other = new SourceTable(job, await job.sourceTables(), this.#readers);
    other.#description = this.describe();
    other.#view = this.#view.forChild(job);
    other.isRebuilding = this.isRebuilding;
    return other;
  }

  /** Describes the table. The answer is cached until `forget`. */
  describe(): Promise<Description> {
    this.#description ??= this.shared("describe", () => this.#source.describe(this.#name));
    return this.#description;
  }

  forget(): void {
    this.#description = undefined;
    this.#readers?.forget(this.#job);
  }

  /** Asks a question once for all the entities of the command, for `life` milliseconds. It suits a plan, but not a check. */
  shared<Value>(key: unknown, ask: () => Promise<Value>, life: number = ANSWER_LIFE): Promise<Value> {
    if (!this.#readers) return ask();
    // To an entity that doesn't rename it so, a name in the key may mean another column.
    const text = JSON.stringify(key).toLowerCase();
    const renames = Object.entries(this.#job.route.definition.rename).filter(([, name]) =>
      text.includes(JSON.stringify(name).toLowerCase()),
    );
    return this.#readers.answer(this.#job, [key, renames], life, ask);
  }

  define(): Promise<Defined> {
    return this.#view.define(() => this.describe());
  }

  /** Every column, under the type that a run under `definition` gives it. */
  async columns(definition: Definition): Promise<Column[]> {
    const overrides = overridesOf(definition);
    return (await this.#ownColumns(definition)).map(({ name, type }) => ({
      name,
      type: columnNamed(overrides, name)?.type ?? type,
    }));
  }

  /**
   * One snapshot of the retained columns, whatever `where` says, for the rows at or above a bound, or NULL; without one,
   * for all rows.
   */
  async read(
    definition: Definition,
    from?: Bound,
    { below, only, oneIn, pool = LOCAL_POOL }: ReadOptions = {},
  ): Promise<Rows> {
    const all = await this.#ownColumns(definition);
    const columns =
      only === undefined
        ? heldColumns({ definition, reading: this.#job.route.reading, also: [from?.column.name] }, all)
        : all.filter(({ name }) => name === only);
    const naming = await this.#toSource(definition);
    const range = naming.range(pushedBounds(definition, all, { from, below }));
    const asked = columns.map((column) => naming.column(column));
    const extract = await this.checked(pool.run(this.#job, { kind: "extract", columns: asked, oneIn, ...range }));
    return this.#rowsOf(extract, definition.rename, overridesOf(definition), { from, below });
  }

  /** One snapshot of what the entity needs. It may be another entity's, or be made for others too. */
  async readNeeded(definition: Definition, options: NeededOptions = {}): Promise<TableRead> {
    const { live, from, below, also = [], hashed, known, since, peers, pool } = options;
    const { mustBeLatest = false, isForPlan = false } = options;
    const [job, readers, all] = [this.#job, this.#readers, await this.#ownColumns(definition)];
    const more = { also: [from?.column.name, below?.column.name, ...also] };
    const reader = { definition, reading: job.route.reading, live, ...more };
    const names = heldColumns(reader, all).map(({ name }) => name);
    const need = withColumnsNeeded(needOf(reader, all), testedColumns(job.archive.screen), all);
    const overrides = overridesOf(definition).filter(({ name }) => hasName(names, name));
    const naming = await this.#toSource(definition);
    const [inSource, sourceColumns] = [naming.reader(reader), all.map((column) => naming.column(column))];
    const hashing = hashed ? hashingFor(job, inSource, sourceColumns) : undefined;
    const table = overriding<SourceTable>(this, {
      highestCursor: async () => naming.bound(await this.highestCursor(definition)),
    });
    const read = async (wanted: Need): Promise<TableRead> => {
      const asked = naming.need(wanted);
      const bounds = pushedBounds(definition, all, { from, below });
      const own = {
        need: asked,
        hashing,
        known: known && [known],
        feed: hashed ? this.log?.feed : undefined,
        since,
        from: naming.bound(bounds.from),
        below: naming.bound(bounds.below),
      };
      const order: SharedOrder = {
        ...own,
        description: { ...(await this.describe()), columns: sourceColumns },
        mustBeLatest,
        isForPlan,
        widened(others) {
          const alike = others.flatMap((peer) => peers?.(peer) ?? []);
          const needs = alike.map((one) =>
            needOf({ ...readerInSource(one, sourceColumns), also: inSource.also }, sourceColumns),
          );
          const theirs = known && alike.flatMap((one) => RowHashes.of(job, one.live) ?? []);
          return { ...own, need: joinNeeds([asked, ...needs], sourceColumns), known: theirs && [known, ...theirs] };
        },
        extract: (ordered, folder) =>
          extractOrdered(job, table, { definition: inSource.definition, all: sourceColumns, pool, folder }, ordered),
      };
      const isShared = readers !== undefined && peers !== undefined;
      const shared = await (isShared ? readers.extract(job, order) : order.extract(own));
      const extract = await renamedExtract(await job.bench(), definition.rename, shared);
      const rows = await this.#rowsOf(extract, definition.rename, overrides, { from, below });
      return new TableRead({ job, definition, need, names, extract, rows, isShared });
    };
    const first = await read(need);
    return (await first.hasUndecidedTie()) ? read(unfiltered(need)) : first;
  }

  /** What the entity needs of the table when it builds a new generation. */
  async need(definition: Definition, also?: readonly string[]): Promise<Need> {
    return needOf({ definition, reading: this.#job.route.reading, also }, await this.#ownColumns(definition));
  }

  histogram(definition: Definition, column: Column, span?: Span): Promise<TimeHistogram> {
    const isRetyped = isOverridden(definition, column);
    return this.shared(["histogram", column, isRetyped, span], async () => {
      if (!isRetyped) {
        const naming = await this.#toSource(definition);
        const bound = (one: Bound): Bound => ({ ...one, column: naming.column(one.column) });
        return this.#source.histogram(
          this.#name,
          naming.column(column),
          span && { from: bound(span.from), below: bound(span.below) },
        );
      }
      const rows = await this.read(definition, undefined, { only: column.name });
      return histogramOf(await this.#job.bench(), rows.from, column, span);
    });
  }

  async lowest(definition: Definition, column: Column, pool?: Pool): Promise<string | undefined> {
    if (!isOverridden(definition, column))
      return this.#source.lowest(this.#name, (await this.#toSource(definition)).column(column));
    return extreme(
      await this.#job.bench(),
      await this.read(definition, undefined, { only: column.name, pool }),
      "min",
      column,
    );
  }

  /** The source's lowest value at some time after a read. `column` may have a wider type than the source's own. */
  async lowestAfter(read: TableRead, definition: Definition, column: Column, pool?: Pool): Promise<string | undefined> {
    const own = columnNamed(await this.columns(definition), column.name) ?? column;
    return factOf(read.extract, ["lowest", own], () => this.lowest(definition, own, pool));
  }

  /** Where the source's history begins, as far as a read shows: none of its rows is below this value. */
  async lowestOf(read: TableRead, definition: Definition, column: Column, pool?: Pool): Promise<string | undefined> {
    const values = under(read.valuesOf(column.name), [column]);
    const floor = read.hasEveryRow ? undefined : await this.lowestAfter(read, definition, column, pool);
    return extreme(await this.#job.bench(), both(values, valueRow(column, floor)), "min", column);
  }

  /** The highest value that may move the cursor, among all rows. Undefined if the source can't order the cursor. */
  async highestCursor(definition: Definition): Promise<TableExtract["highest"]> {
    const column = columnNamed(await this.#ownColumns(definition), cursorOf(definition) ?? "");
    if (!column || isOverridden(definition, column)) return undefined;
    const own = (await this.#toSource(definition)).column(column);
    return { column, value: await this.#source.highest(this.#name, own, implausibleFrom(this.#job, own)) };
  }

  changeToken(): Promise<string | undefined> {
    return this.shared("changeToken", () => this.#source.changeToken(this.#name));
  }

  /** `range` is in the config's names. */
  async count(range: RowRange = {}): Promise<number> {
    return this.#source.count(this.#name, (await this.#toSource(this.#job.route.definition)).range(range));
  }

  /** Fails unless an extract is whole, and of the view that was described. */
  async checked<Read extends Extract>(reading: Promise<Read>): Promise<Read> {
    const extract = await reading.catch((error: unknown) => {
      // The description that the entities share may be the cause.
      this.#readers?.forget(this.#job);
      throw error;
    });
    // If the view has changed meanwhile, the rows may not even have these columns.
    await this.confirm();
    const bench = await this.#job.bench();
    const count = await bench.count((await rowsIn(bench, extract.parts, extract.columns)).from);
    if (count === extract.rows) return extract;
    const problem = `${this.#name} gave ${counted(extract.rows, "row")}, but ${count} arrived.`;
    throw new FreshetError("checkFailed", problem, "Nothing was changed. Run again.", { dataFree: true });
  }

  async #rowsOf(
    extract: Extract,
    rename: Renames,
    overrides: readonly Column[],
    { from, below }: Bounds,
  ): Promise<Rows> {
    const bench = await this.#job.bench();
    const read = await rowsIn(bench, extract.parts, extract.columns);
    const rows = renamesAny(rename) ? relabelled(read, renamedColumns(rename, read.columns)) : read;
    const bounded = atLeast(await overridden(bench, rows, overrides, this.#name), from);
    return below ? where(bounded, compared(below, "<")) : bounded;
  }

  async #ownColumns(definition: Definition): Promise<Column[]> {
    const held = (!this.isRebuilding && this.#job.generation("live")?.columns) || [];
    return tableColumnsUnder(definition, this.#name, await this.describe(), held);
  }

  async #toSource({ rename }: Definition): Promise<TableNaming> {
    return TableNaming.toSource(rename, renamesAny(rename) ? (await this.describe()).columns : []);
  }

  /** Fails with `superseded` if the view has changed since `define`. */
  async confirm(): Promise<void> {
    try {
      await this.#view.confirm(() => this.#source.describe(this.#name));
    } catch (error) {
      if (hasCode(error, "superseded")) this.#readers?.forget(this.#job);
      throw error;
    }
  }
}
