// What has been seen of an entity's source and share is kept in the state, so that its standing needs neither. Each
// observation is stored with its basis, and is forgotten once that has changed.
import { createHash } from "node:crypto";
import type { Generation } from "../../domain/generation.js";
import type { Advice } from "../../domain/next-step.js";
import type { Blocker } from "../../domain/plan.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import { type View, viewChanges } from "../../domain/view.js";
import type { SnapshotRecords } from "./snapshot.js";

/** A member that is undefined means that nothing was amiss. */
export interface Observations {
  /** The source's view, where it isn't the one that the share was built from. */
  readonly view?: View | null;
  /** What the share holds, where that isn't what the state expects. */
  readonly share?: { readonly mark?: string } | "empty";
  /** What couldn't be checked, and why. */
  readonly unreachable?: readonly Advice[];
  /** Whether excluded data is readable. It is false only to overrule the `exposed` note. */
  readonly exposed?: boolean;
  /** What blocks the plan of a flagged or recommended backfill. */
  readonly blockers?: readonly Blocker[];
}

type Kind = keyof Observations;
type Stored = { [Name in Kind]?: { readonly basis: string; readonly value: Observations[Name] } };

/** What each kind of observation depends on. */
export type Bases = Readonly<Record<Kind, string>>;

/** Take them before asking the source or the share, so that what a run overtakes meanwhile is forgotten. */
export function basesOf(records: SnapshotRecords): Bases {
  const { state, id, route, place } = records;
  const live = liveOf(records);
  const { sourceLocation } = route.definition;
  const note = (name: "exposed" | "eraseDue" | "leaseCount"): unknown => state.entities.note(id, name);
  const hash = (...parts: unknown[]): string =>
    createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 16);
  return {
    view: hash(sourceLocation, builtView(records)),
    share: hash(place, live?.id, live?.mark),
    unreachable: hash(sourceLocation, place, state.history.lastSuccess(id)?.id),
    exposed: hash(route.definition, live?.id, live?.definition, note("exposed"), note("eraseDue")),
    blockers: hash(route.definition, state.flags.get(id)?.id, note("leaseCount")),
  };
}

/** The observations that still hold. */
export function recordedObservations(records: SnapshotRecords): Observations {
  const stored = Object.entries(storedOf(records));
  if (stored.length === 0) return {};
  const bases = basesOf(records);
  return Object.fromEntries(
    stored.flatMap(([kind, { basis, value }]) => (basis === bases[kind as Kind] ? [[kind, value]] : [])),
  );
}

/** Replaces the kinds of observation that `seen` has as members, even undefined ones. */
export function recordObservations(
  records: Pick<SnapshotRecords, "state" | "id">,
  seen: Observations,
  bases?: Bases,
): void {
  const { state, id } = records;
  const noteOf = (): string | undefined => {
    const fresh = Object.entries(seen).map(([kind, value]) => [
      kind,
      value === undefined ? undefined : { basis: bases?.[kind as Kind], value },
    ]);
    const text = JSON.stringify({ ...storedOf(records), ...Object.fromEntries(fresh) });
    return text === "{}" ? undefined : text;
  };
  if (noteOf() !== state.entities.note(id, "observed"))
    state.transaction(() => state.entities.setNote(id, "observed", noteOf()));
}

/** The view that a snapshot was taken under. */
export function viewIn(records: SnapshotRecords, { definition }: EntitySnapshot): Observations {
  const differs = viewChanges(builtView(records), definition.view).length > 0;
  return { view: differs ? definition.view : undefined };
}

/** What a snapshot found in the share. The share must have been asked. */
export function shareIn(records: SnapshotRecords, { live, untracked }: EntitySnapshot): Observations {
  if (untracked) return { share: { mark: untracked.mark } };
  const expected = liveOf(records);
  if (live) return { share: live.id === expected?.id ? undefined : { mark: live.mark ?? undefined } };
  return { share: expected?.publishedAt == null ? undefined : "empty" };
}

/** The view that the share was built from, unless the source is now elsewhere. */
export function builtView(records: SnapshotRecords): View | null {
  const { state, id, route } = records;
  const built = (liveOf(records) ?? state.generations.of(id).find(({ status }) => status === "live"))?.definition;
  return built?.sourceLocation === route.definition.sourceLocation ? built.view : null;
}

function liveOf({ state, id, place }: SnapshotRecords): Generation | undefined {
  return state.generations.of(id).find((one) => one.status === "live" && one.place === place);
}

function storedOf({ state, id }: Pick<SnapshotRecords, "state" | "id">): Stored {
  return JSON.parse(state.entities.note(id, "observed") ?? "{}") as Stored;
}
