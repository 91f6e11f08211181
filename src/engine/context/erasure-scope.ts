import { covers, type Erasure } from "../../domain/erasure.js";
import type { Names } from "../../domain/run.js";
import type { Context } from "./context.js";
import { configured } from "./known-entities.js";

/** Those of some erasures whose scopes have an entity. A scope follows its transfers and entities when they are renamed. */
export function erasuresOf(
  { state, config }: Pick<Context, "state" | "config">,
  names: Names,
  among: readonly Erasure[] = state.erasures.all(),
): Erasure[] {
  if (among.length === 0) return [];
  const { transfer, entity } = configured(config, names) ?? {};
  const known = { transfer: [names.transfer, transfer?.renamedFrom], entity: [names.entity, entity?.renamedFrom] };
  const [id, applied] = [state.entities.find(names), state.erasures.appliedTo(names.transfer)];
  return among.filter((erasure) => {
    const earlier = applied.get(erasure.id);
    return earlier?.includes(id) || covers(earlier ? { ...erasure, transfers: [] } : erasure, known);
  });
}

/** How many erasures hold for an entity, as its share's mark counts them: one that was asked for again counts once. */
export function countErasures(context: Pick<Context, "state" | "config">, names: Names): number {
  const termsOf = ({ conditions }: Erasure): string =>
    JSON.stringify(conditions.map(({ column, asText }) => [column, asText]));
  return new Set(erasuresOf(context, names).map(termsOf)).size;
}
