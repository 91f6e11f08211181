import { revealedBaseline, upgradedBaseline, type View } from "../../../domain/view.js";
import type { Description } from "../../../ports/table-source.js";
import { recordReads } from "../../entity/downstream.js";
import type { EntityRecords } from "../../entity/job-parts.js";

/**
 * Stores which tables an entity's source reads. The first time, it also completes the baselines of releases that didn't
 * look beneath a view, so that the upgrade doesn't count as a change but the next edit does. It does the same when the
 * role comes to see a definition that was hidden. It needs no lease.
 */
export function recordDependencies(job: EntityRecords, { view, reads = [] }: Description): void {
  const { state, id } = job;
  const noted = (): string | undefined => state.entities.note(id, "sourceReads");
  if (!state.entities.namesOf(id)) return;
  const isRevealed = state.generations
    .of(id)
    .some(({ definition }) => revealedBaseline(definition.view, view ?? null) !== definition.view);
  if (isRevealed)
    state.transaction(() => completeBaselines(job, (baseline) => revealedBaseline(baseline, view ?? null)));
  if (noted() === JSON.stringify(reads)) return;
  state.transaction(() => {
    if (noted() === undefined) {
      completeBaselines(job, (baseline) => upgradedBaseline(baseline, view ?? null));
      // An open commit may yet store an incomplete baseline.
      if (state.intents.of(id).length > 0) return;
    }
    recordReads(job, reads);
  });
}

function completeBaselines(
  { state, id, route }: EntityRecords,
  completed: (baseline: View | null) => View | null,
): void {
  for (const { id: generation, definition } of state.generations.of(id)) {
    const view = completed(definition.view);
    if (view === definition.view || definition.sourceLocation !== route.definition.sourceLocation) continue;
    state.generations.update(generation, { definition: { ...definition, view } });
  }
}
