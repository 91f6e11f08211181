import { LOADED_AT } from "../../../domain/added-columns.js";
import { acceptsLoss } from "../../../domain/consent.js";
import { fileDifference } from "../../../domain/drift.js";
import type { Generation } from "../../../domain/generation.js";
import { NO_WORK } from "../../../domain/plan.js";
import type { RunSpec } from "../../../domain/run-spec.js";
import { columnNamed, LOADED_COLUMN } from "../../../domain/schema.js";
import { type Column, foldName, isShaped, TEXT } from "../../../domain/type-model.js";
import { classify, differencesOf } from "../../../workbench/rows/differences.js";
import { extreme } from "../../../workbench/rows/measures.js";
import { commonColumns, without } from "../../../workbench/rows/pairing.js";
import { eachPart, everything, type Held, keysOf, type Revision, revise } from "../../../workbench/rows/revision.js";
import { atLeast, kept, matchOf, noRows, type Rows, under, where, within } from "../../../workbench/rows/rows.js";
import { type Labeller, SLICE } from "../../../workbench/rows/slice-rows.js";
import { compared, fromBound } from "../../../workbench/sql/conditions.js";
import type { Workspace } from "../../entity/job-parts.js";
import type { TableUpdate } from "../../pipeline/rows.js";
import type { Audit } from "../../pipeline/source.js";
import { isRepairable } from "../../plan/plan-repair.js";
import { columnsFor } from "../../schema/fit-columns.js";
import { comparedColumns, labellerFor, requireColumns } from "../../schema/slice-columns.js";
import { notFrozenSql } from "../rows/frozen-rows.js";
import { highestOf, sliceColumnName, windowDigest, windowStart } from "./position.js";
import type { TableSourceContext } from "./source-table.js";

const IRREPLACEABLE = "Freshet delivered them, and the source can't give them again. --accept-loss removes them.";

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
  const read = await source.read(definition);
  const columns = await columnsFor({ job, attempt: { spec } }, live.columns, [read]);
  const name = sliceColumnName(job, definition);
  const label = labellerFor(job, name, columns);
  const warnings: string[] = [];
  const isUnfrozen = notFrozenSql(job, name, columns);
  const held = await table.held(live, columns);

  // A column that came late, or has left the source, is NULL in some rows by design.
  const partial = new Set(live.position.partial?.map(foldName));
  const same = comparedColumns(context, columns, warnings).filter(
    (one) => !partial.has(foldName(one.name)) && columnNamed(read.columns, one.name),
  );
  const horizon = definition.pattern === "overwrite" || name === null ? undefined : columnNamed(columns, name);
  const lowest = horizon && (await extreme(bench, under(read, columns), "min", horizon));
  const isExpired = !horizon
    ? "false"
    : lowest === undefined
      ? "true"
      : `coalesce(${compared({ column: horizon, value: lowest }, "<")}, false)`;
  const keys = keysOf(definition, columns);
  const found = await revise(bench, {
    definition,
    fresh: where(under(read, columns), isUnfrozen),
    stale: eachPart(held, (part) => where(part, `${isUnfrozen} AND NOT ${isExpired}`)),
    compared: same,
    held: async (match) => eachPart(held, (part) => within(part, match)),
  });

  const { revision: whole, pending } = await setAsidePending(context, live, { found, read, held });
  const expired = without(where(held.rows, isExpired), found.gone.rows, columns, "once");
  const identity = keys.length > 0 ? keys : [name === null ? [] : (columnNamed(columns, name) ?? [])].flat();
  const history = acceptsLoss(job.transfer.backfill.onExpired, spec.given)
    ? noRows(held.rows)
    : await likelyHistory(job, live, { ...whole, held, identity, label, source: under(read, columns) });
  const replaced = await matchOf(bench, everything(whole.come), keys.length > 0 ? keys : [LOADED_COLUMN]);
  // A tombstone that the source no longer accounts for does no harm, and still keeps a late row out.
  const gone = {
    rows: without(whole.gone.rows, history, columns, "once"),
    tombstones: within(whole.gone.tombstones, replaced),
  };
  const revision = { gone, come: whole.come };
  const drift = [
    ...(await classify(bench, revision, identity, label)),
    ...(await differencesOf(bench, "extra", history, label)).map((one) => ({ ...one, obstacle: IRREPLACEABLE })),
  ];
  const damage = await table.damage();
  const copies = damage.map(({ key, kind }) => fileDifference(kind, key, null, spec.given));

  const mendable = damage.filter((_, at) => copies[at] && isRepairable(copies[at]));
  const filesLoaded = mendable.filter(({ kind }) => kind !== "extra").length;
  const repair: TableUpdate = drift.some(isRepairable)
    ? {
        kind: "revision",
        live,
        forecast: NO_WORK,
        ...revision,
        label,
        damage: mendable,
        counts: { filesLoaded, rows: await bench.count(revision.come.rows.from) },
      }
    : { kind: "none", damage: mendable, counts: { filesLoaded } };
  return {
    differences: [...drift, ...copies, ...(await differencesOf(bench, "expired", expired, label))],
    pending: { files: 0, rows: pending },
    warnings,
    repair,
  };
}

