import { readsChangeEvents } from "../../../../domain/change-events.js";
import { FreshetError } from "../../../../domain/errors.js";
import type { FileProfile } from "../../../../domain/file-profile.js";
import { findRestart, type LogMark, type Restart, restartPrefix, sentTime } from "../../../../domain/log-order.js";
import { quoted } from "../../../../domain/phrases.js";
import type { Job } from "../../../entity/job.js";
import type { ReadFile } from "../../../tasks/read.js";
import type { Arrival } from "./replaced-columns.js";

type FileMark = LogMark & { readonly file: string };

/** Fails if some change events would lose to older ones, as they do after a failover to a server with another log. */
export async function refuseRestartedLog(
  job: Job,
  { definition, delivered }: Pick<Arrival, "definition" | "delivered">,
  read: readonly Pick<ReadFile, "key" | "profile">[],
): Promise<void> {
  const marksOf = (file: string, profile: FileProfile | undefined): FileMark[] =>
    (profile?.logMarks ?? []).map((mark) => ({ ...mark, file }));
  const fresh = readsChangeEvents(definition) ? read.flatMap(({ key, profile }) => marksOf(key, profile)) : [];
  if (fresh.length === 0) return;
  const keys = new Set(fresh.map(({ file }) => file));
  const staying = (await delivered()).filter(({ file }) => !keys.has(file ?? ""));
  const chunks = job.archive.chunksOf(staying);
  const known = staying.flatMap(({ chunk, file }) => marksOf(file ?? "", chunks.get(chunk)?.source?.profile));
  const restart = findRestart([...known, ...fresh]);
  if (restart) throw refusal(job, restart);
}

function refusal(job: Job, { earlier, later }: Restart<FileMark>): FreshetError {
  const place = ({ file, line }: FileMark): string => `${quoted(file)}, line ${line}`;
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
