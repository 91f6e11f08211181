import type { Generation } from "../../domain/generation.js";
import type { Slice } from "../../domain/slices.js";
import type { EntityRecords } from "./job-parts.js";

// Counting a table's rows by slice reads the whole share. So the state keeps the counts with the mark at which they
// hold, and a commit that knows its own effect on them carries them to its mark. Any other commit outdates them.

interface CountsNote {
  readonly basis: string;
  readonly counts: readonly (readonly [Slice, number])[];
}

/** Changes whenever a generation's counts may. */
export function countsBasis({ route, transfer }: EntityRecords, { mark, definition }: Generation): string {
  return JSON.stringify([mark, route.reading.partition, transfer.timezone, definition.cursor]);
}

/** What `SliceSource.held` would give, unless the share has been changed by hand. Undefined if that isn't known. */
export function knownCounts(job: EntityRecords, live: Generation): Map<Slice, number> | undefined {
  const text = job.state.entities.note(job.id, "sliceCounts");
  const note = text === undefined ? undefined : (JSON.parse(text) as CountsNote);
  return note?.basis === countsBasis(job, live) ? new Map(note.counts) : undefined;
}

/** Of two counts for one slice, the later holds. */
export function noteCounts(job: EntityRecords, live: Generation, counts: CountsNote["counts"]): void {
  const held = [...new Map(counts)].filter(([, count]) => count > 0);
  const note: CountsNote = { basis: countsBasis(job, live), counts: held };
  job.state.entities.setNote(job.id, "sliceCounts", JSON.stringify(note));
}
