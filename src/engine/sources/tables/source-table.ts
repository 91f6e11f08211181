import { ADDED_PREFIX } from "../../../domain/added-columns.js";
import type { Bound, TimeHistogram } from "../../../domain/bound.js";
import { widen } from "../../../domain/column-type.js";
import type { Definition } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import { counted, quoted } from "../../../domain/phrases.js";
import { retained } from "../../../domain/retention.js";
import { columnNamed, overridesOf } from "../../../domain/schema.js";
import { type Column, foldName } from "../../../domain/type-model.js";
import { hashedLike, hiddenBeneath, unlessIdentical, type View, viewChanges } from "../../../domain/view.js";
import type { Description, TableSource } from "../../../ports/table-source.js";
import { histogramOf } from "../../../workbench/rows/histogram.js";
import { extreme } from "../../../workbench/rows/measures.js";
import { overridden } from "../../../workbench/rows/overrides.js";
import { atLeast, type Rows, rowsIn, where } from "../../../workbench/rows/rows.js";
import { compared } from "../../../workbench/sql/conditions.js";
import type { Job } from "../../entity/job.js";
import type { RowSourceContext } from "../../pipeline/rows.js";
import type { Defined } from "../../pipeline/source.js";
import { LOCAL_POOL, type Pool } from "../../tasks/pool.js";
import { recordDependencies } from "./dependencies.js";

const HIDDEN =
  "The view's text is hidden from this role, so a change is seen only if it is re-created or its columns change.";

/** What it takes to compare a source table with the delivered one. */
export interface TableSourceContext extends RowSourceContext {
  readonly source: SourceTable;
}

interface ReadOptions {
  /** Only the rows whose value is less than this. */
  readonly below?: Bound;
  /** Only this column. */
  readonly only?: string;
  /** This column too, even if the table doesn't hold it. */
  readonly also?: string;
  /** Where the extract runs. Default: in this process. */
  readonly pool?: Pool;
}

/** An entity's table or view in a source. */
export class SourceTable {
  readonly #job: Job;
  readonly #source: TableSource;
  readonly #name: string;
  #description: Promise<Description> | undefined;
  /** The view as `define` found it: null for a table, and undefined until then. */
  #view: View | null | undefined;

  private constructor(job: Job, source: TableSource) {
    this.#job = job;
    this.#source = source;
    this.#name = job.route.location;
  }

  static async open(job: Job): Promise<SourceTable> {
    return new SourceTable(job, await job.sourceTables());
  }

  /** Opens the table on another job's connection, with the description that this one has cached. */
  async reopen(job: Job): Promise<SourceTable> {
    const other = await SourceTable.open(job);
    other.#description = this.describe();
    other.#view = this.#view ?? null;
    return other;
  }

  /** Describes the table. The answer is cached until `forget`. */
  describe(): Promise<Description> {
    this.#description ??= this.#source.describe(this.#name);
    return this.#description;
  }

  forget(): void {
    this.#description = undefined;
  }

