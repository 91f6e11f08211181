import { ROW_ID } from "../../../domain/added-columns.js";
import type { Bound } from "../../../domain/bound.js";
import { hasName } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { changesBetween, columnNamed, unify } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { Batch, Commit, Match, Scan, TableRef, TableShare } from "../../../ports/table-share.js";
import { both, matchOf, type Rows, rowsIn, save, under, where } from "../../../workbench/rows/rows.js";
import type { Workbench } from "../../../workbench/session/workbench.js";
import { scanned } from "../../../workbench/sql/conditions.js";
import type { Filters } from "../../pipeline/rows.js";
import { annexOf, ID } from "./annex.js";

type TableLayout = Pick<Generation, "columns" | "withheld">;

/**
 * A generation with withheld columns. Its table has the others and an id for each row; its *annex*, in the private place,
 * has the withheld values by id. The two needn't commit together: the annex takes its rows first and gives them up
 * last, and one whose id the table lacks is never read.
 */
export class SplitTable {
  readonly #share: TableShare;
  readonly #bench: Workbench;
  readonly #table: TableRef;
  readonly #annex: Required<TableRef>;
  readonly #layout: TableLayout;
  #annexColumns: readonly Column[] | undefined;

  constructor(share: TableShare, bench: Workbench, table: TableRef, generation: TableLayout & Pick<Generation, "id">) {
    this.#share = share;
    this.#bench = bench;
    this.#table = table;
    this.#annex = { target: table.target, generation: annexOf(generation.id) };
    this.#layout = generation;
  }

  async create(generation: string): Promise<void> {
    await this.#createAnnex(this.#layout);
    await this.#share.create({ ...this.#table, generation }, shownOf(this.#layout));
  }

