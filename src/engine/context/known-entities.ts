import { type Config, type Scope, type Selected, select } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import type { Names } from "../../domain/run.js";
import { suggestion } from "../../ports/settings.js";
import type { Context } from "./context.js";

/** Finds an entity in the config by its names. */
export function configured({ transfers }: Config, names: Names): Selected | undefined {
  const transfer = transfers.find(({ name }) => name === names.transfer);
  const entity = transfer?.entities.find(({ name }) => name === names.entity);
  return transfer && entity && { transfer, entity };
}

/** As `select`, but also finds entities that are in the state and no longer in the config. Those come last. */
export function selectKnown(
  { config, state }: Pick<Context, "config" | "state">,
  { transfers = [], entities = [] }: Scope,
): Names[] {
  const known = [
    ...select(config, {}).map(({ transfer, entity }) => ({ transfer: transfer.name, entity: entity.name })),
    ...state.entities
      .all()
      .flatMap(({ transfer, entity }) => (configured(config, { transfer, entity }) ? [] : { transfer, entity })),
  ];
  const inScope = (all: readonly Names[], noun: keyof Names, names: readonly string[]): Names[] => {
    const unknown = names.find((name) => !all.some((one) => one[noun] === name));
    if (unknown === undefined) return all.filter((one) => names.length === 0 || names.includes(one[noun]));
    const choices = [...new Set(all.map((one) => one[noun]))];
    throw new FreshetError("usage", `There is no ${noun} ${quoted(unknown)}.`, suggestion(unknown, choices));
  };
  return inScope(inScope(known, "transfer", transfers), "entity", entities);
}
