import { changedFields } from "./definition.js";
import type { Blocker } from "./plan.js";
import { type EntitySnapshot, type RunSpec, runSpecsFor } from "./run-spec.js";

export const UPCOMING_ACTIONS = ["sync", "syncAsBuilt", "backfill", "blocked", "nothing"] as const;

/** What an entity's next ordinary run will do. */
export interface UpcomingRun {
  /**
   * `syncAsBuilt` is a sync under edited settings as they were when the share was built, such as the old keys. After a
   * `blocked` backfill a sync may still follow, and the message says so.
   */
  readonly action: (typeof UPCOMING_ACTIONS)[number];
  readonly message: string;
}

/** What has blocked runs, or has been found to block one, that a snapshot can't show. */
export interface KnownBlockers {
  readonly ofBackfill: readonly Blocker[];
  readonly ofSync: readonly Blocker[];
}

/** The runs that an ordinary run would plan. It withdraws first, which ends the reasons that a withdrawal repairs. */
export function upcomingSpecs(snapshot: EntitySnapshot): readonly [RunSpec, RunSpec?] {
  const reasons = snapshot.reasons.filter(({ repairedByRun }) => !repairedByRun);
  return runSpecsFor({ ...snapshot, reasons }, { kind: "run", consent: {} });
}

export function upcomingRunOf(snapshot: EntitySnapshot, known: KnownBlockers): UpcomingRun {
  const [first, fallback] = upcomingSpecs(snapshot);
  const withdraws = snapshot.reasons.some(({ repairedByRun }) => repairedByRun);
  const will = (action: UpcomingRun["action"], what: string): UpcomingRun => ({
    action,
    message: `The next run will ${withdraws ? "apply the edit without reading the source, and then " : ""}${what}.`,
  });
  if (first.kind === "sync") {
    if (first.refusal) return will("nothing", "deliver nothing, since syncs are paused");
    if (known.ofSync.length > 0) return will("blocked", "be blocked again, unless the cause has gone");
    const old = oldSettings(snapshot, first);
    return will(old ? "syncAsBuilt" : "sync", `sync${old}`);
  }
  if (first.refusal || known.ofBackfill.length > 0) {
    const instead =
      fallback && known.ofSync.length === 0 ? `only sync${oldSettings(snapshot, fallback)}` : "deliver nothing";
    return will("blocked", `${instead}, since its ${first.kind} is blocked`);
  }
  if (first.trigger === "resumed") return will("backfill", `resume the ${first.kind} that was cut off`);
  const builds = first.trigger === "firstRun" || first.trigger === "newPlace";
  return will("backfill", builds ? "build the share from all that the source holds" : "backfill it");
}

/** Names the edited settings that a sync doesn't follow, or gives the empty text. */
function oldSettings({ definition }: EntitySnapshot, sync: RunSpec): string {
  const fields = changedFields(sync.definition, definition);
  return fields.length > 0 ? ` under the old ${fields.join(" and ")}` : "";
}
