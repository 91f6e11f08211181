import { ADDED_PREFIX } from "../../../domain/added-columns.js";
import type { Bound } from "../../../domain/bound.js";
import { type Column, foldName, widen } from "../../../domain/column-type.js";
import type { Definition } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import { counted, quoted } from "../../../domain/phrases.js";
import { columnNamed, overridesOf } from "../../../domain/schema.js";
import { unlessIdentical, type View, viewChanges } from "../../../domain/view.js";
import type { Description, TableSource } from "../../../ports/table-source.js";
import { overridden } from "../../../workbench/overrides.js";
import { atLeast, extreme, type Rows, rowsIn } from "../../../workbench/rows.js";
import type { Defined } from "../../delivery.js";
import type { Job } from "../../job.js";

const HIDDEN =
  "The view's text is hidden from this role, so a change is seen only if it is re-created or its columns change.";

/** An entity's table or view in a source. */
export class SourceTable {
  readonly #job: Job;
  readonly #source: TableSource;
  readonly #name: string;
  #description: Promise<Description> | undefined;

  constructor(job: Job, source: TableSource) {
    this.#job = job;
    this.#source = source;
    this.#name = job.route.location;
  }

  /** Asks once, until `forget`. */
  describe(): Promise<Description> {
    this.#description ??= this.#source.describe(this.#name);
    return this.#description;
  }

  forget(): void {
    this.#description = undefined;
  }

  async define(): Promise<Defined> {
    const { route, state, id } = this.#job;
    const lives = state.generations.of(id).filter(({ status }) => status === "live");
    const { definition: baseline } = this.#job.generation("live") ?? lives[0] ?? {};
    const known = baseline?.sourceLocation === route.definition.sourceLocation ? baseline.view : null;
    try {
      const view = this.#resolve(known, await this.describe());
      this.#job.recheck = () => this.#requireSame(view);
      return { definition: { ...route.definition, view }, hidden: view?.text === null ? HIDDEN : undefined };
    } catch (error) {
      const unreachable = `Whether the source has changed is unknown. ${this.#job.failure(error).message}`;
      return { definition: { ...route.definition, view: known }, unreachable };
    }
  }

  /** The columns as a run under `definition` gets them. */
  async columns(definition: Definition): Promise<Column[]> {
    const overrides = overridesOf(definition);
    return (await this.#ownColumns()).map(({ name, type }) => ({
      name,
      type: columnNamed(overrides, name)?.type ?? type,
    }));
  }

  /** One snapshot of the rows at or above a bound, or NULL; without one, of all rows. */
  async read(definition: Definition, from?: Bound, only?: string): Promise<Rows> {
    const bench = await this.#job.bench();
    const all = await this.#ownColumns();
    const columns = all.filter(({ name }) => only === undefined || name === only);
    // The source can't apply a bound to a column whose order an override changes.
    const own = from && !this.#isOverridden(definition, from.column) ? columnNamed(all, from.column.name) : undefined;
    const type = from && own && widen(own.type, from.column.type);
    const pushed = type && { column: { name: own.name, type }, value: from.value };
    const extract = await this.#source.extract(this.#name, { columns, from: pushed, folder: bench.folder });
    // Rows that were read under another view may not even have these columns.
    await this.#job.recheck?.();

    const rows = await rowsIn(bench, extract.parts, extract.columns);
    const count = await bench.count(rows.from);
    if (count !== extract.rows) {
      const problem = `${this.#name} gave ${counted(extract.rows, "row")}, but ${count} arrived.`;
      throw new FreshetError("checkFailed", problem, "Nothing was changed. Run again.");
    }
    return atLeast(await overridden(bench, rows, overridesOf(definition), this.#name), from);
  }

  async lowest(definition: Definition, column: Column): Promise<string | undefined> {
    if (!this.#isOverridden(definition, column)) return this.#source.lowest(this.#name, column);
    return extreme(await this.#job.bench(), await this.read(definition, undefined, column.name), "min", column);
  }

  #isOverridden(definition: Definition, { name }: Column): boolean {
    return columnNamed(overridesOf(definition), name) !== undefined;
  }

  /** A source that is itself a share has added columns, which say nothing of this delivery. */
  async #ownColumns(): Promise<Column[]> {
    const columns = (await this.describe()).columns.filter(({ name }) => !foldName(name).startsWith(ADDED_PREFIX));
    const twin = columns.find((column) => columnNamed(columns, column.name) !== column);
    if (columns.length > 0 && !twin) return columns;
    const fault = twin ? `two columns named ${quoted(twin.name)}, but for case or spaces` : "no columns";
    throw new FreshetError(
      "schema",
      `${this.#name} has ${fault}.`,
      "Deliver a view that gives each a name of its own.",
    );
  }

  #resolve(known: View | null, { view }: Description): View | null {
    if (!view) return null;
    return this.#job.transfer.backfill.ignoreIdenticalView ? unlessIdentical(known, view) : view;
  }

  async #requireSame(view: View | null): Promise<void> {
    const [change] = viewChanges(view, this.#resolve(view, await this.#source.describe(this.#name)));
    if (!change) return;
    const problem = `${this.#name} changed during the run, so the run stopped before committing. ${change.message}`;
    throw new FreshetError("superseded", problem, "Run again to use the new one.");
  }
}
