import type { Rename } from "../../../state/renames.js";
import { type Config, namesOf, type Selected } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import { labelOf, type Names } from "../../domain/run.js";
import { parseTableName } from "../../domain/table-name.js";
import type { Context } from "./context.js";

/** Hands the state of former names to those that have `renamedFrom`. One that only reads sees it so, and stores nothing. */
export function followRenames(context: Context, access: "reads" | "writes"): void {
  const { state } = context;
  const due = (): Rename[] => renamesIn(context.config).filter((rename) => !state.renames.isMade(rename));
  if (due().length === 0) return;
  const makeAll = (): void => {
    for (const rename of due()) if (!state.renames.isMade(rename)) make(context, rename, access);
  };
  if (access === "writes") state.transaction(makeAll);
  else {
    state.renames.rehearse();
    makeAll();
  }
}

/** An entity's default target and default table are its name, so renaming it can move either. */
export function renameWarnings({ state }: Pick<Context, "state">, selected: Selected): string[] {
  const { name, renamedFrom, route } = selected.entity;
  if (renamedFrom === undefined || route instanceof FreshetError) return [];
  const { source, share, definition } = route;
  const lives = state.generations.of(state.entities.find(namesOf(selected))).filter(({ status }) => status === "live");
  const here = lives.find(({ place }) => place === definition.shareLocation);
  const baseline = (here ?? lives[0])?.definition;
  const placeOf = (target: string): string => share.locate(share.holds === "files" ? `${target}/` : target).place;
  const advice = (setting: string): string => `set \`${setting}: ${quoted(renamedFrom)}\` on the entity.`;

  const warnings: string[] = [];
  if (
    !here &&
    definition.shareLocation === placeOf(name) &&
    lives.some(({ place }) => place === placeOf(renamedFrom))
  ) {
    warnings.push(
      `The target is the entity's name, so the rename moves it: ${definition.shareLocation} is built afresh from the ` +
        `source, and ${placeOf(renamedFrom)} is no longer updated. To go on delivering there, ${advice("target")}`,
    );
  }
  const tableOf = (location: string): string | undefined => parseTableName(location) && source.locate(location).place;
  if (
    source.holds === "tables" &&
    route.location === name &&
    baseline &&
    baseline.sourceLocation === tableOf(renamedFrom)
  ) {
    warnings.push(
      `The location is the entity's name, so the rename reads ${definition.sourceLocation} in place of ` +
        `${baseline.sourceLocation}. To go on reading that, ${advice("location")}`,
    );
  }
  return warnings;
}

/** A transfer's comes before its entities'. A former name that the config still uses keeps its state. */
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

function make(context: Context, rename: Rename, access: "reads" | "writes"): void {
  const { state } = context;
  const { from, to } = rename;
  const all = state.entities.all();
  let isComplete = true;
  for (const one of all.filter(
    ({ transfer, entity }) => transfer === from.transfer && entity === (from.entity ?? entity),
  )) {
    const names = { transfer: to.transfer, entity: to.entity ?? one.entity };
    const holder = all.find(({ transfer, entity }) => transfer === names.transfer && entity === names.entity);
    // One that has delivered under the new name keeps its state, and the old one's is listed as left over.
    if (holder && (holder.places.length > 0 || one.places.length === 0)) continue;
    if (holder && state.leases.holder(holder.id)) {
      isComplete = false;
      continue;
    }
    state.renames.entity(one.id, one, names, holder?.id);
    if (access === "writes") record(context, one.id, one, names);
  }
  if (from.entity === undefined) state.renames.transfer(from.transfer, to.transfer);
  if (isComplete) state.renames.markMade(rename);
}

function record({ state, now, actor }: Context, id: number, from: Names, to: Names): void {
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
