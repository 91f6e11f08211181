import { existsSync, readdirSync } from "node:fs";
import type { PlaceProgress, StoredErasure } from "../../../state/erasures.js";
import { adviceOf } from "../../domain/advice.js";
import type { ErasedPlace, Erasure, ErasureRecord } from "../../domain/erasure.js";
import { counted } from "../../domain/phrases.js";
import { labelOf, type Names } from "../../domain/run.js";
import { advised, plainMessages } from "../../domain/warnings.js";
import type { Context } from "../context/context.js";
import { erasuresOf } from "../context/erasure-scope.js";

type Records = Pick<Context, "state" | "config">;

const ALWAYS_UNREACHED = [
  "The source, which Freshet never writes to.",
  "Backups of the state, the archive or a share, and copies that customers have made.",
  "A database's own history: its write-ahead log, its query log, and Snowflake's Fail-safe.",
];

export function recordOf(context: Records, stored: StoredErasure): ErasureRecord {
  const places = context.state.erasures.places(stored.erasure.id);
  const found = [...new Set([...stored.outcome.found, ...places.flatMap(({ remains }) => remains ?? [])])];
  return recordWith(
    context,
    { ...stored, outcome: { ...stored.outcome, found } },
    places.map(({ transfer, entity, place, ...progress }) => placeOf({ transfer, entity }, place, progress)),
  );
}

export function recordWith(
  context: Records,
  { erasure, outcome, finishedAt }: StoredErasure,
  places: readonly ErasedPlace[],
): ErasureRecord {
  const { id, at, by, transfers, entities, conditions } = erasure;
  const { keptFor, waitsFor, found } = outcome;
  const unreached = [...ALWAYS_UNREACHED, ...found, ...replacedStates(context)];
  return {
    id,
    at,
    by,
    transfers,
    entities,
    columns: conditions.map(({ column }) => column),
    finishedAt,
    places,
    keptFor,
    unreached,
    waitsFor: waitsFor && adviceOf(waitsFor).message,
    ...advised(waitsFor ? [waitsFor] : []),
  };
}

export function placeOf(
  names: Names,
  place: string,
  { status, rows, archivedRows, notes, obstacle }: PlaceProgress,
): ErasedPlace {
  const all = [...notes, ...(obstacle === undefined ? [] : [obstacle])];
  return { ...names, place, status, rows, archivedRows, notes: plainMessages(all), ...advised(all) };
}

/** The entities outside an erasure's scope that use some chunks. */
export function keptFor(context: Records, erasure: Erasure, chunks: readonly number[]): string[] {
  const { state } = context;
  const wanted = new Set(chunks);
  return state.entities
    .all()
    .filter(
      ({ id, transfer, entity }) =>
        erasuresOf(context, { transfer, entity }, [erasure]).length === 0 &&
        state.trims.chunksOf(id).some((chunk) => wanted.has(chunk)),
    )
    .map(labelOf);
}

function replacedStates({ config: { stateDir } }: Records): string[] {
  const kept = existsSync(stateDir)
    ? readdirSync(stateDir).filter((name) => /^state\.db\.replaced-\d+$/.test(name))
    : [];
  const note = `${counted(kept.length, "state")} that a restore has replaced, as state.db.replaced-* in stateDir. Remove any from before the erasure.`;
  return kept.length > 0 ? [note] : [];
}
