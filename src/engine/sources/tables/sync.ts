import { advice } from "../../../domain/advice.js";
import type { Generation } from "../../../domain/generation.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import { quoted } from "../../../domain/phrases.js";
import { describeUndecided } from "../../../domain/verdicts.js";
import { commonColumns } from "../../../workbench/rows/pairing.js";
import { where } from "../../../workbench/rows/rows.js";
import { compared } from "../../../workbench/sql/conditions.js";
import type { TableUpdate } from "../../pipeline/rows.js";
import { heldColumns } from "./need.js";
import { syncingPeers } from "./peers.js";
import { advancePosition, cursorAfter, cursorOf, highestOf, windowDigest, windowStart } from "./position.js";
import { reconcile } from "./reconcile/reconcile.js";
import { basisOf, followsLog, isReconcileDue } from "./reconcile/schedule.js";
import { entriesSince, entriesTag } from "./row-hashes.js";
import type { SourceRun } from "./source-table.js";
import type { TableRead } from "./table-read.js";
import { unarchived } from "./unarchived.js";
import { withoutUndone } from "./undone-rows.js";
import { warnOfRemovedColumns, widenedFor } from "./widening.js";

/** Finds what the live contents lack of a source table, and archives that. */
export async function readIncrement(run: SourceRun, live: Generation): Promise<TableUpdate> {
  const { job, source, attempt } = run;
  const { definition } = attempt.spec;
  const all = await source.columns(definition);
  const columns = heldColumns({ definition, reading: job.route.reading, live }, all);
  warnOfRemovedColumns(run, live, columns);
  const basis = basisOf(job, definition, all, live);
  const overwrites = definition.pattern === "overwrite";
  const isWhole = overwrites || isReconcileDue(job, live, definition) || followsLog(job, live, definition);
  const { reconciled } = live.position;
  const isUnchanged =
    isWhole &&
    !source.log &&
    reconciled?.token !== undefined &&
    reconciled.basis === basis &&
    entriesSince(job, live)?.length === 0 &&
    reconciled.token === (await source.changeToken());

  const update: TableUpdate = isUnchanged
    ? {
        kind: "none",
        unchanged: { live, columns, position: { ...live.position, reconciled: { ...reconciled, at: job.now() } } },
      }
    : await (overwrites
        ? readSnapshot(run, live, basis)
        : isWhole
          ? reconcile(run, live, basis)
          : followCursor(run, live));
  const { undecided } = ((update.kind === "increment" && update.position) || live.position).missing ?? {};
  if (undecided) attempt.warn(describeUndecided(undecided));
  return update;
}

/** Under `overwrite`: reads the whole table, which replaces the contents unless it is as it was. */
async function readSnapshot(run: SourceRun, live: Generation, basis: string): Promise<TableUpdate> {
  const { job, source, table, attempt } = run;
  const { definition } = attempt.spec;
  const read = await source.readNeeded(definition, { live, peers: syncingPeers(job, attempt.spec, live) });
  const { columns } = read.own;
  const digest = await windowDigest(job, definition, read.own);
  const held = await table.entries(live);
  const proof = { at: read.extract.at, basis, token: read.extract.token };
  if (digest === live.position.digest) {
    const position = { ...live.position, reconciled: { ...proof, entries: entriesTag(held) } };
    return { kind: "none", unchanged: { live, columns, position } };
  }

  const widened = await widenedFor(run, live, read.own);
  const { rows, isHeld, undone } = await withoutUndone(run, live, read.all);
  const increment = {
    kind: "increment",
    live,
    forecast: run.forecast,
    columns: widened.columns,
    stored: undone,
  } as const;
  if (isHeld) return { ...increment, read: [], change: { add: [], remove: [] }, position: widened.position };
  const add = await read.archive(rows, { loadedAt: job.now(), addedBy: attempt.id });
  const position = await advancePosition(job, definition, read.own, widened, { digest });
  return {
    ...increment,
    read: columns,
    change: { add, remove: held },
    position: { ...position, reconciled: { ...proof, entries: entriesTag(add) } },
  };
}

/** Between two reconciliations: reads from the cursor on, or everything if there is no cursor. It removes no row. */
async function followCursor(run: SourceRun, live: Generation): Promise<TableUpdate> {
  const { job, source, attempt } = run;
  const { definition } = attempt.spec;
  const from = await windowStart(job, definition, live);
  const read = await source.readNeeded(definition, { live, from, peers: syncingPeers(job, attempt.spec, live) });
  const window = read.own;
  const seen = read.valuesOf(cursorOf(definition) ?? "");
  await warnOfCursorReset(run, live, read);
  const digest = await windowDigest(job, definition, window);
  const reached = await cursorAfter(job, definition, seen, highestOf(definition, live));
  if (digest === live.position.digest && (!reached || reached.value === live.position.cursor?.value)) {
    return { kind: "none", unchanged: { live, columns: window.columns } };
  }

  const widened = await widenedFor(run, live, window);
  const { rows, isHeld, undone } = await withoutUndone(run, live, await unarchived(run, widened, read.all));
  return {
    kind: "increment",
    live,
    forecast: run.forecast,
    columns: widened.columns,
    read: window.columns,
    change: { add: await read.archive(rows, { loadedAt: job.now(), addedBy: attempt.id }), remove: [] },
    stored: undone,
    position: isHeld ? widened.position : await advancePosition(job, definition, window, widened, { digest, seen }),
  };
}

/**
 * Warns if all of the source's rows are below the cursor, as after renumbering. Syncs would silently deliver nothing.
 */
async function warnOfCursorReset(
  { job, source, attempt }: SourceRun,
  live: Generation,
  read: TableRead,
): Promise<void> {
  const { definition } = attempt.spec;
  const highest = highestOf(definition, live);
  const [column] = highest ? commonColumns(read.own.columns, [highest.column]) : [];
  if (!highest || !column || !(read.hasEveryRow || read.extract.highest?.column.name === column.name)) return;
  const beyond = where(read.valuesOf(column.name), compared({ ...highest, column }, ">="));
  if ((await (await job.bench()).count(beyond.from)) > 0) return;
  if ((await source.lowestAfter(read, definition, column)) === undefined) return;
  attempt.warn(
    advice`Every row of the source is below the highest ${quoted(column.name)} delivered, ${quoted(highest.value)}. If it has been reloaded or renumbered, syncs miss its rows until ${job.step(FULL_BACKFILL)}.`,
  );
}
