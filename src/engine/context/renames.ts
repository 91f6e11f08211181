import type { Rename } from "../../../state/renames.js";
import type { Config } from "../../config/config.js";
import { labelOf, type Names } from "../../domain/run.js";
import type { Context, StateMode } from "./context.js";

/**
 * Moves the state of each former name to the transfer or entity that has it as `renamedFrom`. In `reads` mode the
 * renames are visible only to this connection, and aren't stored.
 */
export function followRenames(context: Context, mode: StateMode): void {
  const { state } = context;
  const due = (): Rename[] => renamesIn(context.config).filter((rename) => !state.renames.isMade(rename));
  if (due().length === 0) return;
  const applyAll = (): void => {
    for (const rename of due()) if (!state.renames.isMade(rename)) applyRename(context, rename, mode);
  };
  if (mode === "writes") state.transaction(applyAll);
  else {
    state.renames.rehearse();
    applyAll();
  }
}

/** The config's renames, each transfer's before its entities'. A former name that is still in use keeps its state. */
function renamesIn({ transfers }: Config): Rename[] {
  const isFree = (former: string | undefined, all: readonly { name: string }[]): former is string =>
    former !== undefined && !all.some(({ name }) => name === former);
  return transfers.flatMap(({ name: transfer, renamedFrom, entities }): Rename[] => [
    ...(isFree(renamedFrom, transfers) ? [{ from: { transfer: renamedFrom }, to: { transfer } }] : []),
    ...entities.flatMap(({ name, renamedFrom: former }) =>
      isFree(former, entities) ? [{ from: { transfer, entity: former }, to: { transfer, entity: name } }] : [],
    ),
  ]);
}

function applyRename(context: Context, rename: Rename, mode: StateMode): void {
  const { state } = context;
  const { from, to } = rename;
  const all = state.entities.all();
  let isComplete = true;
  for (const one of all.filter(
    ({ transfer, entity }) => transfer === from.transfer && entity === (from.entity ?? entity),
  )) {
    const names = { transfer: to.transfer, entity: to.entity ?? one.entity };
    const holder = all.find(({ transfer, entity }) => transfer === names.transfer && entity === names.entity);
    // An entity that has delivered under the new name keeps its state, and the old name's is listed as a leftover.
    if (holder && (holder.places.length > 0 || one.places.length === 0)) continue;
    if (holder && state.leases.holder(holder.id)) {
      isComplete = false;
      continue;
    }
    state.renames.entity(one.id, one, names, holder?.id);
    if (mode === "writes") recordRename(context, one.id, one, names);
  }
  if (from.entity === undefined) state.renames.transfer(from.transfer, to.transfer);
  if (isComplete) state.renames.markMade(rename);
}

function recordRename({ state, now, actor }: Context, id: number, from: Names, to: Names): void {
  const [before, after] = [labelOf(from), labelOf(to)];
  const details = { from: { transfer: from.transfer, entity: from.entity } };
  state.history.addEvent(id, now(), {
    event: "entity.renamed",
    message: `It was renamed from ${before}.`,
    details,
    actor,
  });
  for (const generation of state.entities.all().flatMap((one) => state.generations.of(one.id))) {
    const evidence = state.generations.evidence(generation.id);
    const renamed = evidence.map((item) =>
      item.code === "upstream" && item.origin === before ? { ...item, origin: after } : item,
    );
    if (renamed.some((item, at) => item !== evidence[at])) state.generations.setEvidence(generation.id, renamed);
  }
}
