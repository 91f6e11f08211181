import { isId } from "../../domain/ids.js";
import { NOTICES } from "../../domain/notice.js";
import { counted } from "../../domain/phrases.js";
import { Blocked, type Blocker } from "../../domain/plan.js";
import type { SourceFile } from "../../domain/source-file.js";
import type { FileShare } from "../../ports/connector.js";
import type { KeyFailure } from "../../ports/object-store.js";
import type { TableShare } from "../../ports/table-share.js";
import { listKeys, removeAll } from "../connections/store-files.js";
import { FilesFailed } from "../context/failure.js";
import type { EntityConfig, EntityRecords, Workspace } from "../entity/job-parts.js";
import type { Placement } from "../entity/placements.js";
import { UnloadShare } from "../targets/exports/unload-share.js";
import { ShareFolder } from "../targets/files/share-folder.js";
import { noticesTable, removeNotices } from "../targets/notices.js";
import { Sweeper } from "../targets/sweeper.js";
import { ownerOf } from "../targets/tables/annex.js";

/** The removal of all that Freshet wrote at one place. Each step can be cut off and done again. */
export interface Purge {
  /** The mark that the share has, which the state must know. */
  readonly mark: string | undefined;
  /** Removes the generations that the state has there, and nothing that is live. */
  dropOwn(): Promise<void>;
  /** Gives warnings about what it has left. Only with `adopt` does it remove what may be another writer's. */
  removeAll(adopt: boolean): Promise<string[]>;
}

/** Throws `Blocked` unless the share is as this state left it. It changes nothing. */
export function requireOwnership(
  job: EntityRecords,
  { generations }: Placement,
  { mark }: Purge,
  adopt: boolean,
): void {
  const known = [...generations.map((one) => one.mark), ...intentsAt(job)];
  if (adopt || mark === undefined || known.includes(mark)) return;
  const problem = `The last commit to ${job.place} isn't one that this state knows, so nothing there was removed.`;
  const step = "Restore the state with `freshet state restore`, or run again with --adopt.";
  throw new Blocked({ code: "foreignData", message: `${problem} ${step}` });
}

export async function tablePurge(job: EntityConfig, { generations }: Placement, share: TableShare): Promise<Purge> {
  const { target } = job.route;
  const found = await share.inspect(target);
  // Not through `TableTarget`, which spares the annex of a generation that the state has as live.
  const dropWhere = async (isDue: (owner: string) => boolean): Promise<void> => {
    for (const generation of await share.generations(target)) {
      if (isDue(ownerOf(generation))) await share.drop({ target, generation });
    }
  };
  return {
    mark: found?.mark,
    dropOwn: () => dropWhere((owner) => generations.some(({ id }) => id === owner)),
    async removeAll(): Promise<string[]> {
      const isForeign = found !== undefined && found.mark === undefined;
      const removeLive = async (): Promise<void> => (isForeign ? undefined : share.remove(target, found?.mark ?? ""));
      await removeLive();
      await dropWhere(isId);
      // With the other generations gone, the share can let go of the target's own bookkeeping.
      await removeLive();
      if (job.route.share.holds === "tables") await removeNotices(share, target);
      await share.erase?.([target, noticesTable(target)]);
      return isForeign ? [`Freshet has no record of writing what ${job.place} now holds, and left it alone.`] : [];
    },
  };
}

