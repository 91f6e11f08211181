import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import type { Names } from "../../domain/run.js";
import { namesOf, type Selected } from "../config.js";
import type { Pairing } from "./pairing.js";

/** Renames that would lose their state, or move a place that defaults to the name. */
export function renameWarnings({ kept, added, removed }: Pairing): (Names & { readonly message: string })[] {
  const unannounced = added.flatMap((one) => {
    const former = removed.find((other) => isLikelyRename(other, one));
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

/** It writes to the same place, or gives the same share the same data under another name. */
function isLikelyRename({ entity: { route: was } }: Selected, { entity: { route: is } }: Selected): boolean {
  if (was instanceof FreshetError || is instanceof FreshetError) return false;
  if (was.definition.shareLocation === is.definition.shareLocation) return true;
  return (
    was.definition.sourceLocation === is.definition.sourceLocation &&
    was.share.locate(is.target).place === is.definition.shareLocation
  );
}
