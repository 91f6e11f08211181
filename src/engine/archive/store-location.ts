import { withdrawnFrom } from "../../../state/generations.js";
import type { State } from "../../../state/state.js";
import { advice, shell } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import { counted } from "../../domain/phrases.js";
import type { SourceFile } from "../../domain/source-file.js";
import type { FileSourceSpec } from "../../ports/connector.js";
import { mountPointOf } from "../../ports/mount-table.js";
import type { ObjectStore } from "../../ports/object-store.js";
import { inParallel } from "../connections/parallel.js";
import { copyFile, removeAll } from "../connections/store-files.js";
import type { Context } from "../context/context.js";

// The state records where the archive is, so that a changed setting or an unmounted disk isn't taken for its loss.

const FOLDERS = ["segments/", "withdrawn/"] as const;
const COPIES_AT_ONCE = 8;

/** What it takes to reach the archive's store. */
export interface ArchivePlace extends Pick<Context, "config" | "state" | "sourceReads"> {
  /** False for a command that must change nothing. */
  readonly mayWrite: boolean;
  /** Opens the store, which the caller closes. */
  open(spec: FileSourceSpec): Promise<ObjectStore>;
}

/** Where an archive is. Both are null for the default folder. */
interface ArchiveLocation {
  readonly place: string | null;
  /** For a folder, the mount point of its disk. */
  readonly mount: string | null;
}

export interface OpenArchive {
  readonly store: ObjectStore;
  /** Whether `store` is the default folder. It may be so under another setting, until a run has moved the files. */
  readonly isDefault: boolean;
  /** Fails if another process has moved the archive since it was opened. Call it after each write. */
  confirm(): void;
}

/** Opens the store that has the archive. It moves files out of the default folder, and refuses any other store that lacks them. */
export async function openArchive(place: ArchivePlace): Promise<OpenArchive> {
  const { config, state, sourceReads, mayWrite } = place;
  const { store: spec, defaultStore, isDefault } = config.archive;
  if (spec instanceof FreshetError) throw spec;
  const { place: name, address } = spec.locate("");
  const here = isDefault ? { place: null, mount: null } : { place: name, mount: mountPointOf(address) ?? null };
  const isHere = (): boolean => state.fact("archiveLocation") === JSON.stringify(here);
  const confirm = (): void => {
    if (isHere()) return;
    throw new FreshetError("superseded", "The archive was moved during the run.", "Run again, with the latest config.");
  };
  const before = recordedLocation(state);
  const leavesDefault = !isDefault && before?.place === null;
  if (leavesDefault && defaultStore && !mayWrite)
    return { store: await place.open(defaultStore), isDefault: true, confirm };

  const store = await place.open(spec);
  const settle = async (): Promise<void> => {
    const root = isDefault ? "" : `${mayWrite ? state.randomFact("archiveFolder") : state.fact("archiveFolder")}/`;
    const old = mayWrite && !isDefault && defaultStore ? await place.open(defaultStore) : undefined;
    if (old && leavesDefault) await copyAll(old, store, root);
    else if (before && !isHere()) await requireFiles(state, { store, root }, { before, here });
    if (mayWrite && !isHere()) state.setFact("archiveLocation", JSON.stringify(here));
    // A run with the old setting may have written more meanwhile. From now on, its `confirm` fails.
    if (old) await removeAll(old, await copyAll(old, store, root));
  };
  await sourceReads.once(`archive location ${mayWrite}`, settle);
  return { store, isDefault, confirm };
}

/** Gives up the archive's recorded place, so that the next run recovers whatever the config's store lacks. Gives that place. */
export function abandonLocation(state: State): string | null {
  const before = recordedLocation(state);
  if (before?.place == null) return null;
  state.setFact("archiveLocation", "null");
  return before.place;
}

function recordedLocation(state: State): ArchiveLocation | null {
  return JSON.parse(state.fact("archiveLocation") ?? "null") as ArchiveLocation | null;
}

/** The archive's files in a store, by their keys under `root`. */
async function filesIn(store: ObjectStore, root: string): Promise<Map<string, SourceFile>> {
  const files = new Map<string, SourceFile>();
  for (const folder of FOLDERS) {
    for await (const page of store.list(root + folder))
      for (const file of page) files.set(file.key.slice(root.length), file);
  }
  return files;
}

/** Copies the default folder's files that a store lacks. Gives the keys of them all. */
async function copyAll(from: ObjectStore, to: ObjectStore, root: string): Promise<string[]> {
  const files = await filesIn(from, "");
  if (files.size === 0) return [];
  const there = await filesIn(to, root);
  const due = [...files.values()].filter(({ key, size }) => there.get(key)?.size !== size);
  await inParallel(due, COPIES_AT_ONCE, (file) =>
    copyFile({ store: from, file }, to, root + file.key).catch(async (error: unknown) => {
      // Another process may have moved or swept the file.
      if (await from.stat(file.key)) throw error;
    }),
  );
  return [...files.keys()];
}

/** Fails unless the archive's new place has its files. */
async function requireFiles(
  state: State,
  { store, root }: { readonly store: ObjectStore; readonly root: string },
  { before, here }: Readonly<Record<"before" | "here", ArchiveLocation>>,
): Promise<void> {
  const sizes = state.segments.sizes();
  const files = await filesIn(store, root);
  const segments = [...sizes].filter(([id, size]) => files.get(`segments/${id}.parquet`)?.size !== size);
  const folders = new Set([...files.keys()].map((key) => key.slice(0, key.lastIndexOf("/"))));
  const withdrawn = state.entities
    .all()
    .flatMap(({ id }) => state.generations.of(id))
    .filter(({ id, columns }) => columns.length === 0 && !folders.has(`withdrawn/${id}`))
    .reduce((sum, { id }) => sum + state.ledger(withdrawnFrom(id)).count(), 0);
  const lacking = counted(segments.length + withdrawn, "file");
  if (segments.length + withdrawn === 0) return;
  const folderAt = ({ place }: ArchiveLocation): string =>
    place === null ? "the folder `archive` in stateDir" : `${place}${state.fact("archiveFolder")}/`;
  const [problem, fix] =
    before.place === here.place
      ? [`The archive ${folderAt(here)} lacks ${lacking}, and was on the disk at ${before.mount}.`, "Mount that disk"]
      : [
          `archive.store has changed, and ${folderAt(here)} lacks ${lacking} of the archive.`,
          `Copy all that is in ${folderAt(before)} there, or revert the setting`,
        ];
  const nextStep = advice`${fix}. If the files are gone for good, run ${shell("state abandon-archive")}.`;
  throw new FreshetError("config", problem, nextStep, { dataFree: true });
}
