import { namesOf, type Selected } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import { parseTableName } from "../../domain/table-name.js";
import type { Context } from "./context.js";

/** Warns if a rename also changes an entity's target or source table, both of which default to its name. */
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
