import { advice, reworded, shell } from "../../domain/advice.js";
import { isId } from "../../domain/ids.js";
import type { NextStep } from "../../domain/next-step.js";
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
import { ownerOf } from "../targets/tables/old-layout.js";

const ADOPT: NextStep = { action: "amend", adopt: true };

/** The removal of all that Freshet wrote at one place. Each step can be cut off and done again. */
export interface Purge {
  /** The share's current mark. `requireOwnership` checks that the state knows it. */
  readonly mark: string | undefined;
  /** Removes this entity's generations from the private place, and leaves the live data. */
  dropOwn(): Promise<void>;
  /**
   * Removes everything, and returns warnings about what it has left. What may be another writer's is removed only with
   * `adopt`.
   */
  removeAll(adopt: boolean): Promise<string[]>;
}

/** Throws `Blocked` unless the state knows the share's last commit, or `adopt` is set. It changes nothing. */
export function requireOwnership(
  job: EntityRecords,
  { generations }: Placement,
  { mark }: Purge,
  adopt: boolean,
): void {
  const known = [...generations.map((one) => one.mark), ...intentsAt(job)];
  if (adopt || mark === undefined || known.includes(mark)) return;
  const problem = `The last commit to ${job.place} isn't one that this state knows, so nothing there was removed.`;
  const step = advice`Restore the state with ${shell("state restore")}, or ${reworded(advice`run again with ${ADOPT}`, "adopt what is there")}.`;
  throw new Blocked({ code: "foreignData", ...advice`${problem} ${step}` });
}

/** The purge of a table, with its private generations and its notices. */
export async function tablePurge(job: EntityConfig, { generations }: Placement, share: TableShare): Promise<Purge> {
  const { target } = job.route;
  const found = await share.inspect(target);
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
      // Again: with the other generations gone, the share can also remove the target's bookkeeping.
      await removeLive();
      if (job.route.share.holds === "tables") await removeNotices(share, target);
      await share.storage?.erase([target, noticesTable(target)]);
      return isForeign ? [`Freshet has no record of writing what ${job.place} now holds, and left it alone.`] : [];
    },
  };
}

/** The purge of a folder in a file share, which holds either copied files or an exported table. */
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
  const step = advice`${reworded(advice`Run again with ${ADOPT}`, "Adopt them")} to delete the versions of every deleted file there, or delete them by hand first.`;
  return { code: "foreignData", ...advice`${problem} ${step}` };
}

function intentsAt({ state, id, place }: EntityRecords): string[] {
  return state.intents.of(id).flatMap((intent) => (intent.place === place ? intent.id : []));
}

/** Removes the files that the ledger lists. That is all of them, since each is recorded before it is written. */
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

  // Version 0.1.0 didn't record removed files. A generation kept for a rollback still lists those that its backfill
  // removed.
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
