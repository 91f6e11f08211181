import { advice, reworded } from "../../../domain/advice.js";
import { type Entry, withStatus } from "../../../domain/contents.js";
import { isKeyed } from "../../../domain/definition.js";
import { hasName } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { counted } from "../../../domain/phrases.js";
import { columnNamed } from "../../../domain/schema.js";
import { admitted, unadmitted } from "../../../workbench/rows/admission.js";
import { ROW_IDENTITY } from "../../../workbench/rows/archived-rows.js";
import { commonColumns, without } from "../../../workbench/rows/pairing.js";
import { both, kept, type Rows } from "../../../workbench/rows/rows.js";
import { keysOf, ownColumns } from "../../../workbench/rows/winners.js";
import { entryRows, keepingOnly } from "../../archive/entry-rows.js";
import type { TableRun } from "../../pipeline/rows.js";

/** What a sync may deliver of the rows that it has found to be new, after `undo --run`. */
export interface Screened {
  readonly rows: Rows;
  /** Whether the source still has undone rows. The cursor then stays, so that their correction is seen. */
  readonly isHeld: boolean;
  /** The undone entries as they are to be stored: without the rows that the source no longer has. */
  readonly undone: readonly Entry[];
}

/** Leaves out the rows that `undo --run` has taken back. Under `overwrite` that is all of them, or none. */
export async function withoutUndone(run: TableRun, live: Generation, rows: Rows): Promise<Screened> {
  const { job, attempt } = run;
  const entries = job.state
    .contents(live.id)
    .list("undone")
    .filter(({ terms }) => !terms.deleted);
  if (entries.length === 0) return { rows, isHeld: false, undone: [] };
  const bench = await job.bench();
  const { pattern, primaryKeys, cursor, where } = attempt.spec.definition;
  // A column that the table has gained since is NULL in the undone rows, and is no correction.
  const common = commonColumns(rows.columns, ownColumns(live.columns)).filter(({ name }) =>
    entries.every(({ terms }) => hasName(terms.columns, name)),
  );
  const rank = [...primaryKeys, cursor ?? ""].flatMap((name) => columnNamed(common, name) ?? []);
  // Of another tenant's row, one read may have every value, and another only the key and the cursor.
  const less = (some: Rows, equals: Rows): Rows =>
    isKeyed(pattern)
      ? both(
          without(admitted(some, where, job.windows.at), equals, common, "all"),
          without(unadmitted(some, where, job.windows.at), unadmitted(equals, where, job.windows.at), rank, "all"),
        )
      : without(some, equals, common, "once");
  const undone = await kept(bench, await entryRows(job, entries, live.columns));
  const corrected = await kept(bench, less(undone, rows));
  const others = await kept(bench, less(rows, undone));
  const count = (some: Rows): Promise<number> => bench.count(admitted(some, where, job.windows.at).from);
  const isHeld =
    pattern === "overwrite" ? (await count(corrected)) + (await count(others)) === 0 : corrected.rows < undone.rows;
  if (!isHeld) return { rows, isHeld, undone: withStatus(entries, "removed") };

  const problem = `The source still has ${counted(undone.rows - corrected.rows, "undone row")}, which this sync left out.`;
  const left = without(undone, corrected, ROW_IDENTITY, "all");
  return { rows: others, isHeld, undone: await stillUndone(run, entries, left, problem) };
}

/** Of the rows that the source has deleted, leaves out those whose deletion `undo --run` has taken back. */
export async function withoutUndoneDeletions(run: TableRun, live: Generation, rows: Rows): Promise<Screened> {
  const { job } = run;
  const entries = job.state
    .contents(live.id)
    .list("undone")
    .filter(({ terms }) => terms.deleted);
  if (entries.length === 0) return { rows, isHeld: false, undone: [] };
  const keys = keysOf(live.definition, live.columns);
  const undone = await entryRows(job, entries, keys);
  const left = await kept(await job.bench(), without(undone, without(undone, rows, keys, "all"), keys, "all"));
  if (left.rows === 0) return { rows, isHeld: false, undone: withStatus(entries, "removed") };
  const problem = `The source still lacks ${counted(left.rows, "row")} whose deletion was undone, which this sync kept.`;
  return {
    rows: without(rows, undone, keys, "all"),
    isHeld: true,
    undone: await stillUndone(run, entries, left, problem),
  };
}

/** The undone entries as they are to be stored, with only the rows that are `left`. It warns of those. */
async function stillUndone(
  { job, attempt }: TableRun,
  entries: readonly Entry[],
  left: Rows,
  problem: string,
): Promise<Entry[]> {
  const { add, remove } = await keepingOnly(job, entries, left);
  const staying = [...entries.filter((entry) => !remove.includes(entry)), ...add];
  const clear = advice`run ${job.step({ action: "undo", run: String(staying[0]?.addedBy), clear: true })}`;
  attempt.warn(advice`${problem} Correct the source, or ${reworded(clear, "clear the undo")}.`);
  // `keepUnusedFor` runs from when the source last had the rows.
  return [...withStatus(remove, "removed"), ...staying.map((entry) => ({ ...entry, endedAt: job.now() }))];
}
