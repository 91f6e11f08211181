import { FreshetError } from "../domain/errors.js";
import { quoted } from "../domain/phrases.js";
import type { Names } from "../domain/run.js";
import { suggestion } from "../ports/settings.js";
import { type Config, type Entity, namesOf, type Selected, select } from "./config.js";

/** An entity that takes settings from a dataset, and the share that gets it. */
export interface DatasetEntity extends Names {
  readonly share: string;
  /** The dataset that the entity names, which may use the listed one in turn. */
  readonly use: string | null;
}

export interface DatasetListing {
  readonly name: string;
  /** The dataset that this one takes settings from. */
  readonly use: string | null;
  readonly entities: readonly DatasetEntity[];
}

/** Every dataset, with the entities that use it directly or through others. Both are in the config's order. */
export function listDatasets(config: Config): DatasetListing[] {
  const users = new Map([...config.datasets.keys()].map((name): [string, DatasetEntity[]] => [name, []]));
  for (const one of select(config, {})) {
    for (const name of datasetsOf(config, one.entity)) users.get(name)?.push(datasetEntityOf(one));
  }
  return [...config.datasets].map(([name, { use }]) => ({ name, use: use ?? null, entities: users.get(name) ?? [] }));
}

/** The entities that use a dataset, directly or through others. */
export function selectDataset(config: Config, name: string): Selected[] {
  if (!config.datasets.has(name)) {
    const known = [...config.datasets.keys()];
    const nextStep = known.length > 0 ? suggestion(name, known) : "The config has none.";
    throw new FreshetError("usage", `There is no dataset ${quoted(name)}.`, nextStep);
  }
  return select(config, {}).filter(({ entity }) => datasetsOf(config, entity).includes(name));
}

export function datasetEntityOf(one: Selected): DatasetEntity {
  return { ...namesOf(one), share: one.transfer.shareName, use: one.entity.use ?? null };
}

/** A config that has been checked has no cycle of datasets. */
function datasetsOf({ datasets }: Config, entity: Entity): string[] {
  const chain: string[] = [];
  for (let name = entity.use; name !== undefined; name = datasets.get(name)?.use) chain.push(name);
  return chain;
}
