import type { FileShare, FileShareSpec } from "../ports/connector.js";
import type { Delivery } from "./delivery.js";
import { filesToFiles } from "./file-share/from-files.js";
import { FileSource } from "./files/file-source.js";
import type { Job } from "./job.js";
import { filesToTable } from "./table-share/from-files/delivery.js";
import { tableToTable } from "./table-share/from-table/delivery.js";
import { UnloadShare } from "./unload/unload-share.js";

/** Opens the entity's source and share, without contacting either, and joins them by what they hold. */
export async function openDelivery(job: Job): Promise<Delivery> {
  const { source, share } = job.route;
  const options = job.openOptions;
  if (source.holds === "files") {
    const files = new FileSource(job, source, job.own(await source.open(options)));
    if (share.holds === "files") return filesToFiles(job, files, await openFileShare(job, share));
    return filesToTable(job, files, job.own(await share.open(options)));
  }
  const tables = job.own(await source.open(options));
  if (share.holds === "files") {
    const stores = await openFileShare(job, share);
    return tableToTable(job, tables, (definition) => new UnloadShare(job, stores, definition));
  }
  const opened = job.own(await share.open(options));
  return tableToTable(job, tables, () => opened);
}

async function openFileShare(job: Job, share: FileShareSpec): Promise<FileShare> {
  const stores = await share.open(job.openOptions);
  return { store: job.own(stores.store), private: job.own(stores.private) };
}
