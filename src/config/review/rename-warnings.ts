import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import type { Names } from "../../domain/run.js";
import { namesOf, type Selected } from "../config.js";
import type { EntityPairs } from "./entity-pairs.js";

const ANY_TARGET = "target";

/** Renames that would lose their state, or move a place that defaults to the name. */
export function renameWarnings({ kept, added, removed }: EntityPairs): (Names & { readonly message: string })[] {
  const byTrait = new Map(removed.toReversed().flatMap((one) => traitsOf(one).map((trait) => [trait, one])));
  const unannounced = added.flatMap((one) => {
    const [former] = traitsOf(one).flatMap((trait) => byTrait.get(trait) ?? []);
    if (!former) return [];
    const fixes = (["transfer", "entity"] as const).flatMap((part) => {
      const { name } = former[part];
      return [one[part].name, one[part].renamedFrom].includes(name) ? [] : `the ${part} renamedFrom: ${quoted(name)}`;
    });
    return { ...namesOf(one), message: `This looks like a rename. To keep its state, give ${fixes.join(", and ")}.` };
  });
  const moved = kept.flatMap(({ before, after }) => {
    const [was, is] = [before.entity.route, after.entity.route];
    if (was instanceof FreshetError || is instanceof FreshetError || before.entity.name === after.entity.name)
      return [];
    return (["target", "location"] as const)
      .filter((setting) => was[setting] !== is[setting] && is[setting].replace(/\/$/, "") === after.entity.name)
      .map((setting) => ({
        ...namesOf(after),
        message: `Its ${setting} follows its new name. To keep the old one, add ${setting}: ${quoted(was[setting])}.`,
      }));
  });
  return [...unannounced, ...moved];
}

/** A renamed entity has one of these as before: it writes to the same place, or gives the same share the same data. */
function traitsOf({ entity: { route } }: Selected): string[] {
  if (route instanceof FreshetError) return [];
  const { definition, share } = route;
  return [definition.shareLocation, JSON.stringify([definition.sourceLocation, share.locate(ANY_TARGET).place])];
}
