import { isDeepStrictEqual } from "node:util";
import { type Reason, reasonsFor } from "../../domain/reasons.js";
import { membersOf } from "../checker.js";
import type { Config, Selected } from "../config.js";
import { selectDataset } from "../datasets.js";
import { type AccessChange, accessChanges } from "./access.js";
import { entityAccessOf } from "./entity-access.js";
import { pairEntities } from "./entity-pairs.js";
import { Placeholders } from "./placeholders.js";

type SettingPath = readonly string[];

/** What an edit to a dataset does to one entity, from the two configs alone. */
export interface EntityEdit {
  readonly before: Selected;
  readonly after: Selected;
  /** The entity's settings that change, as in `where.status`. */
  readonly changed: readonly string[];
  /** The dataset's changed settings that don't reach the entity, since something overrides or unsets them. */
  readonly overridden: readonly string[];
  /** Undefined while a variable that its source or share needs is unset. */
  readonly comparison?: { readonly reasons: readonly Reason[]; readonly access: readonly AccessChange[] };
}

/** For each entity that uses the dataset, and each that changes through one of its anchors. */
export function compareDataset(before: Config, after: Config, dataset: string): EntityEdit[] {
  const users = new Set(selectDataset(after, dataset).map(({ entity }) => entity));
  const edited = changedPaths(before.datasets.get(dataset)?.settings, after.datasets.get(dataset)?.settings);
  const placeholders = new Placeholders();
  return pairEntities(before, after).kept.flatMap((pair): EntityEdit[] => {
    const [old, latest] = [pair.before.entity.settings, pair.after.entity.settings];
    const changed = changedPaths(old, latest).map(dotted);
    const isUser = users.has(pair.after.entity);
    if (!isUser && changed.length === 0) return [];
    const overridden = edited.filter((path) => isUser && isDeepStrictEqual(valueAt(old, path), valueAt(latest, path)));
    const edit = { ...pair, changed, overridden: overridden.map(dotted) };
    if (changed.length === 0) return [{ ...edit, comparison: { reasons: [], access: [] } }];
    const [was, is] = [entityAccessOf(pair.before, placeholders), entityAccessOf(pair.after, placeholders)];
    if (!was || !is) return [edit];
    const reasons = reasonsFor(was.definition, is.definition, [], { exportSetting: is.exportSetting });
    return [{ ...edit, comparison: { reasons, access: accessChanges(was, is) } }];
  });
}

/** Mappings merge by key, so they are compared by key. */
function changedPaths(before: unknown, after: unknown, at: SettingPath = []): SettingPath[] {
  if (isDeepStrictEqual(before, after)) return [];
  const [was, is] = [membersOf(before), membersOf(after)];
  const keys = [...new Set([...was.keys(), ...is.keys()])];
  return keys.length === 0 ? [at] : keys.flatMap((key) => changedPaths(was.get(key), is.get(key), [...at, key]));
}

function valueAt(settings: unknown, path: SettingPath): unknown {
  return path.reduce((value, key) => membersOf(value).get(key), settings);
}

function dotted(path: SettingPath): string {
  return path.join(".");
}
