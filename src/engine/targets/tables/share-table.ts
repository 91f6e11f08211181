import { ROW_ID } from "../../../domain/added-columns.js";
import type { TimeHistogram } from "../../../domain/bound.js";
import { type Entry, type Span, withTerms } from "../../../domain/contents.js";
import { isKeyed } from "../../../domain/definition.js";
import { hasName } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { asInShare } from "../../../domain/masks.js";
import { renamedTerms } from "../../../domain/renamed-generation.js";
import { sharedColumns, wholeColumns } from "../../../domain/retention.js";
import { ID_COLUMN } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { Batch, Damage, TableShare, Tally } from "../../../ports/table-share.js";
import { ADMITTED } from "../../../workbench/rows/archived-rows.js";
import { columnNames } from "../../../workbench/rows/conform.js";
import { histogramOf } from "../../../workbench/rows/histogram.js";
import { kept, matchOf, type Rows, relabelled, rowsIn, under } from "../../../workbench/rows/rows.js";
import { scanned } from "../../../workbench/sql/conditions.js";
import { parquet } from "../../../workbench/sql/sql.js";
import { entryRows } from "../../archive/entry-rows.js";
import type { EntityRecords, Workspace } from "../../entity/job-parts.js";
import { updatePlacement } from "../../entity/placements.js";
import type { DeliveredRows, Filters } from "../../pipeline/rows.js";
import type { TargetInventory, TargetStore } from "../../pipeline/target.js";
import { addressOf } from "./address.js";
import { withStandInNames } from "./stand-in-names.js";
import { UnarchivedTables } from "./unarchived-tables.js";
import { upgrade } from "./upgrade.js";

/** An entity's table: its contents in the archive, and the share that shows them. */
export class ShareTable implements TargetStore, DeliveredRows {
  readonly share: TableShare;
  readonly name: string;
  readonly respellsJson: boolean;
  readonly #job: EntityRecords & Workspace;
  readonly #unarchived: UnarchivedTables;

  constructor(
    job: EntityRecords & Workspace,
    share: TableShare,
    unarchived: UnarchivedTables = new UnarchivedTables(job, share),
  ) {
    this.share = withStandInNames(job, share);
    this.name = job.route.target;
    this.respellsJson = share.respellsJson === true;
    this.#job = job;
    this.#unarchived = unarchived;
  }

