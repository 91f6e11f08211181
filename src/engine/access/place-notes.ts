import type { NoteName } from "../../../state/entities.js";
import type { EntityRecords } from "../entity/job-parts.js";
import type { Placement } from "../entity/placements.js";

/** The notes that say what is owed to an entity's current place. Work at a leftover must neither act on them nor clear them. */
const CURRENT_PLACE_NOTES: readonly NoteName[] = [
  "exposed",
  "eraseDue",
  "eraseDeletedDue",
  "sweepDue",
  "strangersDue",
  "upgradeDue",
  "writingFrom",
];

/** Does `work` at a place, and leaves as they were the notes that belong to another. */
export async function withOwnNotes(
  job: EntityRecords,
  { isCurrent, place }: Placement,
  work: () => Promise<void>,
): Promise<void> {
  if (isCurrent || !job.lease) return work();
  const { entities } = job.state;
  const saved = CURRENT_PLACE_NOTES.map((name) => [name, entities.note(job.id, name)] as const).filter(
    ([name, value]) => name !== "upgradeDue" || value !== place,
  );
  // Only this note would harm a leftover. The others stay set, so that a kill seldom loses them.
  entities.setNote(job.id, "strangersDue", undefined);
  try {
    await work();
  } finally {
    job.state.transaction(() => {
      for (const [name, value] of saved) entities.setNote(job.id, name, value);
    });
  }
}
