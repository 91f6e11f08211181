import type { EntityRecords } from "./job-parts.js";

// The search for gaps may read the whole share, so the state notes the mark at which it was last made.

export function areGapsKnown(job: EntityRecords, mark: string | null | undefined): boolean {
  return job.state.entities.note(job.id, "gapsSought") === noteFor(job, mark);
}

export function noteGapsKnown(job: EntityRecords, mark: string | null | undefined): void {
  job.state.entities.setNote(job.id, "gapsSought", noteFor(job, mark));
}

function noteFor({ route }: EntityRecords, mark: string | null | undefined): string {
  return JSON.stringify([mark, route.reading.partition]);
}
