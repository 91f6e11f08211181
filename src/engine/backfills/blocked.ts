import type { State } from "../../../state/state.js";
import type { Run } from "../../domain/run.js";
import type { EntityRecords } from "../entity/job-parts.js";

type Noted = Pick<Run, "trigger" | "blockers">;

/**
 * Remembers the backfill that a run tried by itself, as for a flag or `auto`, and that was blocked. A sync follows it
 * and succeeds, so the entity's last run doesn't show it. With no `run`, the note is cleared.
 */
export function noteBlockedBackfill({ state, id }: EntityRecords, run?: Noted): void {
  state.entities.setNote(
    id,
    "blockedBackfill",
    run && JSON.stringify({ trigger: run.trigger, blockers: run.blockers }),
  );
}

/** The blockers that `noteBlockedBackfill` noted, for as long as the backfill's flag or recommendation stands. */
export function backfillBlockers(
  state: State,
  id: number,
  { recommended, onNextRun }: { readonly recommended: boolean; readonly onNextRun: boolean },
): Noted["blockers"] {
  const note = state.entities.note(id, "blockedBackfill");
  const noted = note === undefined ? undefined : (JSON.parse(note) as Noted);
  if (!noted || !(onNextRun || (recommended && noted.trigger !== "flagged"))) return [];
  // An overlap ends with the backfill that was in the way.
  return noted.blockers.filter(({ code }) => code !== "overlap" || state.backfills.building(id) !== undefined);
}