  async scan(part: Scan["part"], filters: Filters): Promise<string[]> {
    const { columns } = this.#layout;
    const joined = await this.#joined(part, filters);
    return [(await save(this.#bench, under(joined, columns))).path];
  }

  /** `batch.withheld` has all that the table withholds afterwards. */
  async apply(batch: Batch, commit?: Commit): Promise<void> {
    const after = { columns: batch.columns, withheld: batch.withheld ?? [] };
    const shown = shownOf(after);
    const leaving = batch.remove && this.#layout.withheld.length > 0 ? await this.#idsOf(batch.remove) : undefined;
    if (this.#layout.withheld.length === 0) await this.#createAnnex(after);

    const [rows, tombstones] = [await this.#identified(batch, "insert"), await this.#identified(batch, "tombstones")];
    const held = await this.#columnsOfAnnex();
    const { columns } = unify(held, [{ columns: annexedColumns(after) }]);
    const values = await save(this.#bench, under(both(rows, tombstones), columns));
    const annexed = { columns, changes: changesBetween(held, columns), insert: [values.path], rows: values.rows };
    await this.#share.apply(this.#annex, { ...annexed, tombstones: [] });

    const pathsOf = async (part: Rows): Promise<string[]> => {
      const saved = await save(this.#bench, under(part, shown));
      return saved.rows > 0 ? [saved.path] : [];
    };
    const byId = batch.remove && batch.remove !== "all" && batch.remove.columns.some(this.#isWithheld);
    const own: Batch = {
      columns: shown,
      changes: changesBetween(shownOf(this.#layout), shown),
      remove: byId ? leaving : batch.remove,
      insert: await pathsOf(rows),
      rows: batch.rows,
      tombstones: await pathsOf(tombstones),
    };
    await this.#share.apply(this.#table, own, commit);
    if (!leaving || leaving.rows === 0) return;
    await this.#share.apply(this.#annex, {
      columns,
      changes: [],
      remove: leaving,
      insert: [],
      rows: 0,
      tombstones: [],
    });
  }

  readonly #isWithheld = ({ name }: Column): boolean => hasName(this.#layout.withheld, name);

  /** Each side is narrowed by the filters that it can apply, and the joined rows by all of them. */
  async #joined(part: Scan["part"], filters: Filters): Promise<Rows> {
    const shown = shownOf(this.#layout);
    const [own, annexed] = [filtersOn(filters, (one) => !this.#isWithheld(one)), filtersOn(filters, this.#isWithheld)];
    // A row from before its table had an annex has no id, and only NULL in the withheld columns.
    const isFoundByAnnex = !own.match && (annexed.from || annexed.below || (await this.#hasNoNulls(annexed.match)));
    let values = isFoundByAnnex ? await this.#readAnnex(annexed) : undefined;
    const narrowed = values ? { ...own, match: await matchOf(this.#bench, values, [ID]) } : own;
    const rows = await this.#read(this.#table, part, shown, narrowed);
    const isWhole = part === "rows" && !own.match && !own.from && !own.below;
    values ??= await this.#readAnnex(isWhole ? {} : { match: await matchOf(this.#bench, rows, [ID]) });
    const from = `(FROM (FROM ${rows.from} AS shown LEFT JOIN ${values.from} AS annex USING (${ROW_ID})) AS held
                   WHERE ${scanned("held", filters)})`;
    return { columns: [...shown, ...values.columns.filter(({ name }) => name !== ROW_ID)], from };
  }

  async #hasNoNulls(match: Match | undefined): Promise<boolean> {
    if (!match) return false;
    const keys = await rowsIn(this.#bench, [match.path], match.columns);
    return (await this.#bench.count(where(keys, "COLUMNS(*) IS NULL").from)) === 0;
  }

  async #idsOf(remove: Match | "all"): Promise<Match & { rows: number }> {
    const filters = remove === "all" ? {} : { match: remove };
    const find = (part: Scan["part"]): Promise<Rows> =>
      filters.match?.columns.some(this.#isWithheld)
        ? this.#joined(part, filters)
        : this.#read(this.#table, part, shownOf(this.#layout), filters);
    return matchOf(this.#bench, both(await find("rows"), await find("tombstones")), [ID]);
  }

  async #identified(batch: Batch, part: "insert" | "tombstones"): Promise<Rows> {
    const { columns, from } = await rowsIn(this.#bench, batch[part], batch.columns);
    const withId = { columns: [...columns, ID], from: `(SELECT *, uuid() AS ${ROW_ID} FROM ${from})` };
    return rowsIn(this.#bench, [(await save(this.#bench, withId)).path], withId.columns);
  }

  async #createAnnex(layout: TableLayout): Promise<void> {
    this.#annexColumns = [ID, ...annexedColumns(layout)];
    await this.#share.create(this.#annex, this.#annexColumns);
  }

  /** A run that was cut off may have left them wider than the state has them. */
  async #columnsOfAnnex(): Promise<readonly Column[]> {
    this.#annexColumns ??= (await this.#share.tally(this.#annex)).columns;
    return this.#annexColumns;
  }

  async #readAnnex(filters: Filters): Promise<Rows> {
    const rows = await this.#read(this.#annex, "rows", await this.#columnsOfAnnex(), filters);
    return under(
      rows,
      rows.columns.filter((column) => column.name === ROW_ID || this.#isWithheld(column)),
    );
  }

  async #read(table: TableRef, part: Scan["part"], columns: readonly Column[], filters: Filters): Promise<Rows> {
    const paths = await this.#share.scan(table, { part, columns, ...filters, folder: this.#bench.folder });
    return rowsIn(this.#bench, paths, columns);
  }
}

function shownOf({ columns, withheld }: TableLayout): Column[] {
  return [...columns.filter(({ name }) => !hasName(withheld, name)), ...(withheld.length > 0 ? [ID] : [])];
}

function annexedColumns({ columns, withheld }: TableLayout): Column[] {
  return withheld.flatMap((name) => columnNamed(columns, name) ?? []);
}

/** As much of some filters as is about the columns that `has` accepts. */
function filtersOn({ match, from, below }: Filters, has: (column: Column) => boolean): Filters {
  const columns = match?.columns.filter(has) ?? [];
  const own = (bound: Bound | undefined): Bound | undefined => (bound && has(bound.column) ? bound : undefined);
  return { match: match && columns.length > 0 ? { ...match, columns } : undefined, from: own(from), below: own(below) };
}