/**
 * The share's extra rows that may be history: old versions under `append`, or expired rows that one wrong early date in
 * the source hides. There are none if the table has that many more rows than Freshet delivered.
 */
async function likelyHistory(
  job: Workspace,
  { definition: { pattern }, rows: delivered }: Generation,
  facts: Revision & {
    readonly held: Held;
    readonly source: Rows;
    readonly identity: readonly Column[];
    readonly label: Labeller;
  },
): Promise<Rows> {
  const { gone, come, held, identity, label } = facts;
  const bench = await job.bench();
  const extra = where(without(gone.rows, come.rows, identity, "once"), `${LOADED_AT} IS NOT NULL`);
  const slice = [{ name: SLICE, type: TEXT }];
  const unoffered = without(label(extra), where(label(facts.source), `${SLICE} IS NOT NULL`), slice, "all");
  const suspects = await kept(bench, pattern === "append" ? extra : under(unoffered, extra.columns));
  const missing = await bench.count(without(come.rows, gone.rows, identity, "once").from);
  const surplus = (await bench.count(held.rows.from)) + missing - delivered;
  return pattern === "overwrite" || (await bench.count(suspects.from)) <= surplus ? noRows(extra) : suspects;
}

/** Takes out of the differences the rows that the next sync will deliver, which are no drift, and counts them. */
async function setAsidePending(
  { job }: TableSourceContext,
  live: Generation,
  { found, read, held }: { readonly found: Revision; readonly read: Rows; readonly held: Held },
): Promise<{ readonly revision: Revision; readonly pending: number }> {
  const { definition, position } = live;
  const bench = await job.bench();
  const { columns } = held.rows;
  const start = await windowStart(job, definition, { columns, position });
  const highest = highestOf(definition, { columns, position });
  const window = atLeast(read, start);
  const hasNewRows = position.digest !== undefined && (await windowDigest(job, definition, window)) !== position.digest;

  if (definition.pattern === "overwrite") {
    // The table should equal what the last sync read, so that sync's digest tells lag from a change made by hand.
    const isComparable =
      commonColumns(read.columns, columns).length === read.columns.length &&
      !read.columns.some(({ type }) => isShaped(type));
    const isIntact = isComparable
      ? (await windowDigest(job, definition, under(held.rows, read.columns))) === position.digest
      : (await bench.count(held.rows.from)) === live.rows;
    if (!hasNewRows || !isIntact) return { revision: found, pending: 0 };
    const pending = Math.max(await bench.count(found.come.rows.from), await bench.count(found.gone.rows.from));
    return { revision: { gone: eachPart(found.gone, noRows), come: eachPart(found.come, noRows) }, pending };
  }

  const isBeyond = highest
    ? `NOT coalesce(${compared(highest, "<=")}, true)`
    : String(position.digest === undefined && definition.cursor !== null);
  const isPending = hasNewRows ? fromBound(start) : isBeyond;
  const waiting = eachPart(found.come, (part) => where(part, isPending));
  const keys = keysOf(definition, columns);
  return {
    pending: await bench.count(waiting.rows.from),
    revision: {
      gone:
        keys.length > 0 ? eachPart(found.gone, (part) => without(part, everything(waiting), keys, "all")) : found.gone,
      come: eachPart(found.come, (part) => where(part, `NOT ${isPending}`)),
    },
  };
}
