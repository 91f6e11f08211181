import type { State } from "../../../state/state.js";
import type { Config } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import { quoted } from "../../domain/phrases.js";
import type { Names } from "../../domain/run.js";
import type { ShareSpec } from "../../ports/connector.js";
import type { Readers } from "../../ports/table-share.js";
import { configured } from "../context/known-entities.js";

/**
 * What the state stores about a place that an entity delivers to, so that the place can be found after the config has
 * changed. The keys are stored in the `placements` note.
 */
export interface PlacementRecord {
  readonly share?: string;
  readonly target?: string;
  /** The `accessKey` of the share's settings when the place's grants were last reconciled. */
  readonly aligned?: string;
  /** The share whose readers a run has granted access to. Several shares may have one store, and so one place. */
  readonly openTo?: string;
  /** When excluded data was last wiped from the place, or it passed to another share's readers. No earlier change is served. */
  readonly historyFrom?: number;
  /** Who could read the place when the share was last asked. */
  readonly readers?: Readers;
  /** While no run delivers there: the `appliedKey` of the settings that the place was last brought into line with. */
  readonly applied?: string;
  /** The code of what last kept the place from being brought into line, once an alert has said so. */
  readonly failing?: string;
}

/** A share in the config, and the target in it, that together lead to a place. */
export interface ShareTarget {
  readonly shareName: string;
  readonly share: ShareSpec;
  readonly target: string;
}

/** A place that an entity has delivered to, or that the config has it deliver to. */
export interface Placement {
  readonly names: Names;
  readonly place: string;
  /** Whether the config has the entity deliver here. Also false while an unset variable leaves that unknown. */
  readonly isCurrent: boolean;
  readonly generations: readonly Generation[];
  readonly live: Generation | undefined;
  readonly stored: PlacementRecord;
  readonly shareTarget: ShareTarget | FreshetError;
}

/** An entity's placements. The config's place comes first if it is known, whether or not it holds anything. */
export function placementsOf(state: State, config: Config, names: Names): Placement[] {
  const id = state.entities.find(names);
  const selected = configured(config, names);
  const route = selected?.entity.route instanceof FreshetError ? undefined : selected?.entity.route;
  const current = route?.definition.shareLocation;
  const [all, records] = [state.generations.of(id), placementRecords(state, id)];
  return [...new Set([current ?? [], all.map(({ place }) => place)].flat())].map((place) => {
    const generations = all.filter((one) => one.place === place);
    const stored = records[place] ?? {};
    const isCurrent = place === current;
    const shareTarget =
      isCurrent && selected && route
        ? { shareName: selected.transfer.shareName, share: route.share, target: route.target }
        : findShareTarget(config, names, place, stored);
    return { names, place, isCurrent, generations, live: generations.find(isLive), stored, shareTarget };
  });
}

export function placementRecord(state: State, names: Names, place: string): PlacementRecord {
  return placementRecords(state, state.entities.find(names))[place] ?? {};
}

/** Changes the stored record of a place. If `change` returns undefined, the record is deleted. */
export function updatePlacement(
  state: State,
  names: Names,
  place: string,
  change: (stored: PlacementRecord) => PlacementRecord | undefined,
): void {
  const id = state.entities.register(names);
  const changed = (): string => {
    const records = placementRecords(state, id);
    return JSON.stringify({ ...records, [place]: change(records[place] ?? {}) });
  };
  if (changed() === state.entities.note(id, "placements")) return;
  state.transaction(() => state.entities.setNote(id, "placements", changed()));
}

/** Makes every place's grants due for reconciling, since a restored state may be older than its shares. */
export function markGrantsUnchecked(state: State): void {
  for (const one of state.entities.all()) {
    for (const place of one.places) updatePlacement(state, one, place, (stored) => ({ ...stored, aligned: undefined }));
  }
}

/** Another entity that has delivered to the place more recently, and so owns what is there. */
export function laterOwnerOf(state: State, { names, place, live }: Placement): Names | undefined {
  const own = state.entities.find(names);
  const isLater = (one: Generation): boolean =>
    one.place === place && isLive(one) && one.createdAt >= (live?.createdAt ?? 0);
  return state.entities.at(place).find(({ id }) => id !== own && state.generations.of(id).some(isLater));
}

function isLive({ status }: Generation): boolean {
  return status === "live";
}

function placementRecords(state: State, id: number): Readonly<Record<string, PlacementRecord>> {
  return JSON.parse(state.entities.note(id, "placements") ?? "{}") as Record<string, PlacementRecord>;
}

/**
 * Finds a share in the config that has a target at the place. The share that it was delivered through is tried first.
 */
function findShareTarget(
  { shares, transfers }: Config,
  names: Names,
  place: string,
  stored: PlacementRecord,
): ShareTarget | FreshetError {
  const likely = [stored.share, transfers.find(({ name }) => name === names.transfer)?.shareName].flatMap(
    (one) => one ?? [],
  );
  for (const shareName of new Set([...likely, ...shares.keys()])) {
    const share = shares.get(shareName);
    // Another share at the same place may have other readers, so it can't stand in for one that is only unusable.
    if (share instanceof FreshetError && shareName === likely[0]) return share;
    if (!share || share instanceof FreshetError) continue;
    const guesses = share.holds === "files" ? folderGuesses(place) : tableGuesses(place, names.entity);
    const target = [stored.target ?? [], guesses].flat().find((one) => share.locate(one).place === place);
    if (target !== undefined) return { shareName, share, target };
  }
  const share = stored.share === undefined ? "its share" : `the share ${quoted(stored.share)}`;
  const step = shares.has(stored.share ?? "")
    ? `Declare a share with the settings that ${share} had then, under any name`
    : `Put ${share} back under \`shares\``;
  return new FreshetError(
    "config",
    `No share in the config leads to ${place}.`,
    `${step}; no transfer needs to use it.`,
  );
}

/** The targets that a folder's place may end in, for an older state that stored only the place. */
function folderGuesses(place: string): string[] {
  const steps = place.split("/").slice(0, -1);
  const start = steps.findLastIndex((step) => ["", ".", ".."].includes(step)) + 1;
  return ["", ...steps.map((_, at) => `${steps.slice(at).join("/")}/`).slice(start)];
}

function tableGuesses(place: string, entity: string): string[] {
  const bare = place.replace(/\/$/, "");
  const tails = [...bare.matchAll(/[./:]/g)].map(({ index }) => bare.slice(index + 1)).reverse();
  const unquoted = (tail: string): string => tail.replace(/^"(.*)"$/s, "$1").replaceAll('""', '"');
  return [entity, ...tails.flatMap((tail) => [tail.toLowerCase(), unquoted(tail), tail])].filter((one) =>
    /^[^./]/.test(one),
  );
}
