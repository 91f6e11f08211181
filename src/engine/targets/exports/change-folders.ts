import { type Definition, exportOptions } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { Batch, Commit } from "../../../ports/table-share.js";
import { admitted } from "../../../workbench/rows/admission.js";
import { changeRows, deletesOf, OP_COLUMN } from "../../../workbench/rows/change-rows.js";
import { columnDefinitions } from "../../../workbench/rows/conform.js";
import { differenceBetween, type Sides } from "../../../workbench/rows/difference.js";
import { withoutErased } from "../../../workbench/rows/erased-rows.js";
import { valuesLacking } from "../../../workbench/rows/pairing.js";
import { type Rows, rowsIn, save, under, within } from "../../../workbench/rows/rows.js";
import type { EntityRecords, Workspace } from "../../entity/job-parts.js";
import {
  canFollow,
  continuedKeys,
  deletableKeys,
  hasOutlivedWindow,
  hasSameEntitlement,
  hidesKeys,
} from "./continuity.js";
import { type ExportLayout, exportedColumns } from "./exported-columns.js";
import { newFolderName } from "./folder-order.js";
import { type ExportFolder, type LiveManifest, type Manifest, partsOf, type StoredTable, tableOf } from "./manifest.js";
import type { Remainder, StoredRows } from "./stored-rows.js";

/** A table as a commit leaves it. */
type NextTable = ExportLayout & { readonly table: StoredTable };

/** Fails if a table has a column with the name of the one that its folders of changes would gain. */
export function checkChangeColumns(columns: readonly Column[]): void {
  if (!columnNamed(columns, OP_COLUMN.name)) return;
  const problem = `The source has a column ${OP_COLUMN.name}, which pattern: changes adds itself.`;
  throw new FreshetError("schema", problem, "Rename it, or leave it out.", { dataFree: true });
}

/**
 * Works out the folders of `pattern: changes`. The first has the whole table, and each later one what a commit changed,
 * found by comparing the rows that the customer had with those that it has now.
 */
export class ChangeFolders {
  readonly #job: EntityRecords & Workspace;
  readonly #definition: Definition;
  readonly #rows: StoredRows;

  constructor(job: EntityRecords & Workspace, definition: Definition, rows: StoredRows) {
    this.#job = job;
    this.#definition = definition;
    this.#rows = rows;
  }

