import { withdrawnFrom } from "../../../state/generations.js";
import { asNamedIn } from "../../domain/changed-names.js";
import { type Entry, lacksLosers, withOnlyColumns, withOnlyRows, withTerms } from "../../domain/contents.js";
import type { Definition } from "../../domain/definition.js";
import { columnSelection, type Where } from "../../domain/entitlement.js";
import type { Generation } from "../../domain/generation.js";
import { afterPrune } from "../../domain/pruning.js";
import { keyUnder } from "../../domain/relocation.js";
import { decidable, retained } from "../../domain/retention.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import { shown } from "../../workbench/rows/winners.js";
import { winnersAmong } from "../archive/entry-rows.js";
import type { EntityRecords, Workspace } from "../entity/job-parts.js";
import type { PruneSpec } from "../pipeline/target.js";

type Narrowing = Pick<PruneSpec, "select" | "exclude" | "spared">;

/** Takes what a prune has removed out of a table's generations that are kept for a rollback, so that the archive can let it go. */
export async function pruneRollbacks(
  job: EntityRecords & Workspace,
  current: Definition,
  spec: Narrowing,
): Promise<void> {
  const { state } = job;
  const previous = job.generation("previous");
  if (previous?.archived) {
    const named = asNamedIn(previous, current);
    await prunePrevious(job, previous, named, { ...spec, ...columnSelection(named) });
  }
  state.transaction(() => {
    for (const displaced of state.generations.displaced(job.id, job.place).filter(({ archived }) => archived)) {
      const entries = state.contents(displaced.id).all();
      // A revision can't be taken back for only some of its files.
      if (entries.some(isExcludedFrom(displaced, current)))
        return state.generations.discard(job.id, job.place, "displaced");
      const columns = remainingColumns(job, displaced, current, spec);
      state.contents(displaced.id).put(narrowed(entries, decidable(displaced, current.where), columns));
    }
  });
}

async function prunePrevious(
  job: EntityRecords & Workspace,
  previous: Generation,
  current: Definition,
  spec: Narrowing,
): Promise<void> {
  const { state } = job;
  const { id } = previous;
  const held = state
    .contents(id)
    .all()
    .filter(({ status }) => status !== "withdrawn");
  const isExcluded = isExcludedFrom(previous, current);
  const [where, columns] = [decidable(previous, current.where), remainingColumns(job, previous, current, spec)];
  const entries = narrowed(
    held.filter((entry) => !isExcluded(entry)),
    where,
    columns,
  );
  const before = { baseline: previous.definition, evidence: state.generations.evidence(id) };
  const leavesKeys = entries.length < held.length && lacksLosers(held);
  const { baseline: definition, evidence } = afterPrune(
    before,
    current,
    { ...columnSelection(spec), where },
    leavesKeys,
  );
  const live = entries.filter(({ status }) => status === "live");
  const rows = await (await job.bench()).count(
    shown(await winnersAmong(job, live, { definition, columns }), definition).from,
  );
  const keyNow = keyUnder(previous.definition, current);
  const excludedKeys: string[] = [];
  for await (const page of state.ledger(id).pages())
    for (const { key } of page) if (keyNow(key) === undefined) excludedKeys.push(key);
  const withheld = previous.withheld.filter((name) => columnNamed(columns, name));
  state.transaction(() => {
    state.contents(id).replaceAll(entries);
    state.ledger(id).delete(excludedKeys);
    state.ledger(withdrawnFrom(id)).clear();
    state.generations.update(id, { definition, columns, withheld, rows, withdrawal: null });
    state.generations.setEvidence(id, evidence);
  });
}

function isExcludedFrom({ definition }: Generation, current: Definition): (entry: Entry) => boolean {
  const keyNow = keyUnder(definition, current);
  return ({ file }) => file !== null && keyNow(file) === undefined;
}

function remainingColumns(
  { route }: EntityRecords,
  { definition, columns }: Generation,
  { where }: Definition,
  { select, exclude, spared }: Narrowing,
): Column[] {
  const needed = [route.reading.partition?.column, ...Object.keys(where), ...spared];
  const kept = retained({ ...definition, select, exclude }, columns, ...needed);
  return columns.filter((column) => kept.includes(column));
}

function narrowed(entries: readonly Entry[], where: Where, columns: readonly Column[]): Entry[] {
  const names = columns.map(({ name }) => name);
  return withTerms(entries, (terms) => withOnlyColumns(withOnlyRows(terms, where), names));
}
