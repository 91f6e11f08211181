import { rm } from "node:fs/promises";
import { OP_COLUMN, withInserts } from "../../../workbench/rows/change-rows.js";
import { type WrittenPart, writeParts } from "../../../workbench/write/write-parts.js";
import type { Workspace } from "../../entity/job-parts.js";
import type { ExportFolders } from "./export-folders.js";
import { exportedColumns } from "./exported-columns.js";
import type { ExportFolder, LiveManifest } from "./manifest.js";
import type { ManifestStore } from "./manifest-store.js";
import type { StoredRows } from "./stored-rows.js";

/** Writes the folders that consumers read from the stored parts, and records them in the live manifest. */
export class Exporter {
  readonly #job: Workspace;
  readonly #manifests: ManifestStore;
  readonly #rows: StoredRows;
  readonly #folders: ExportFolders;

  constructor(job: Workspace, manifests: ManifestStore, rows: StoredRows, folders: ExportFolders) {
    this.#job = job;
    this.#manifests = manifests;
    this.#rows = rows;
    this.#folders = folders;
  }

  /**
   * Writes the due folders, and then removes the obsolete ones. A due folder that is complete already isn't written
   * again, since consumers may have read it.
   */
  async rollForward(committed: LiveManifest): Promise<void> {
    let live = committed;
    for (const exportFolder of committed.drops.filter(({ folder }) => committed.due.includes(folder))) {
      if (!(await this.#folders.complete(exportFolder.folder))) live = await this.#write(live, exportFolder);
    }
    for (const folder of live.obsolete) await this.#folders.remove(folder);
    if (live.obsolete.length > 0) await this.#manifests.collect();
    await this.#manifests.saveLive({ ...live, due: [], obsolete: [] });
  }

  /** Writes folders again under their own names. A folder that a kill cuts off is due, so the next run completes it. */
  async rewrite(committed: LiveManifest, folders: ReadonlySet<string>): Promise<void> {
    const damaged = committed.drops.filter(({ folder }) => folders.has(folder));
    let live = committed;
    for (const exportFolder of damaged) live = await this.#write(live, exportFolder);
    if (damaged.length > 0) await this.#manifests.saveLive(live);
  }

  /**
   * Writes one folder, and gives the manifest for the caller to save. The share isn't touched until the parts are made.
   */
  async #write(live: LiveManifest, exportFolder: ExportFolder): Promise<LiveManifest> {
    const { columns: own, parts: stored, options, isVerbatim } = exportFolder;
    const columns = own ? [OP_COLUMN, ...own] : exportedColumns(live);
    const encoded = async (): Promise<WrittenPart[]> => {
      const rows = await this.#rows.read(stored, columns);
      return writeParts(await this.#job.bench(), own ? withInserts(rows) : rows, options);
    };
    const parts = await (isVerbatim ? this.#rows.exported(stored) : encoded());
    const due = live.due.filter((folder) => folder !== exportFolder.folder);
    let { drops } = live;
    await this.#folders.write(exportFolder, columns, parts, (files) => {
      drops = drops.map((one) => (one.folder === exportFolder.folder ? { ...one, files } : one));
      return this.#manifests.saveLive({ ...live, drops, due: [...due, exportFolder.folder] });
    });
    if (!isVerbatim) for (const { path } of parts) await rm(path);
    return { ...live, drops, due };
  }
}
