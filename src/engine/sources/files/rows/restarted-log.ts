import { readsChangeEvents } from "../../../../domain/change-events.js";
import { FreshetError } from "../../../../domain/errors.js";
import type { FileProfile } from "../../../../domain/file-profile.js";
import { type RaisedPositions, raisedMark, raisedPositions } from "../../../../domain/fresh-snapshots.js";
import { findRestart, type LogMark, type Restart, restartPrefix, sentTime } from "../../../../domain/log-order.js";
import { quoted } from "../../../../domain/phrases.js";
import type { Job } from "../../../entity/job.js";
import type { ReadFile } from "../../../tasks/read.js";
import type { Arrival } from "./replaced-columns.js";

type FileMark = LogMark & { readonly file: string };

/** What the order of some files' change events needs. */
export interface LogOrder {
  /** For the terms of each file that has rows of a new connector's snapshot. */
  readonly raised: ReadonlyMap<string, RaisedPositions>;
  readonly warning?: string;
}

/** Fails if some change events would lose to older ones, as they do after a failover to a server with another log. */
export async function checkLogOrder(
  job: Job,
  { definition, delivered }: Pick<Arrival, "definition" | "delivered">,
  read: readonly Pick<ReadFile, "key" | "profile">[],
): Promise<LogOrder> {
  const marksOf = (file: string, profile: FileProfile | undefined): FileMark[] =>
    (profile?.logMarks ?? []).map((mark) => ({ ...mark, file }));
  const fresh = readsChangeEvents(definition) ? read.flatMap(({ key, profile }) => marksOf(key, profile)) : [];
  const raised = new Map<string, RaisedPositions>();
  if (fresh.length === 0) return { raised };
  const keys = new Set(fresh.map(({ file }) => file));
  const staying = (await delivered()).filter(({ file }) => !keys.has(file ?? ""));
  const chunks = job.archive.chunksOf(staying);
  const known = staying.flatMap(({ chunk, file }) => marksOf(file ?? "", chunks.get(chunk)?.source?.profile));
  const marks = [...known, ...fresh];
  const positions = raisedPositions(marks);
  for (const { file, position } of fresh) {
    const higher = positions[position];
    if (higher !== undefined) raised.set(file, { ...raised.get(file), [position]: higher });
  }
  const held = new Map(staying.map(({ file, terms }) => [file, terms.raised]));
  const restart = findRestart(marks.map((mark) => raisedMark(mark, raised.get(mark.file) ?? held.get(mark.file))));
  if (restart) throw refusal(job, restart);
  return { raised, warning: raised.size > 0 ? lostDeletesWarning(job, marks, positions) : undefined };
}

/** Says how to drop all that came before the latest snapshot. */
function lostDeletesWarning(job: Job, marks: readonly FileMark[], raised: RaisedPositions): string | undefined {
  const latest = Object.keys(raised).sort().at(-1);
  const [start] = marks.filter(({ position }) => position === latest).sort((a, b) => sentTime(a) - sentTime(b));
  if (!start) return undefined;
  const instant = sentTime(start);
  return (
    `A new connector's snapshot starts at ${place(start)}. Rows that were deleted while no connector ran stay in the table. ` +
    `If the snapshot has the whole table, add ${new Date(instant).toISOString()} to \`fileOptions.logRestarts\`, set \`fileOptions.truncatedAt\` to ${restartPrefix(instant)}, and run ${job.command("backfill", "--full")}.`
  );
}

function place({ file, line }: FileMark): string {
  return `${quoted(file)}, line ${line}`;
}

function refusal(job: Job, { earlier, later }: Restart<FileMark>): FreshetError {
  const problem =
    later.kind === "read"
      ? `A new snapshot starts at ${place(later)}, and its rows would lose to older events, such as that at ${place(earlier)}. The connector or the database's log has started again.`
      : `The event at ${place(later)} is newer than that at ${place(earlier)}, and has a lower log position, so it would lose. The database's log has started again, as after a failover.`;
  const backfill = job.command("backfill", "--full");
  const [from, to] = [sentTime(earlier), sentTime(later)];
  const instant = Math.ceil((from + to) / 2);
  const ways =
    from < to
      ? `Add ${new Date(instant).toISOString()} to \`fileOptions.logRestarts\`, and run ${backfill}. ` +
        `If deletes may have been lost, and a new snapshot follows, also set \`fileOptions.truncatedAt\` to ${restartPrefix(instant)}.`
      : `Take a new snapshot into a new \`location\`, and run ${backfill}.`;
  return new FreshetError("badFile", problem, `Nothing was changed. ${ways}`, { dataFree: true });
}
