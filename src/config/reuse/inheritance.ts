import { counted } from "../../domain/phrases.js";
import { suggestion } from "../../ports/settings.js";
import { type Checker, membersOf } from "../checker.js";
import type { Inheritor } from "../config.js";
import { checkSettings } from "../entity-settings.js";
import { CONFIG_LIMITS } from "../limits.js";
import { datasetSchema, defaultsSchema, entitySchema } from "../schema.js";
import type { Path } from "../yaml-file.js";
import {
  dottedNames,
  type Layer,
  laidOver,
  layerOf,
  plainValue,
  sizeOf,
  withMember,
  without,
  withUnset,
} from "./layers.js";

const NOTHING: Layer = { at: [], members: new Map() };

/** A transfer as if it had been written out in full. */
export interface Inherited {
  readonly layer: Layer;
  /** The entities whose dataset can't be had. */
  readonly broken: ReadonlySet<string>;
}

/** Gives each transfer what it takes from `defaults` and from datasets, which are checked whether used or not. */
export class Inheritance {
  readonly #checker: Checker;
  readonly #written: ReadonlyMap<string, unknown>;
  readonly #datasets = new Map<string, Layer | undefined>();
  /** How many datasets each one takes settings from, itself included. */
  readonly #depths = new Map<string, number>();
  readonly #defaults: Layer | undefined;
  #values = 0;
  #entities = 0;

  constructor(datasets: ReadonlyMap<string, unknown>, defaults: unknown, checker: Checker) {
    [this.#written, this.#checker] = [datasets, checker];
    for (const name of datasets.keys()) this.#dataset(name, []);
    if (defaults === undefined) return;

    const layer = layerOf(defaults, ["defaults"]);
    checker.parse(defaultsSchema, defaults, layer.at);
    this.#defaults = this.#forOthers(this.#over(NOTHING, layer));
    for (const entity of entitiesOf(layer).values()) this.#shared(entity, []);
  }

  /** Those that can be had. */
  get datasets(): Map<string, Inheritor> {
    const resolved = [...this.#written].flatMap(([name, written]) => {
      const layer = this.#datasets.get(name);
      const use = entitySchema.shape.use.safeParse(membersOf(written).get("use")).data;
      return layer ? [[name, { use, settings: plainValue(layer) }] as const] : [];
    });
    return new Map(resolved);
  }

