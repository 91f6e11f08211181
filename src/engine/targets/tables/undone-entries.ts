import { advice } from "../../../domain/advice.js";
import { type ContentsChange, type Entry, entriesByFile, withStatus } from "../../../domain/contents.js";
import { FreshetError } from "../../../domain/errors.js";
import type { Generation } from "../../../domain/generation.js";
import { listed } from "../../../domain/phrases.js";
import type { Job } from "../../entity/job.js";
import type { UndoSubject } from "../../pipeline/undoer.js";

/** Picks the entries that an undo takes out of the live ones, and the ended entries that it makes live again. */
export function entriesToUndo(
  job: Job,
  live: Generation,
  entries: readonly Entry[],
  subject: UndoSubject,
): ContentsChange {
  if ("file" in subject) return fileToUndo(job, live, entries, subject.file);
  const { run } = subject;
  const remove = entries.filter(({ addedBy }) => addedBy === run);
  const others = entries.filter(({ addedBy }) => addedBy !== run);
  const replaced = job.state
    .contents(live.id)
    .list("replaced")
    .filter(({ endedBy }) => endedBy === run);
  const isOverwritten = live.definition.pattern === "overwrite" && remove.length === 0 && others.length > 0;
  if (isOverwritten) return { add: [], remove: [] };

  const staying = entriesByFile(others);
  const add = replaced.filter(({ file }) => file === null || !staying.has(file));
  const returning = entriesByFile(add);
  const isReturning = ({ file }: Entry): boolean =>
    live.definition.pattern === "overwrite" ? add.length > 0 : returning.has(file);
  const lacking = remove.filter((entry) => entry.replaces && !isReturning(entry));
  if (lacking.length > 0) throw replacedRowsGone(job, run, lacking);
  return { add, remove };
}

/** Undoing a whole snapshot brings back the files that it had replaced. */
function fileToUndo(job: Job, live: Generation, entries: readonly Entry[], key: string): ContentsChange {
  const remove = entries.filter(({ file }) => file === key);
  const [{ terms, addedBy } = {}] = remove;
  const isSnapshot = terms?.snapshot && !entries.some((other) => other.terms.snapshot && other.file !== key);
  const replaced = isSnapshot ? job.state.contents(live.id).list("replaced") : [];
  return { add: replaced.filter(({ endedBy }) => endedBy !== null && endedBy === addedBy), remove };
}

function replacedRowsGone(job: Job, run: string, entries: readonly Entry[]): FreshetError {
  const files = [...new Set(entries.flatMap(({ file }) => file ?? []))];
  const rule = "Only what the latest change replaced is kept, for archive.keepUnusedFor.";
  const problem = `The archive no longer has the rows that the sync ${run} replaced${files.length > 0 ? `, of ${listed(files)}` : ""}. ${rule}`;
  const nextStep =
    files.length > 0
      ? advice`Take such a file out altogether with ${job.step({ action: "undo" })}, or correct it in the source.`
      : "Correct the source, and run again.";
  return new FreshetError("usage", problem, nextStep);
}

/**
 * The entries that an undo's commit stores, and the change to the live ones. An entry that comes back gets a new id and
 * load time, so that consumers and rollbacks see it as newly delivered. `ended` gives what becomes of one that goes.
 */
export function storedChange(
  job: Job,
  { add, remove }: ContentsChange,
  ended: (entry: Entry) => Pick<Entry, "status" | "endedBy">,
): { readonly change: ContentsChange; readonly stored: Entry[] } {
  const now = job.now();
  const revived = add.map((entry) =>
    job.archive.newEntry({ ...entry, status: "live", loadedAt: now, endedAt: null, endedBy: null }),
  );
  const going = remove.map((entry) => ({ ...entry, ...ended(entry), endedAt: now }));
  return { change: { add: revived, remove }, stored: [...withStatus(add, "removed"), ...going, ...revived] };
}
