import { LOADED_AT, ROW_ID } from "../../../domain/added-columns.js";
import { rangeOf } from "../../../domain/backfill.js";
import { acceptsLoss } from "../../../domain/consent.js";
import type { Entry } from "../../../domain/contents.js";
import { obstacleOf } from "../../../domain/drift.js";
import type { Generation } from "../../../domain/generation.js";
import { NO_WORK } from "../../../domain/plan.js";
import { standIns, wholeColumns } from "../../../domain/retention.js";
import type { RunSpec } from "../../../domain/run-spec.js";
import { columnNamed, ID_COLUMN } from "../../../domain/schema.js";
import { type Column, foldName, isShaped, TEXT } from "../../../domain/type-model.js";
import { hasWindow } from "../../../domain/windows.js";
import { DELETED } from "../../../workbench/rows/archived-rows.js";
import { classify, differencesOf, revisionWithin } from "../../../workbench/rows/differences.js";
import { commonColumns, unpaired, without } from "../../../workbench/rows/pairing.js";
import { type Revision, revisionBetween } from "../../../workbench/rows/revision.js";
import { atLeast, both, kept, matchOf, noRows, type Rows, under, where, within } from "../../../workbench/rows/rows.js";
import { type Labeller, SLICE } from "../../../workbench/rows/slice-rows.js";
import { keysOf, shown, tombstones, winnersOf } from "../../../workbench/rows/winners.js";
import { compared, fromBound, inSpans } from "../../../workbench/sql/conditions.js";
import { entryRows, isFrom, keepingOnly, rewritten, winnersAmong } from "../../archive/entry-rows.js";
import type { Workspace } from "../../entity/job-parts.js";
import type { RevisedRows, TableUpdate } from "../../pipeline/rows.js";
import type { Audit } from "../../pipeline/source.js";
import { isRepairable } from "../../plan/plan-repair.js";
import { columnsFor } from "../../schema/fit-columns.js";
import { comparedColumns, labellerFor, requireColumns, sliceColumn } from "../../schema/slice-columns.js";
import { auditFolders } from "../rows/exported-folders.js";
import { notFrozenSql } from "../rows/frozen-rows.js";
import { keepsHashes } from "./hashing.js";
import { expiredCondition, type Held, missingRows, verdictsOn } from "./missing-rows.js";
import { highestOf, sliceColumnName, windowDigest, windowStart } from "./position.js";
import { presenceIn } from "./presence.js";
import type { TableSourceContext } from "./source-table.js";
import type { TableRead } from "./table-read.js";
import { keptCondition } from "./verdict-rule.js";

const IRREPLACEABLE = obstacleOf(
  "Freshet delivered them, and the source can't give them again.",
  { acceptLoss: true },
  "them",
);

