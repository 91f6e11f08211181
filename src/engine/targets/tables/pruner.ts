import { isDeepStrictEqual } from "node:util";
import { withdrawnFrom } from "../../../../state/generations.js";
import type { Change } from "../../../../state/intents.js";
import { FILE } from "../../../domain/added-columns.js";
import {
  type Entry,
  lacksLosers,
  type Terms,
  withColumns,
  withOnlyColumns,
  withOnlyRows,
  withStatus,
  withTerms,
} from "../../../domain/contents.js";
import { isKeyed } from "../../../domain/definition.js";
import { isSelected, isWhereWithin, type Where } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { type Masks, strongestMasks } from "../../../domain/masks.js";
import {
  decidable,
  hiddenColumns,
  type Layout,
  layoutWith,
  leftOutBy,
  retained,
  wholeColumns,
} from "../../../domain/retention.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Rows } from "../../../workbench/rows/rows.js";
import { ownColumns, shown } from "../../../workbench/rows/winners.js";
import { winnersAmong } from "../../archive/entry-rows.js";
import type { Job } from "../../entity/job.js";
import type { EntityConfig } from "../../entity/job-parts.js";
import type { PendingCommit, Pruner, PruneSpec } from "../../pipeline/target.js";
import { countExcludedRows } from "../../plan/excluded-rows.js";
import { rowsByFile } from "../../schema/file-rows.js";
import { planAgeing } from "./ageing.js";
import { insertion } from "./batches.js";
import { hasNewReaders, letReadersIn } from "./readers.js";
import { schemaEvents } from "./schema-events.js";
import { buildShadow, storeShadow, switchCommit } from "./shadow.js";
import type { ShareTable } from "./share-table.js";

/** What is left of a generation after a prune or a withdrawal. `rows` gives those that consumers get. */
interface Remainder {
  readonly entries: readonly Entry[];
  readonly layout: Layout;
  rows(): Promise<Rows>;
}

