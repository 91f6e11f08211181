import { advice, joinAdvice } from "../../../../domain/advice.js";
import { LOG_POSITION } from "../../../../domain/change-events.js";
import { lastFinishedSnapshot } from "../../../../domain/finished-snapshots.js";
import { restartPrefix, sentTime } from "../../../../domain/log-order.js";
import { FULL_BACKFILL } from "../../../../domain/next-step.js";
import { counted } from "../../../../domain/phrases.js";
import { Blocked } from "../../../../domain/plan.js";
import { FILE_COLUMNS, unify } from "../../../../domain/schema.js";
import { where } from "../../../../workbench/rows/rows.js";
import { ownColumns, shown, winnersOf } from "../../../../workbench/rows/winners.js";
import { literal } from "../../../../workbench/sql/sql.js";
import { entryRows } from "../../../archive/entry-rows.js";
import type { Job } from "../../../entity/job.js";
import type { Arrival } from "./replaced-columns.js";
import { type FileMark, placeOfMark } from "./restarted-log.js";

/**
 * Blocks a run after which the table would show keys that a finished snapshot lacks. Either their deletes never reached
 * the files, or the snapshot has only a part of the table, and the events don't say which. `marks` are all the files'.
 */
export async function guardLostDeletes(job: Job, arrival: Arrival, marks: readonly FileMark[]): Promise<void> {
  const start = snapshotToCheck(job, arrival, marks);
  if (!start) return;
  const { definition, live, backfill } = arrival;
  const files = new Set(arrival.entries.map(({ file }) => file));
  const entries = [...(await arrival.delivered()).filter(({ file }) => !files.has(file)), ...arrival.entries];
  const held = ownColumns(backfill ? [] : (live?.columns ?? []));
  const { columns } = unify(held, [arrival]);
  const rows = await entryRows(job, entries, [...columns, ...FILE_COLUMNS], definition);
  const isEarlier = `${LOG_POSITION} < ${literal(start.position)}`;
  const bench = await job.bench();
  // A first snapshot has nothing before it, which is far quicker to tell than the winners are.
  if ((await bench.count(where(rows, isEarlier).from)) === 0) return;
  const lacked = await bench.count(where(shown(winnersOf(rows, definition, entries), definition), isEarlier).from);
  if (lacked > 0) throw blocked(job, start, lacked);
}

/** The start of the latest finished snapshot, if the new files finish it or have events from before it. */
function snapshotToCheck(job: Job, { entries }: Arrival, marks: readonly FileMark[]): FileMark | undefined {
  const partial = (job.route.reading.partialSnapshots ?? []).map(Date.parse);
  const start = lastFinishedSnapshot(marks, partial);
  if (!start) return undefined;
  const files = new Set(entries.map(({ file }) => file));
  const known = marks.filter(({ file }) => !files.has(file));
  const hasEarlier = marks.some(({ file, position }) => files.has(file) && position < start.position);
  return hasEarlier || lastFinishedSnapshot(known, partial)?.position !== start.position ? start : undefined;
}

function blocked(job: Job, start: FileMark, lacked: number): Blocked {
  const instant = sentTime(start);
  const time = new Date(instant).toISOString();
  const said = joinAdvice(
    [
      `The snapshot that starts at ${placeOfMark(start)} has finished, and lacks ${counted(lacked, "key")} that the table would show. `,
      "Nothing was changed. If more of its files are on their way, run again once they are there. ",
      `If the rows were deleted while events were lost, add ${time} to \`fileOptions.logRestarts\`, set \`fileOptions.truncatedAt\` to ${restartPrefix(instant)}, `,
      advice`and run ${job.step(FULL_BACKFILL)}, which drops all that came before the snapshot. `,
      `If the snapshot has only a part of the table, add ${time} to \`partialSnapshots\`, which keeps the rows.`,
    ],
    "",
  );
  return new Blocked({ code: "ambiguous", ...said });
}