/** Compares one snapshot of the source with the whole table. */
export async function auditFromTable(
  context: TableSourceContext,
  live: Generation,
  spec: RunSpec,
): Promise<Audit<TableUpdate>> {
  const { job, source, table } = context;
  const { definition } = live;
  const bench = await job.bench();
  await requireColumns(context, live);
  const extracted = await source.readNeeded(definition, { live });
  const read = extracted.own;
  const columns = await columnsFor({ job, attempt: { spec } }, live.columns, [read]);
  const name = sliceColumnName(job, definition);
  const label = labellerFor(job, name, columns);
  const range = rangeOf(spec.options);
  const isInside = range ? inSpans([job.slicing.span(range, sliceColumn(name, columns))]) : "true";
  const warnings: string[] = [];
  const isUnfrozen = notFrozenSql(job, name, columns);
  const held = await table.inShare(live, columns);

  // A column that came late, or has left the source, is NULL in some rows by design.
  const partial = new Set(live.position.partial?.map(foldName));
  const same = comparedColumns(context, columns, warnings).filter(
    (one) => !partial.has(foldName(one.name)) && columnNamed(read.columns, one.name),
  );
  const compared = [...same, ...standIns({ ...live, columns: same })];
  const entries = await table.entries(live);
  const keys = keysOf(definition, columns);
  const lacked = await lackedHistory(context, { ...live, entries }, extracted, columnNamed(columns, name ?? ""));
  const alike =
    keys.length > 0
      ? [{ on: keys }]
      : [{ on: same }, { on: same.filter((one) => one === columnNamed(same, name ?? "")) }];
  const unexpired = await kept(
    bench,
    await unpaired(bench, held, under(both(lacked.expired, lacked.undecided), columns), alike),
  );
  const origin = { loadedAt: job.now(), addedBy: null };
  const common = commonColumns(columns, read.columns);
  const snapshot = await extracted.archive(where(extracted.all, isUnfrozen), origin, common);
  const whole = wholeColumns({ ...live, columns });
  const archived = await entryRows(job, entries, whole, definition);
  const offered = await entryRows(job, snapshot, whole, definition);
  // The source's rows compete only with the winners that are frozen.
  const settled = where(winnersOf(archived, definition), `NOT ${isUnfrozen} AND NOT ${DELETED}`);
  const winners = await kept(bench, winnersOf(both(keys.length > 0 ? settled : noRows(settled), offered), definition));
  const due = where(winners, isFrom(snapshot));
  const comparable =
    keys.length > 0
      ? both(where(unexpired, isUnfrozen), within(where(held, `NOT ${isUnfrozen}`), await matchOf(bench, due, keys)))
      : where(unexpired, isUnfrozen);
  const found = await revisionBetween(
    bench,
    { gone: comparable, come: under(shown(due, definition), whole) },
    compared,
  );
  const hidden = tombstones(winnersOf(archived, definition), definition);
  const deletions = keys.length > 0 ? without(tombstones(due, definition), hidden, keys, "all") : noRows(due);
  const { revision: drifted, pending } = await setAsidePending(context, live, {
    found,
    read,
    held,
    deletions,
  });
  const identity = keys.length > 0 ? keys : [name === null ? [] : (columnNamed(columns, name) ?? [])].flat();
  const history = acceptsLoss(job.transfer.backfill.onExpired, spec.given)
    ? noRows(held)
    : await likelyHistory(job, live, { ...drifted, held, identity, label, source: under(read, columns) });
  const everywhere = { gone: without(drifted.gone, history, columns, "once"), come: drifted.come };
  const revision = range ? await revisionWithin(bench, everywhere, identity, isInside) : everywhere;
  const drift = [
    ...(await classify(bench, revision, identity, label)),
    ...(await differencesOf(bench, "extra", where(history, isInside), label)).map((one) => ({
      ...one,
      ...IRREPLACEABLE,
    })),
  ];
  const { copies, mendable, filesLoaded } = await auditFolders(table, spec);
  const repair: TableUpdate = drift.some(isRepairable)
    ? {
        kind: "revision",
        live,
        forecast: NO_WORK,
        ...(await repaired(job, { live, entries, archived, snapshot, offered, held, revision, same: compared })),
        label,
        damage: mendable,
        counts: { filesLoaded, rows: await bench.count(revision.come.from) },
      }
    : { kind: "none", damage: mendable, counts: { filesLoaded } };
  const uncompared = [
    ...(await differencesOf(bench, "undecided", where(under(lacked.undecided, columns), isInside), label)),
    ...(await differencesOf(bench, "expired", where(under(lacked.expired, columns), isInside), label)),
  ];
  const delivered = under(shown(winnersOf(archived, definition), definition), whole);
  const isLag =
    keepsHashes({ ...job.route, definition }) &&
    drift.length > 0 &&
    copies.length === 0 &&
    (keys.length > 0 || drift.every(({ kind }) => kind === "missing")) &&
    (await bench.count(
      both(without(held, delivered, compared, "once"), without(delivered, held, compared, "once")).from,
    )) === 0;
  return {
    differences: [...drift, ...copies, ...uncompared],
    isLag,
    pending: { files: 0, rows: pending },
    warnings,
    repair,
  };
}

/** The shown rows that the source lacks, and that it isn't known to have deleted. `column` tells their age. */
async function lackedHistory(
  context: TableSourceContext,
  held: Held,
  read: TableRead,
  column: Column | undefined,
): Promise<Record<"expired" | "undecided", Rows>> {
  const { job } = context;
  const { definition, entries } = held;
  if (definition.pattern === "overwrite") {
    const none = await entryRows(job, [], held.columns);
    return { expired: none, undecided: none };
  }
  const presence = await presenceIn(context, read, definition, column);
  const missing = await missingRows(job, held, presence);
  const verdicts = await verdictsOn(job, held, presence, missing);
  const history = shown(where(missing, expiredCondition(held, presence, verdicts)), definition);
  const isUnfrozen = notFrozenSql(job, column?.name, held.columns);
  const isUndecided = `${verdicts.verdict === "undecided"} AND ${isUnfrozen} AND NOT ${keptCondition(held, entries)}`;
  return { expired: where(history, `NOT (${isUndecided})`), undecided: where(history, isUndecided) };
}

/** A comparison's rows: the contents' own, the source's snapshot, and what the share must lose and gain. */
interface Compared {
  readonly live: Generation;
  readonly entries: readonly Entry[];
  readonly archived: Rows;
  readonly snapshot: readonly Entry[];
  readonly offered: Rows;
  readonly held: Rows;
  readonly revision: Revision;
  readonly same: readonly Column[];
}