/** Prunes a table by publishing a generation whose contents are the live one's, less what is excluded. */
export function tablePruner(job: Job, table: ShareTable): Pruner {
  const { state } = job;

  async function prepare(
    live: Generation,
    spec: PruneSpec,
    change: Omit<Change, "generation">,
  ): Promise<PendingCommit> {
    const definition = change.update?.definition ?? live.definition;
    const { entries, layout, rows } = await remainderOf(live, spec, definition.mask);
    const stored = state.generations.get(live.id);
    const isSameLayout =
      layout.columns.length === stored.columns.length &&
      layout.withheld.length === stored.withheld.length &&
      isDeepStrictEqual(layout.masked, stored.masked);
    if (spec.isIdle && isSameLayout && (spec.withdrawal || !live.withdrawal))
      return { change: { ...change, generation: live.id, notice: undefined }, entries };

    const batch = await insertion(await job.bench(), layout, await rows());
    // The table no longer matches the last sync's digest, so the next sync must compare the rows.
    const position = { ...live.position, digest: undefined };
    const fresh = withTerms(entries, ({ withoutId: _without, ...terms }) => terms);
    const shadow = storeShadow(job, { definition, position, ...layout, rows: batch.rows }, fresh);
    await buildShadow(table, shadow, batch);
    const isRecounted = !isKeyed(definition.pattern) && columnNamed(layout.columns, FILE) !== undefined;
    await copyLedgers(live, shadow, spec, isRecounted ? await rowsByFile(job, await rows()) : undefined);
    const suspends = state.entities.note(job.id, "autoSuspended") ?? null;
    const publishes = { backfill: null, replaced: live.id, previous: null, flag: null, labels: [], suspends };
    const events = [...schemaEvents(stored.columns, layout.columns), ...(change.events ?? [])];
    return switchCommit(table, { ...change, generation: shadow.id, publishes, events }, { batch, whole: rows });
  }

  async function remainderOf(live: Generation, spec: PruneSpec, masks: Masks = live.masked): Promise<Remainder> {
    const where = decidable(live, spec.where);
    const admitted = withTerms(await remainingEntries(live, spec), (terms) =>
      withOnlyRows({ ...terms, where: widestWhere(terms, spec) }, where),
    );
    const filters = [...new Set(admitted.map(({ terms }) => terms))].flatMap((terms) => Object.keys(terms.where));
    const layout = layoutAfterPrune(job, live, spec, filters, masks);
    const names = ownColumns(layout.columns).map(({ name }) => name);
    const entries = withTerms(admitted, (terms) => withOnlyColumns(withColumns(terms, Object.keys(where)), names));
    const shownEntries = withTerms(
      entries.filter(({ status }) => status === "live"),
      ({ withoutId: _without, ...terms }) => terms,
    );
    const shape = { definition: live.definition, columns: wholeColumns(layout) };
    return { entries, layout, rows: async () => shown(await winnersAmong(job, shownEntries, shape), live.definition) };
  }

  async function remainingEntries(live: Generation, { files, withdrawal }: PruneSpec): Promise<Entry[]> {
    const contents = state.contents(live.id);
    const isExcluded = ({ file }: Entry): boolean => file !== null && files.has(file);
    const isReturning = ({ file }: Entry): boolean => file !== null && withdrawal?.returning.has(file) === true;
    const held = await table.entries(live);
    // A file that has been delivered again since its withdrawal has newer entries.
    const delivered = new Set(held.map(({ file }) => file));
    const withdrawn =
      withdrawal && live.withdrawal ? contents.list("withdrawn").filter(({ file }) => !delivered.has(file)) : [];
    return [
      ...held.filter((entry) => !isExcluded(entry)),
      ...withStatus(withdrawn.filter(isReturning), "live"),
      ...withStatus(
        [...(withdrawal ? held.filter(isExcluded) : []), ...withdrawn.filter((one) => !isReturning(one))],
        "withdrawn",
      ),
      ...[...contents.list("replaced"), ...contents.list("undone")].filter((entry) => !isExcluded(entry)),
    ];
  }

  /** `rows` are the files' new counts, where the ledger counts only the rows that are shown. */
  async function copyLedgers(
    live: Generation,
    shadow: Generation,
    { files, withdrawal }: PruneSpec,
    rows?: ReadonlyMap<string, number>,
  ): Promise<void> {
    const keep = (records: Iterable<LedgerRecord>): void =>
      state
        .ledger(shadow.id)
        .put([...records].map((record) => (rows ? { ...record, rows: rows.get(record.key) ?? 0 } : record)));
    for await (const page of state.ledger(live.id).pages()) keep(page.filter(({ key }) => !files.has(key)));
    if (!withdrawal) return;
    keep(withdrawal.returning);
    const withdrawn = state.ledger(withdrawnFrom(shadow.id));
    for await (const page of state.ledger(withdrawnFrom(live.id)).pages())
      withdrawn.put(page.filter(({ key }) => !state.ledger(shadow.id).get(key)));
    withdrawn.put(files);
  }

  return {
    countLeft: async (live, spec) => (await job.bench()).count((await (await remainderOf(live, spec)).rows()).from),
    remainder: remainderOf,
    countRows: (...args) => countExcludedRows({ job, table }, ...args),
    lacksLosers: async (live) => lacksLosers(await table.entries(live)),
    // A share with an audience grants it access on every publication, including a prune's.
    admitsReaders: () => job.route.share.audience !== undefined && hasNewReaders(job),
    prepare,
    planAgeing: (live) => planAgeing(job, table, live),
    finish: () => letReadersIn(job, table),
  };
}

/** The rows that an entry may show before the config's `where` is applied. A revert gives back those that it had at first. */
function widestWhere({ where }: Terms, { withdrawal, where: current }: PruneSpec): Where {
  if (!withdrawal?.restoresRows) return where;
  const earlier = withdrawal.before.where;
  return isWhereWithin(where, earlier) || isWhereWithin(current, earlier) ? earlier : where;
}

/**
 * Drops the columns that nothing needs any more, and withholds the others that `select` leaves out. A withdrawal needs
 * all that reverting it would show. `filters` are the columns that the entries' terms name.
 */
function layoutAfterPrune(
  { route }: EntityConfig,
  live: Generation,
  { select, exclude, where, spared, withdrawal }: PruneSpec,
  filters: readonly string[],
  masks: Masks,
): Layout {
  const before = withdrawal?.before;
  const needed = [route.reading.partition?.column, ...Object.keys(where), ...filters, ...spared];
  const kept = [
    ...retained({ ...live.definition, select, exclude, where: {} }, live.columns, ...needed),
    ...(before ? retained({ ...live.definition, ...before }, live.columns) : []),
  ];
  const columns = live.columns.filter((column) => kept.includes(column));
  const unselected = leftOutBy({ ...live.definition, select, exclude }, columns);
  // A column that was withheld is shown only if reverting an edit brings it back.
  const staysWithheld = hiddenColumns(live).filter(
    (name) => columnNamed(columns, name) && !(before && isSelected(before, name)),
  );
  return layoutWith(columns, [...new Set([...staysWithheld, ...unselected])], strongestMasks(live.masked, masks));
}
