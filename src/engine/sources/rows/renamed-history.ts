import { asNamedIn } from "../../../domain/changed-names.js";
import { renamedGeneration } from "../../../domain/renamed-generation.js";
import type { EntitySnapshot, RunSpec } from "../../../domain/run-spec.js";
import type { Source } from "../../pipeline/source.js";

/**
 * A source whose backfills and rollbacks see the live generation under the names that they deliver. So they find its
 * expired rows, and keep their values, across an edit of `rename`.
 */
export function withRenamedHistory<Update, Shadow, Work, SliceWork>(
  source: Source<Update, Shadow, Work, SliceWork>,
): Source<Update, Shadow, Work, SliceWork> {
  return {
    ...source,
    plan: (snapshot, spec) => source.plan(inNamesOf(spec, snapshot), spec),
    read: (plan, attempt) => source.read(plan, { ...attempt, snapshot: inNamesOf(attempt.spec, attempt.snapshot) }),
  };
}

function inNamesOf({ kind, definition }: RunSpec, snapshot: EntitySnapshot): EntitySnapshot {
  const { live, previous } = snapshot;
  return {
    ...snapshot,
    live: live && renamedGeneration(live, definition.rename),
    definition: kind === "rollback" && previous ? asNamedIn(previous, snapshot.definition) : snapshot.definition,
  };
}