  async define(): Promise<Defined> {
    const { route } = this.#job;
    try {
      const description = await this.describe();
      recordDependencies(this.#job, description);
      const view = this.#resolve(this.#baselineView(), description);
      this.#view = view;

      return { definition: { ...route.definition, view }, hidden: hiddenIn(description.view ?? null) };
    } catch (error) {
      const unreachable = `Whether the source has changed is unknown. ${this.#job.failure(error).message}`;
      return { definition: { ...route.definition, view: this.#baselineView() }, unreachable };
    }
  }

  /** Every column, under the type that a run under `definition` gives it. */
  async columns(definition: Definition): Promise<Column[]> {
    const overrides = overridesOf(definition);
    return (await this.#ownColumns()).map(({ name, type }) => ({
      name,
      type: columnNamed(overrides, name)?.type ?? type,
    }));
  }

  /** One snapshot of the retained columns, for the rows at or above a bound, or NULL; without one, for all rows. */
  async read(
    definition: Definition,
    from?: Bound,
    { below, only, also, pool = LOCAL_POOL }: ReadOptions = {},
  ): Promise<Rows> {
    const bench = await this.#job.bench();
    const all = await this.#ownColumns();
    const columns =
      only === undefined
        ? retained(definition, all, this.#job.route.reading.partition?.column, from?.column.name, also)
        : all.filter(({ name }) => name === only);
    const pushed = (bound: Bound | undefined): Bound | undefined => {
      // The source can't apply a bound to a column whose order an override changes.
      const own =
        bound && !this.#isOverridden(definition, bound.column) ? columnNamed(all, bound.column.name) : undefined;
      const type = bound && own && widen(own.type, bound.column.type);
      return type && { column: { name: own.name, type }, value: bound.value };
    };
    const unit = { kind: "extract", columns, from: pushed(from), below: pushed(below) } as const;
    const extract = await pool.run(this.#job, unit);
    // If the view has changed meanwhile, the rows may not even have these columns.
    await this.confirm();

    const rows = await rowsIn(bench, extract.parts, extract.columns);
    const count = await bench.count(rows.from);
    if (count !== extract.rows) {
      const problem = `${this.#name} gave ${counted(extract.rows, "row")}, but ${count} arrived.`;
      throw new FreshetError("checkFailed", problem, "Nothing was changed. Run again.", { dataFree: true });
    }
    const bounded = atLeast(await overridden(bench, rows, overridesOf(definition), this.#name), from);
    return below ? where(bounded, compared(below, "<")) : bounded;
  }

  async histogram(definition: Definition, column: Column): Promise<TimeHistogram> {
    if (!this.#isOverridden(definition, column)) return this.#source.histogram(this.#name, column);
    return histogramOf(
      await this.#job.bench(),
      (await this.read(definition, undefined, { only: column.name })).from,
      column,
    );
  }

  async lowest(definition: Definition, column: Column, pool?: Pool): Promise<string | undefined> {
    if (!this.#isOverridden(definition, column)) return this.#source.lowest(this.#name, column);
    return extreme(
      await this.#job.bench(),
      await this.read(definition, undefined, { only: column.name, pool }),
      "min",
      column,
    );
  }

  #isOverridden(definition: Definition, { name }: Column): boolean {
    return columnNamed(overridesOf(definition), name) !== undefined;
  }

  /**
   * The source's columns, less any `_freshet_` ones. A source that is itself a share has those from another delivery.
   */
  async #ownColumns(): Promise<Column[]> {
    const columns = (await this.describe()).columns.filter(({ name }) => !foldName(name).startsWith(ADDED_PREFIX));
    const twin = columns.find((column) => columnNamed(columns, column.name) !== column);
    if (columns.length > 0 && !twin) return columns;
    const fault = twin ? `two columns named ${quoted(twin.name)}, but for case or spaces` : "no columns";
    throw new FreshetError(
      "schema",
      `${this.#name} has ${fault}.`,
      "Deliver a view that gives each a name of its own.",
      { dataFree: true },
    );
  }

  #baselineView(): View | null {
    const { route, state, id } = this.#job;
    const lives = state.generations.of(id).filter(({ status }) => status === "live");
    const { definition: baseline } = this.#job.generation("live") ?? lives[0] ?? {};
    return baseline?.sourceLocation === route.definition.sourceLocation ? baseline.view : null;
  }

  #resolve(known: View | null, description: Description): View | null {
    if (!description.view) return null;
    const view = hashedLike(known, description.view);
    return this.#job.transfer.backfill.ignoreIdenticalView ? unlessIdentical(known, view) : view;
  }

  /** Fails with `superseded` if the view has changed since `define`. */
  async confirm(): Promise<void> {
    const view = this.#view;
    if (view === undefined) return;
    const [change] = viewChanges(view, this.#resolve(view, await this.#source.describe(this.#name)));
    if (!change) return;
    const problem = `${this.#name} changed during the run, so the run stopped before committing. ${change.message}`;
    throw new FreshetError("superseded", problem, "Run again to use the new one.");
  }
}

function hiddenIn(view: View | null): string | undefined {
  if (view?.text === null && !view.isTable) return HIDDEN;
  const names = view ? hiddenBeneath(view).join(", ") : "";
  return names ? `Beneath the source, these can't be read, so a change in them isn't seen: ${names}.` : undefined;
}
