import { advice, offering } from "../../../../domain/advice.js";
import { readsChangeEvents } from "../../../../domain/change-events.js";
import { FreshetError } from "../../../../domain/errors.js";
import type { FileProfile } from "../../../../domain/file-profile.js";
import { type RaisedPositions, raisedMark, raisedPositions } from "../../../../domain/fresh-snapshots.js";
import { findRestart, type LogMark, type Restart, restartPrefix, sentTime } from "../../../../domain/log-order.js";
import { FULL_BACKFILL } from "../../../../domain/next-step.js";
import { quoted } from "../../../../domain/phrases.js";
import type { Job } from "../../../entity/job.js";
import type { ReadFile } from "../../../tasks/read.js";
import type { Arrival } from "./replaced-columns.js";

export type FileMark = LogMark & { readonly file: string };

/** What the order of some files' change events needs. */
export interface LogOrder {
  /** For the terms of each file that has rows of a new connector's snapshot. */
  readonly raised: ReadonlyMap<string, RaisedPositions>;
  /** The marks of all the table's files, with their positions raised. Empty if none of the files that were read has one. */
  readonly marks: readonly FileMark[];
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
  if (fresh.length === 0) return { raised, marks: [] };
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
  const ranked = marks.map((mark) => raisedMark(mark, raised.get(mark.file) ?? held.get(mark.file)));
  const restart = findRestart(ranked);
  if (restart) throw refusal(job, restart);
  return { raised, marks: ranked };
}

export function placeOfMark({ file, line }: FileMark): string {
  return `${quoted(file)}, line ${line}`;
}

function refusal(job: Job, { earlier, later }: Restart<FileMark>): FreshetError {
  const problem =
    later.kind === "read"
      ? `A new snapshot starts at ${placeOfMark(later)}, and its rows would lose to older events, such as that at ${placeOfMark(earlier)}. The connector or the database's log has started again.`
      : `The event at ${placeOfMark(later)} is newer than that at ${placeOfMark(earlier)}, and has a lower log position, so it would lose. The database's log has started again, as after a failover.`;
  const backfill = job.step(FULL_BACKFILL);
  const [from, to] = [sentTime(earlier), sentTime(later)];
  const instant = Math.ceil((from + to) / 2);
  const ways =
    from < to
      ? advice`Add ${new Date(instant).toISOString()} to \`fileOptions.logRestarts\`, and run ${backfill}. If deletes may have been lost, and a new snapshot follows, also set \`fileOptions.truncatedAt\` to ${restartPrefix(instant)}.`
      : advice`Take a new snapshot into a new \`location\`, and run ${backfill}.`;
  return new FreshetError(
    "badFile",
    problem,
    advice`${offering("Nothing was changed.", job.step({ action: "edit" }))} ${ways}`,
    { dataFree: true },
  );
}
