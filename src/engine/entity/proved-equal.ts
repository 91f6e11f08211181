import type { State } from "../../../state/state.js";
import type { Generation } from "../../domain/generation.js";
import type { EntityRecords } from "./job-parts.js";

/** When the whole share was last proved equal to the source: by a reconciling sync, a full backfill or `verify`. */
export interface ProvedEqual {
  /** When the source began to be read. */
  readonly at: string;
  readonly by: "sync" | "backfill" | "verify";
}

/** The last proof as it stood at `notedAt`. Only a later sync is a newer one. */
interface Noted {
  readonly place: string;
  readonly notedAt: number;
  readonly proof: ProvedEqual | null;
}

export function provedAt(instant: number, by: ProvedEqual["by"]): ProvedEqual {
  return { at: new Date(instant).toISOString(), by };
}

/** With null, no proof stands, as when a rollback brings back data that the last one wasn't of. */
export function noteProvedEqual({ state, id, place, now }: EntityRecords, proof: ProvedEqual | null): void {
  state.entities.setNote(id, "provedEqual", JSON.stringify({ place, notedAt: now(), proof } satisfies Noted));
}

export function provedEqualOf({ entities, generations }: State, live: Generation): ProvedEqual | null {
  const noted = JSON.parse(entities.note(live.entity, "provedEqual") ?? "null") as Noted | null;
  const { notedAt = 0, proof = null } = noted?.place === live.place ? noted : {};
  const at = live.position.reconciled?.at ?? 0;
  // A sync compares the source with what was delivered, and so doesn't see drift.
  const isBySync = at > notedAt && !generations.evidence(live.id).some(({ code }) => code === "drift");
  return isBySync ? provedAt(at, "sync") : proof;
}
