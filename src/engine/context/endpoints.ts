import type { Config, Route } from "../../config/config.js";
import { type Definition, fingerprintOf } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import type { RenamedRoot } from "../../ports/connector.js";
import type { Context } from "./context.js";
import { configured } from "./known-entities.js";

/**
 * Adds custom endpoints to the locations in a state from version 0.1.0, which stored a bucket as if it were on AWS when
 * its endpoint came from the environment. The first command that sees such an endpoint assumes that it was in use then,
 * so only a later change of endpoint counts as a move.
 */
export function recordEndpoints({ state, config }: Pick<Context, "state" | "config">): void {
  for (const id of state.entities.withNote("endpointUnrecorded")) {
    const names = state.entities.namesOf(id);
    const route = names && configured(config, names)?.entity.route;
    if (route instanceof FreshetError) continue;
    const stored = state.generations.of(id).map(({ definition }) => definition);
    const isStored = ({ from }: RenamedRoot): boolean =>
      stored.some((one) => one.sourceLocation.startsWith(from) || one.shareLocation.includes(from));
    const roots = renamedRoots(config, route).filter(isStored);
    if (roots.length === 0) continue;

    // Consent and unfinished backfills are tied to fingerprints, which cover the places.
    const back = roots.map(({ from, to }) => ({ from: to, to: from }));
    const current = route ? stored.map(({ view }) => renamed({ ...route.definition, view }, back)) : [];
    const fingerprints = [...stored, ...current].map((one) => ({
      from: fingerprintOf(one),
      to: fingerprintOf(renamed(one, roots)),
    }));
    state.transaction(() => {
      if (!state.entities.setNote(id, "endpointUnrecorded", undefined)) return;
      for (const { from, to } of [...roots, ...fingerprints]) state.entities.replaceText(id, from, to);
    });
  }
}

/** Covers every share, since an entity may have left data in any of them and may no longer be in the config. */
function renamedRoots({ shares }: Config, route: Route | undefined): RenamedRoot[] {
  const specs = [route?.source, route?.share, ...shares.values()];
  return specs.flatMap((spec) => (spec instanceof FreshetError ? [] : (spec?.renamedRoot ?? [])));
}

function renamed(definition: Definition, roots: readonly RenamedRoot[]): Definition {
  const rename = (place: string): string => roots.reduce((text, { from, to }) => text.replace(from, () => to), place);
  const { sourceLocation, shareLocation } = definition;
  return { ...definition, sourceLocation: rename(sourceLocation), shareLocation: rename(shareLocation) };
}
