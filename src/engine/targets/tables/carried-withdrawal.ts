import { withdrawnFrom } from "../../../../state/generations.js";
import { changesNames } from "../../../domain/changed-names.js";
import { withOnlyColumns, withTerms } from "../../../domain/contents.js";
import type { Generation } from "../../../domain/generation.js";
import type { Forecast } from "../../../domain/plan.js";
import { undecidable } from "../../../domain/retention.js";
import { columnNamed } from "../../../domain/schema.js";
import { withdrawalAfterRebuild } from "../../../domain/withdrawal.js";
import { columnDefinitions } from "../../../workbench/rows/conform.js";
import { ownColumns } from "../../../workbench/rows/winners.js";
import { readingOf } from "../../archive/demand.js";
import type { TableWrite } from "./checked.js";

/**
 * Gives a full backfill's or a rollback's shadow the files that a `!` glob has withdrawn, so that reverting that edit still
 * puts them back. It does nothing unless their rows fit the shadow as they are.
 */
export async function carryWithdrawnFiles(
  { job, attempt }: TableWrite,
  shadow: Generation,
  forecast: Forecast,
): Promise<void> {
  const { state } = job;
  const { live, previous } = attempt.snapshot;
  const from = attempt.spec.kind === "rollback" && !live?.withdrawal ? previous : live;
  const withdrawal = from && withdrawalAfterRebuild(from, shadow.definition, forecast);
  if (!from || !withdrawal || !fits(from, shadow)) return;
  const ledger = state.ledger(withdrawnFrom(from.id));
  if (ledger.count() === 0) return;
  const names = ownColumns(shadow.columns).map(({ name }) => name);
  const entries = withTerms(state.contents(from.id).list("withdrawn"), (terms) => ({
    ...withOnlyColumns(terms, names),
    where: shadow.definition.where,
  }));
  for await (const page of ledger.pages()) state.ledger(withdrawnFrom(shadow.id)).put(page);
  state.contents(shadow.id).put(entries.map((entry) => job.archive.newEntry(entry)));
  state.generations.update(shadow.id, { withdrawal });
}

function fits(from: Generation, { definition, columns }: Generation): boolean {
  const own = ownColumns(columns);
  const held = own.flatMap(({ name }) => columnNamed(from.columns, name) ?? []);
  return (
    readingOf(from.definition) === readingOf(definition) &&
    !changesNames(from, definition.rename) &&
    undecidable(from, definition.where).length === 0 &&
    columnDefinitions(held) === columnDefinitions(own)
  );
}
