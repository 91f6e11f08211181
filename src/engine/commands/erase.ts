import { isDeepStrictEqual } from "node:util";
import type { Scope } from "../../config/config.js";
import type { ErasedPlace, Erasure, ErasureRecord } from "../../domain/erasure.js";
import type { Names } from "../../domain/run.js";
import type { Context } from "../context/context.js";
import { erasuresOf } from "../context/erasure-scope.js";
import { placementsOf } from "../entity/placements.js";
import { withLinks } from "../erasure/find-links.js";
import { finishErasures, listPlaces } from "../erasure/finish.js";
import { mentionsOf } from "../erasure/mentions.js";
import { previewAt } from "../erasure/place.js";
import { keptFor, placeOf, recordOf, recordWith } from "../erasure/record.js";
import { type ErasedValues, erasureOf } from "../erasure/request.js";

export interface EraseRequest {
  /** Each column, with the values of which a row must have one. Without it, only unfinished erasures are resumed. */
  readonly where?: ErasedValues;
  readonly dryRun?: boolean;
}

/** Records an erasure, and then finishes it with any others that are unfinished. The requested one comes first. */
export async function erase(
  context: Context,
  scope: Scope,
  known: readonly Names[],
  { where, dryRun }: EraseRequest,
): Promise<ErasureRecord[]> {
  const { state } = context;
  if (!where) return dryRun ? listErasures(context, known, "unfinished") : finishErasures(context, { waits: true });
  const { erasure: asked, notes } = await withLinks(context, known, await erasureOf(context, scope, known, where));
  const found = [...(await mentionsOf(context, known, where)), ...notes];
  if (dryRun) return [await preview(context, known, asked, found)];
  const termsOf = ({ transfers, entities, conditions }: Erasure): unknown => [transfers, entities, conditions];
  const { id } = state.transaction(() => {
    const same = state.erasures
      .list("unfinished")
      .find(({ erasure }) => isDeepStrictEqual(termsOf(erasure), termsOf(asked)));
    if (!same) state.erasures.add({ erasure: asked, reached: [], found, wasFinished: false });
    listPlaces(context);
    return same?.erasure ?? asked;
  });
  context.log.info({ erasure: id }, "recorded an erasure");
  const others = (await finishErasures(context, { waits: true })).filter((one) => one.id !== id);
  return [recordOf(context, state.erasures.get(id)), ...others];
}

/** The erasures whose scopes have any of some entities, the latest first. */
export function listErasures(context: Context, known: readonly Names[], which: "all" | "unfinished"): ErasureRecord[] {
  const stored = context.state.erasures.list(which);
  const all = stored.map(({ erasure }) => erasure);
  const wanted = new Set(known.flatMap((names) => erasuresOf(context, names, all)));
  return stored.flatMap((one) => (wanted.has(one.erasure) ? recordOf(context, one) : [])).reverse();
}

async function preview(
  context: Context,
  known: readonly Names[],
  erasure: Erasure,
  found: readonly string[],
): Promise<ErasureRecord> {
  const [places, chunks]: [ErasedPlace[], number[][]] = [[], []];
  for (const names of known) {
    for (const placement of placementsOf(context.state, context.config, names)) {
      const progress = await previewAt(context, placement, erasure);
      places.push(placeOf(names, placement.place, progress));
      chunks.push([...(progress.replaced ?? [])]);
    }
  }
  const outcome = { keptFor: keptFor(context, erasure, chunks.flat()), waitsFor: null, found, isCleared: false };
  return recordWith(context, { erasure, outcome, finishedAt: null }, places);
}