/** A file share holds copies of files, or a table that was unloaded. */
export async function filePurge(
  job: EntityRecords & Workspace,
  placement: Placement,
  share: FileShare,
): Promise<Purge> {
  const files = new ShareFolder(job, share);
  const unload = await tablePurge(job, placement, new UnloadShare(job, share, job.route.definition));
  const isUnload = unload.mark !== undefined || placement.generations.some(({ columns }) => columns.length > 0);
  const prefix = job.route.target;
  const dropAll = async (ids: readonly string[]): Promise<void> => {
    for (const id of ids) await files.drop(id);
  };
  return {
    mark: unload.mark ?? (await files.readMark()),
    dropOwn: () => (isUnload ? unload.dropOwn() : dropAll(placement.generations.map(({ id }) => id))),
    async removeAll(adopt): Promise<string[]> {
      if (isUnload) await unload.removeAll(adopt);
      await removeDelivered(job, placement, files);
      await dropAll((await files.generations()).filter(isId));
      const notices = await listKeys(share.store, `${NOTICES}/${prefix}`);
      const isOwn = (key: string): boolean => /^\w+\.json$/.test(key.slice(`${NOTICES}/${prefix}`.length));
      await removeAll(share.store, notices.filter(isOwn));
      await new Sweeper(job, share).sweep();
      await files.removeMark();
      const others = job.spillMap<SourceFile>();
      for await (const page of files.list()) for (const file of page) others.add(file);
      const mayBeOwn = !isUnload && job.state.entities.note(job.id, "removalsUnrecorded") !== undefined;
      const versioned = await files.eraseOldVersions("always", (key) => mayBeOwn && adopt && !others.has(key));
      await share.store.eraseOldVersions?.(`${NOTICES}/${prefix}`, isOwn);

      if (mayBeOwn && versioned > 0) throw new Blocked(unrecordedVersions(job, versioned));
      const left = (what: string): string =>
        `${job.place} still has ${what} that this entity has no record of writing.`;

      return [
        others.size > 0 ? left(counted(others.size, "file")) : [],
        versioned > 0 ? left(`old versions of ${counted(versioned, "deleted file")}`) : [],
      ].flat();
    },
  };
}

function unrecordedVersions({ place }: EntityConfig, files: number): Blocker {
  const problem = `${place} still has old versions of ${counted(files, "deleted file")}, which Freshet 0.1.0 may have delivered.`;
  const step =
    "Run again with --adopt to delete the versions of every deleted file there, or delete them by hand first.";
  return { code: "foreignData", message: `${problem} ${step}` };
}

function intentsAt({ state, id, place }: EntityRecords): string[] {
  return state.intents.of(id).flatMap((intent) => (intent.place === place ? intent.id : []));
}

/** By the ledger, which hears of each file before it is written. */
async function removeDelivered(
  job: EntityRecords,
  { live, generations }: Placement,
  files: ShareFolder,
): Promise<void> {
  const { state, place } = job;
  // A target inside this one, or around it, may have adopted some of its files since.
  const neighbours = state.entities
    .all()
    .filter(({ places }) =>
      places.some((other) => other !== place && (other.startsWith(place) || place.startsWith(other))),
    )
    .flatMap(({ id }) => state.generations.of(id))
    .filter((one) => one.status === "live" && one.place !== place && one.createdAt > (live?.createdAt ?? 0));
  const isOwn = ({ key }: SourceFile): boolean =>
    !neighbours.some(
      (one) => (place + key).startsWith(one.place) && state.ledger(one.id).get((place + key).slice(one.place.length)),
    );

  // Version 0.1.0 noted no removals. A generation that is kept for a rollback still names those of its backfill.
  for (const { id } of generations.filter(({ status }) => status === "previous" || status === "displaced")) {
    for await (const page of state.ledger(id).pages()) files.noteOldVersions(page.filter(isOwn).map(({ key }) => key));
  }

  const failures: KeyFailure[] = [];
  for (const owner of [live?.id ?? [], intentsAt(job)].flat()) {
    const ledger = state.ledger(owner);
    for await (const page of ledger.pages()) {
      job.lease?.renew();
      const keys = new Set(page.filter(isOwn).map(({ key }) => key));
      for (const failure of await files.remove([...keys])) {
        keys.delete(failure.key);
        failures.push(failure);
      }
      ledger.delete(keys);
    }
  }
  if (failures.length > 0) throw new FilesFailed(failures, "The rest of the live files were removed.");
}
