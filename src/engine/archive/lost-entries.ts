import type { State } from "../../../state/state.js";
import type { Entry } from "../../domain/contents.js";
import type { Generation } from "../../domain/generation.js";
import { counted } from "../../domain/phrases.js";
import type { ArchiveAccess } from "./archive.js";

/** An entity at one place, with its archive. */
interface Holder extends ArchiveAccess {
  readonly state: State;
  readonly id: number;
  readonly place: string;
}

/** The entries, of any status, whose segments are missing, for each of the entity's generations that has some. */
export async function lostEntries({ state, id, place, archive }: Holder): Promise<Map<Generation, Entry[]>> {
  const generations = state.generations
    .of(id)
    .filter((one) => one.place === place && one.archived && one.status !== "discarded");
  const missing = generations.length > 0 ? await archive.files.missing() : undefined;
  if (!missing?.size) return new Map();
  const found = generations.map((one) => [one, state.contents(one.id).inSegments(missing)] as const);
  return new Map(found.filter(([, entries]) => entries.length > 0));
}

/** For a command that doesn't recover: a warning, if the entity needs segments that are missing. */
export async function damageWarnings(holder: Holder): Promise<string[]> {
  const chunks = holder.archive.chunksOf([...(await lostEntries(holder)).values()].flat());
  const files = new Set([...chunks.values()].map(({ segment }) => segment)).size;
  if (files === 0) return [];
  const problem = `The archive lacks ${counted(files, "file")} that this entity needs.`;
  return [`${problem} Put them back, or the next run recovers what the source and the share still have.`];
}