  /** This table, written through another object for the same share. */
  through(share: TableShare): ShareTable {
    return new ShareTable(this.#job, share, this.#unarchived);
  }

  inspect(): Promise<{ readonly mark?: string } | undefined> {
    return this.share.inspect(this.name);
  }

  async entries(generation: Generation, files?: Iterable<string>): Promise<Entry[]> {
    const stored = await this.#storedEntries(generation, files);
    return generation.storedAs ? withTerms(stored, (terms) => renamedTerms(generation, terms)) : stored;
  }

  async #storedEntries(generation: Generation, files?: Iterable<string>): Promise<Entry[]> {
    const contents = this.#job.state.contents(generation.id);
    if (generation.archived) return files ? contents.ofFiles(files) : contents.list();
    const [entries, wanted] = [await this.#unarchived.entries(generation), files && new Set<string | null>(files)];
    return entries.filter(({ file }) => !wanted || wanted.has(file));
  }

  /** The batch with its `keys`, if the entity has primary keys. */
  withKeys(batch: Batch): Batch {
    const { definition } = this.#job.route;
    return isKeyed(definition.pattern) ? { ...batch, keys: addressOf(this.#job, definition, batch.columns) } : batch;
  }

  tally(): Promise<Tally> {
    return this.share.tally({ target: this.name });
  }

  async histogram(live: Generation, column: Column, span?: Span): Promise<TimeHistogram> {
    if (!hasName(live.withheld, column.name)) return this.share.histogram(this.name, column, span);
    return histogramOf(await this.#job.bench(), (await this.inShare(live, live.columns, span)).from, column);
  }

  /** The share's rows as it has them, without their withheld values. */
  async scan(live: Generation, filters: Filters = {}): Promise<Rows> {
    const bench = await this.#job.bench();
    const columns = sharedColumns(live);
    const paths = await this.share.scan({ target: this.name }, { columns, ...filters, folder: bench.folder });
    return rowsIn(bench, paths, columns);
  }

  /** Runs a query over all of the share's rows, and gives a query for its result. */
  async project(live: Generation, query: (rows: Rows) => string): Promise<string> {
    const bench = await this.#job.bench();
    const [path, columns] = [bench.scratchPath("parquet"), sharedColumns(live)];
    const named = columns.map(asInShare);
    const inPlace = (from: string): string => query(relabelled(under({ columns: named, from }, named), columns));
    if (this.share.project) await this.share.project(this.name, inPlace, path);
    else await bench.write(query(await this.scan(live)), path);
    return `FROM ${parquet([path])}`;
  }

  async inShare(live: Generation, columns: readonly Column[], filters: Filters = {}): Promise<Rows> {
    const whole = wholeColumns({ ...live, columns });
    if (live.withheld.length === 0) return under(await this.scan(live, filters), whole);
    const bench = await this.#job.bench();
    const isWithheld = ({ name }: Column): boolean => hasName(live.withheld, name);
    const filtered = [
      ...(filters.match?.columns ?? []),
      filters.from?.column ?? [],
      filters.below?.column ?? [],
    ].flat();
    const all = await entryRows(this.#job, await this.entries(live), whole);
    const wanted = { ...all, from: `(FROM ${all.from} AS own WHERE ${ADMITTED} AND ${scanned("own", filters)})` };
    const rows = await this.scan(
      live,
      filtered.some(isWithheld) ? { match: await matchOf(bench, wanted, [ID_COLUMN]) } : filters,
    );
    const withheld = columns.filter(isWithheld);
    const values = `(SELECT DISTINCT ON (${ROW_ID}) ${columnNames([ID_COLUMN, ...withheld])} FROM ${all.from})`;
    const from = `(FROM (FROM ${rows.from} AS shared LEFT JOIN ${values} AS withheld USING (${ROW_ID})) AS own WHERE ${scanned("own", filters)})`;
    return kept(bench, under({ columns: [...rows.columns, ...withheld], from }, whole));
  }

  async damage(): Promise<Damage[]> {
    return (await this.share.exports?.audit(this.name)) ?? [];
  }

  inventory(): Promise<TargetInventory> {
    return this.#unarchived.inventory();
  }

  archive(warn?: (warning: string) => void): Promise<boolean> {
    return upgrade(this.#job, this, this.#unarchived, warn);
  }

  generations(): Promise<string[]> {
    return this.share.generations(this.name);
  }

  drop(generation: string): Promise<void> {
    return this.share.drop({ target: this.name, generation });
  }

  /** A rollback takes the previous generation from the archive, so the share's copy goes, with all that it may hold. */
  async tidy(): Promise<void> {
    const { state, id, names, place, now, transfer } = this.#job;
    const previous = this.#job.generation("previous");
    if (previous?.archived && state.entities.note(id, "previousDropped") !== previous.id) {
      await this.drop(previous.id);
      state.entities.setNote(id, "previousDropped", previous.id);
    }
    const isEraseDue = state.entities.note(id, "eraseDue") !== undefined;
    // Old versions of the table still hold any excluded data that was removed, so after such a removal none stays.
    const replacedBefore = isEraseDue ? Infinity : now() - transfer.backfill.keepPreviousFor;
    await this.share.storage?.tidy({ target: this.name, replacedBefore });
    if (isEraseDue && this.share.sharing)
      updatePlacement(state, names, place, (stored) => ({ ...stored, historyFrom: now() }));
    if (isEraseDue) {
      await this.share.storage?.erase([this.name]);
      // A table that was refilled in place has statistics that quote its old values.
      await this.share.vacuum?.(this.name);
    } else if (state.entities.note(id, "eraseDeletedDue") !== undefined) await this.share.storage?.eraseDeleted?.();
    else return;
    for (const note of ["eraseDeletedDue", "eraseDue"] as const) state.entities.setNote(id, note, undefined);
  }
}