/**
 * A revision of the share, with the change that makes the contents give the same. Every archived row that equals one that
 * goes or comes, by key or else by its values, is replaced by what the source has.
 */
async function repaired(job: Workspace, compared: Compared): Promise<RevisedRows> {
  const { live, entries, archived, snapshot, offered, held, revision, same } = compared;
  const { definition } = live;
  const bench = await job.bench();
  const { columns } = revision.gone;
  const keys = keysOf(definition, columns);
  const on = keys.length > 0 ? keys : same;
  const touched = await kept(bench, both(revision.gone, revision.come));
  const among = (rows: Rows): Rows => without(rows, without(rows, touched, on, "all"), on, "all");
  const rest = await keepingOnly(job, entries, without(archived, touched, on, "all"));
  const fresh = await rewritten(job, snapshot, among(offered));
  const winners = await winnersAmong(job, fresh, { definition, columns });
  const sides = { gone: among(held), come: under(shown(winners, definition), columns) };
  const mended = await revisionBetween(bench, sides, columnNamed(columns, ROW_ID) ? [...same, ID_COLUMN] : same);
  return { ...mended, change: { ...rest, add: [...rest.add, ...fresh] }, flagged: 0 };
}

/**
 * The share's extra rows that may be history: old versions under `append`, or expired rows that one wrong early date in
 * the source hides. There are none if the table has that many more rows than Freshet delivered.
 */
async function likelyHistory(
  job: Workspace,
  { definition: { pattern }, rows: delivered }: Generation,
  facts: Revision & {
    readonly held: Rows;
    readonly source: Rows;
    readonly identity: readonly Column[];
    readonly label: Labeller;
  },
): Promise<Rows> {
  const { gone, come, held, identity, label } = facts;
  const bench = await job.bench();
  const extra = where(without(gone, come, identity, "once"), `${LOADED_AT} IS NOT NULL`);
  const slice = [{ name: SLICE, type: TEXT }];
  const unoffered = without(label(extra), where(label(facts.source), `${SLICE} IS NOT NULL`), slice, "all");
  const suspects = await kept(bench, pattern === "append" ? extra : under(unoffered, extra.columns));
  const missing = await bench.count(without(come, gone, identity, "once").from);
  const surplus = (await bench.count(held.from)) + missing - delivered;
  return pattern === "overwrite" || (await bench.count(suspects.from)) <= surplus ? noRows(extra) : suspects;
}

/**
 * Takes out of the differences the rows that the next sync will deliver or remove, which are no drift, and counts them.
 * `deletions` are the source's rows that a delete flag or `where` keeps out, and whose keys have no tombstone yet.
 */
async function setAsidePending(
  { job }: TableSourceContext,
  live: Generation,
  {
    found,
    read,
    held,
    deletions,
  }: { readonly found: Revision } & Readonly<Record<"read" | "held" | "deletions", Rows>>,
): Promise<{ readonly revision: Revision; readonly pending: number }> {
  const { definition, position } = live;
  const bench = await job.bench();
  const { columns } = held;
  const start = await windowStart(job, definition, { columns, position });
  const highest = highestOf(definition, { columns, position });
  const window = atLeast(read, start);
  const hasNewRows = position.digest !== undefined && (await windowDigest(job, definition, window)) !== position.digest;

  if (definition.pattern === "overwrite") {
    // The table should equal what the last sync read, so that sync's digest tells lag from a change made by hand.
    const isComparable =
      !hasWindow(definition.where) &&
      commonColumns(read.columns, columns).length === read.columns.length &&
      !read.columns.some(({ type }) => isShaped(type));
    const isIntact = isComparable
      ? (await windowDigest(job, definition, under(held, read.columns))) === position.digest
      : (await bench.count(held.from)) === live.rows;
    if (!hasNewRows || !isIntact) return { revision: found, pending: 0 };
    const pending = Math.max(await bench.count(found.come.from), await bench.count(found.gone.from));
    return { revision: { gone: noRows(found.gone), come: noRows(found.come) }, pending };
  }

  const isBeyond = highest
    ? `NOT coalesce(${compared(highest, "<=")}, true)`
    : String(position.digest === undefined && definition.cursor !== null);
  const isPending = hasNewRows ? fromBound(start) : isBeyond;
  const waiting = where(found.come, isPending);
  const keys = keysOf(definition, columns);
  const come = where(found.come, `NOT ${isPending}`);
  const pending = await bench.count(waiting.from);
  if (keys.length === 0) return { pending, revision: { gone: found.gone, come } };
  const unchanged = without(found.gone, waiting, keys, "all");
  const gone = await kept(bench, without(unchanged, where(deletions, isPending), keys, "all"));
  return { pending: pending + (await bench.count(unchanged.from)) - gone.rows, revision: { gone, come } };
}
