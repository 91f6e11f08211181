import type { Bound } from "../../../domain/bound.js";
import type { LogPosition } from "../../../domain/change-log.js";
import type { Entry } from "../../../domain/contents.js";
import type { Column } from "../../../domain/type-model.js";
import type { RowRange } from "../../../ports/table-source.js";
import type { Job } from "../../entity/job.js";

/** One snapshot of some of a table's rows, which a full backfill has archived. */
export interface ArchivedPart {
  readonly entries: readonly Pick<Entry, "chunk" | "terms">[];
  /** Absent if the entity keeps no hashes. */
  readonly hashes?: readonly Pick<Entry, "chunk" | "terms">[];
  readonly columns: readonly Column[];
  /** When the snapshot was taken, and for the whole table the source's `changeToken` before it. */
  readonly at: number;
  readonly token?: string;
  readonly readToken?: string;
  readonly log?: LogPosition;
  /** What the source was asked for, and how many rows it gave. */
  readonly range: RowRange;
  readonly rows: number;
  /** For the last part: the highest cursor value that the source had. */
  readonly highest?: string;
  /** The entity's `commitOf` when the part was read. */
  readonly commit: string;
}

/** How far a full backfill has read its table. The backfill's pins keep the parts' chunks. */
export interface Checkpoint {
  /** Identifies the backfill, and all that decides what it reads. */
  readonly reading: string;
  /** Part `n` has the rows from bound `n - 1`, and below bound `n`. The last part has those with NULL too. */
  readonly bounds: readonly Bound[];
  /** Null for a part that hasn't been read. */
  readonly parts: (ArchivedPart | null)[];
}

export function saveCheckpoint({ state, id, lease }: Job, checkpoint: Checkpoint): void {
  if (lease) state.entities.setNote(id, "tableParts", JSON.stringify(checkpoint));
}

/** The checkpoint of an earlier attempt, less the parts that the archive has lost. */
export async function loadCheckpoint(job: Job, reading: string): Promise<Checkpoint | undefined> {
  const saved = JSON.parse(job.state.entities.note(job.id, "tableParts") ?? "null") as Checkpoint | null;
  if (saved?.reading !== reading) return undefined;
  const chunksOf = (part: ArchivedPart | null): number[] =>
    [...(part?.entries ?? []), ...(part?.hashes ?? [])].map(({ chunk }) => chunk);
  const ids = saved.parts.flatMap(chunksOf);
  const found = new Set((await job.archive.find((chunks) => [...chunks.get(ids).values()])).map(({ id }) => id));
  return {
    ...saved,
    parts: saved.parts.map((part) => (chunksOf(part).every((chunk) => found.has(chunk)) ? part : null)),
  };
}