  transfer(name: string, written: unknown): Inherited {
    const own = layerOf(this.#defaults ? (written ?? {}) : written, ["transfers", name]);
    const inherited = this.#unset(this.#defaults ?? NOTHING, own);
    const transfer = laidOver(inherited, own);
    const listed = transfer.members?.get("entities");
    // What is unset counts too, since leaving it out takes as long as keeping it.
    const unset = sizeOf(this.#defaults ?? NOTHING) - sizeOf(inherited);
    this.#count(own.at, unset + sizeOf(without(transfer, "entities")), listed?.members?.size);
    const broken = new Set<string>();
    if (!listed?.members) return { layer: transfer, broken };

    const [usual, special] = [entitiesOf(inherited), entitiesOf(own)];
    const members = new Map<string, Layer>();
    for (const [entity, asListed] of listed.members) {
      const layer = this.#entity(usual.get(entity), transfer.members?.get("where"), special.get(entity));
      if (!layer) broken.add(entity);
      this.#count(own.at, sizeOf(layer ?? asListed));
      members.set(entity, layer ?? special.get(entity) ?? { ...NOTHING, at: asListed.at });
    }
    return { layer: withMember(transfer, "entities", { at: listed.at, members }), broken };
  }

  /** From the bottom: the dataset, the entity in `defaults`, the transfer's `where`, and the transfer's own entity. */
  #entity(usual: Layer | undefined, where: Layer | undefined, own: Layer | undefined): Layer | undefined {
    const usualUse = own && unsetBy(own).includes("use") ? undefined : usual?.members?.get("use");
    let layer = this.#used(own?.members?.get("use") ?? usualUse, []);
    if (!layer) return undefined;
    if (usual) {
      // Under another dataset than its own, there may be nothing to unset.
      layer = laidOver(withUnset(layer, unsetBy(usual)).rest, without(usual, "unset", "renamedFrom"));
    }
    if (where) layer = withMember(layer, "where", laidOver(layer.members?.get("where"), where, "where"));
    return own ? this.#over(layer, own) : layer;
  }

  #dataset(name: string, users: readonly string[]): Layer | undefined {
    if (!this.#datasets.has(name)) {
      const layer = layerOf(this.#written.get(name) ?? {}, ["datasets", name]);
      const requireShallow = (depth: number): void => {
        const message = `Over ${CONFIG_LIMITS.depth} datasets use one another here. Have some use the first one directly.`;
        if (depth > CONFIG_LIMITS.depth) this.#checker.refuse(layer.at, message);
      };
      requireShallow(users.length + 1);
      this.#datasets.set(name, this.#shared(layer, [...users, name]));
      const depth = 1 + (this.#depths.get(String(layer.members?.get("use")?.scalar)) ?? 0);
      requireShallow(depth);
      this.#depths.set(name, depth);
    }
    return this.#datasets.get(name);
  }

  /** Checks entity settings that are written for others to take, and gives them over their own dataset's. */
  #shared(layer: Layer, users: readonly string[]): Layer | undefined {
    const settings = this.#checker.parse(datasetSchema, plainValue(layer), layer.at);
    if (settings) checkSettings(settings, layer.at, this.#checker);
    const lower = this.#used(layer.members?.get("use"), users);
    const whole = this.#forOthers(lower ? this.#over(lower, layer) : layer);
    this.#count(layer.at, sizeOf(whole));
    return lower && layer.members && without(whole, "use");
  }

  /** A small file can multiply its settings, so the total is limited as it grows. */
  #count(at: Path, values: number, entities = 0): void {
    this.#values += values;
    this.#entities += entities;
    const excess =
      (this.#entities > CONFIG_LIMITS.entities && counted(CONFIG_LIMITS.entities, "entity", "entities")) ||
      (this.#values > CONFIG_LIMITS.values && `${counted(CONFIG_LIMITS.values, "key")} and values`);
    if (excess)
      this.#checker.refuse(at, `With this and all that is inherited, the config has over ${excess}. Split it.`);
  }

  #forOthers(layer: Layer): Layer {
    if (layer.members?.has("renamedFrom")) {
      const message = "A former name belongs to one transfer or entity, and can't be inherited. Write it there.";
      this.#checker.error([...layer.at, "renamedFrom"], message);
    }
    return without(layer, "unset", "renamedFrom");
  }

  /** `users` are the datasets that are waiting for this one. */
  #used(use: Layer | undefined, users: readonly string[]): Layer | undefined {
    if (!use) return NOTHING;
    const name = this.#checker.parse(entitySchema.shape.use, plainValue(use), use.at);
    if (name === undefined) return undefined;
    if (!this.#written.has(name)) {
      this.#checker.error(use.at, `No dataset has this name. ${suggestion(name, [...this.#written.keys()])}`);
    } else if (users.includes(name)) {
      this.#checker.error(use.at, "This makes a dataset use itself. Remove it.");
    } else return this.#dataset(name, users);
    return undefined;
  }

  #over(lower: Layer, upper: Layer): Layer {
    return laidOver(this.#unset(lower, upper), upper);
  }

  /** A misspelt name is refused, since it would leave in place what was meant to go. */
  #unset(lower: Layer, upper: Layer): Layer {
    const names = unsetBy(upper);
    const { rest, found } = withUnset(lower, names);
    let known: string[] | undefined;
    for (const [index, dotted] of names.entries()) {
      if (found.has(dotted)) continue;
      known ??= dottedNames(lower);
      const advice = known.length > 0 ? suggestion(dotted, known) : "Remove it.";
      this.#checker.error([...upper.at, "unset", index], `Nothing of this name is inherited. ${advice}`);
    }
    return rest;
  }
}

function unsetBy({ members }: Layer): string[] {
  if (!members?.has("unset")) return [];
  return entitySchema.shape.unset.safeParse(members?.get("unset")?.scalar).data ?? [];
}

/** An entity may be only a name. */
function entitiesOf(transfer: Layer): Map<string, Layer> {
  const listed = [...(transfer.members?.get("entities")?.members ?? [])];
  return new Map(listed.map(([name, layer]) => [name, layer.scalar === null ? layerOf({}, layer.at) : layer]));
}