  async afterBatch(
    live: LiveManifest,
    layout: ExportLayout,
    batch: Batch,
    commit: Commit | undefined,
  ): Promise<Manifest> {
    const { columns, remove, insert } = batch;
    checkChangeColumns(columns);
    const before = tableOf(live);
    const added = await this.#rows.add(insert, columns);
    if (remove === "all")
      return this.afterSwitch(live, { ...layout, table: { rows: batch.rows, parts: added } }, commit);
    const remainders = remove ? await this.#rows.without(before.parts, remove, columns) : new Map<string, Remainder>();
    const staying = before.parts.flatMap((part) => remainders.get(part.name)?.parts ?? [part]);
    const table: StoredTable = {
      rows: [...remainders.values()].reduce((left, { removed }) => left - removed, before.rows + batch.rows),
      parts: await this.#rows.compacted([...staying, ...added], columns),
    };
    if (remainders.size > 0 && !commit?.erases && hasOutlivedWindow(this.#job, live)) {
      // Its old deletes are left behind too, or every key that has ever aged out would be repeated.
      const drops = live.drops.map((one) => ({
        ...one,
        parts: one.parts.filter(({ name }) => name !== one.start?.deletes),
      }));
      return { ...layout, table, drops: [await this.#whole({ ...live, drops }, { ...layout, table }, true)] };
    }
    return this.#after(live, { ...layout, table }, commit, async () => {
      const touched = await this.#rows.read(
        before.parts.filter(({ name }) => remainders.has(name)),
        columns,
      );
      const has = await rowsIn(await this.#job.bench(), insert, columns);
      return { had: remove ? within(touched, remove) : touched, has };
    });
  }

  /** The folders once another table has taken the live one's place. */
  afterSwitch(live: LiveManifest, next: NextTable, commit: Commit | undefined): Promise<Manifest> {
    checkChangeColumns(next.columns);
    const erases = commit?.erases || !hasSameEntitlement(this.#job, this.#definition);
    return this.#after(live, next, { ...commit, erases }, async () => ({
      had: await this.#rows.read(tableOf(live).parts, live.columns),
      has: await this.#rows.read(next.table.parts, next.columns),
    }));
  }

  /**
   * The folders without any row or value that the table no longer has. Undefined if they are so already, or if the
   * commit that asked for this has seen to it. Deletes stay only while a withdrawal can be reverted.
   */
  async withoutHistory(live: LiveManifest): Promise<Manifest | undefined> {
    const { columns, selected, table, drops } = live;
    const [first, ...later] = drops;
    if (!table || !first?.start) return undefined;
    const { mark, deletes } = first.start;
    if (mark !== undefined && mark === this.#job.state.entities.note(this.#job.id, "eraseDue")) return undefined;
    const keepsDeletes = this.#job.generation("live")?.withdrawal != null;
    // An erasure leaves the deletes of other keys, and has to see that its own aren't among them.
    const isErasing = this.#job.state.erasures.isPendingAt(this.#job.id, this.#job.place);
    if (later.length === 0 && ((keepsDeletes && !isErasing) || deletes === undefined)) return undefined;
    const whole = await this.#whole(live, { columns, selected, table }, keepsDeletes || isErasing);
    return { columns, selected, table, drops: [{ ...whole, options: first.options }] };
  }

  async #after(
    live: LiveManifest,
    next: NextTable,
    commit: Partial<Commit> | undefined,
    sides: () => Promise<Sides>,
  ): Promise<Manifest> {
    const bench = await this.#job.bench();
    const columns = exportedColumns(next);
    const keys = continuedKeys(live, this.#definition.primaryKeys, columns);
    if (commit?.erases || !keys || !canFollow(live, this.#definition, columns))
      return { ...next, drops: [await this.#whole(live, next, true, commit?.mark)] };
    const { had, has } = await sides();
    const seen = { had: under(had, columns), has: under(has, columns) };
    const difference = await differenceBetween(bench, seen, this.#definition.primaryKeys, next.selected);
    const changes = await this.#stored(changeRows(difference, columns, keys));
    const isIdle = changes.rows === 0 && columnDefinitions(exportedColumns(live)) === columnDefinitions(columns);
    return { ...next, drops: isIdle ? live.drops : [...live.drops, this.#folder(changes, columns)] };
  }

  /**
   * A folder to replace all the others. With `deletes` it also deletes each key that they have and the table lacks, for
   * a loader that goes by `_op` alone, however far behind it is.
   */
  async #whole(live: Manifest, next: NextTable, deletes: boolean, mark?: string): Promise<ExportFolder> {
    const columns = exportedColumns(next);
    const keys = deletes ? continuedKeys(live, this.#definition.primaryKeys, columns) : undefined;
    const gone =
      keys && !hidesKeys(this.#job, keys)
        ? await this.#stored(deletesOf(await this.#goneKeys(live, next, keys), columns, keys))
        : undefined;
    const { rows = 0, parts = [] } = gone ?? {};
    const all = { rows: rows + next.table.rows, parts: [...parts, ...next.table.parts] };
    return { ...this.#folder(all, columns), start: { mark, deletes: parts[0]?.name } };
  }

  /** The keys that the folders have and the table lacks, less those that are themselves what the config excludes, or are erased. */
  async #goneKeys(live: Manifest, { table }: NextTable, keys: readonly Column[]): Promise<Rows> {
    const [ever, now] = [await this.#rows.read(partsOf(live.drops), keys), await this.#rows.read(table.parts, keys)];
    const gone = withoutErased(this.#job.archive.liveScreen, valuesLacking(ever, now, keys, "all"));
    return admitted(gone, deletableKeys(this.#job, keys), this.#job.now());
  }

  async #stored(rows: Rows): Promise<StoredTable> {
    const saved = await save(await this.#job.bench(), rows);
    return { rows: saved.rows, parts: await this.#rows.add(saved.rows > 0 ? [saved.path] : [], []) };
  }

  #folder({ rows, parts }: StoredTable, columns: readonly Column[]): ExportFolder {
    return { folder: newFolderName(this.#job.now()), rows, parts, columns, options: exportOptions(this.#definition) };
  }
}
