import type { Job } from "./entity/job.js";
import type { Delivery } from "./pipeline/delivery.js";
import { filesToFiles } from "./sources/files/copy/source.js";
import { filesToTable } from "./sources/files/rows/source.js";
import { FileSource } from "./sources/files/source-folder.js";
import { tableToTable } from "./sources/tables/source.js";
import { SourceTable } from "./sources/tables/source-table.js";
import { UnloadShare } from "./targets/exports/unload-share.js";
import { fileNoticeWriter, tableNoticeWriter } from "./targets/notices.js";

/** Opens the entity's source and share, without contacting either, and joins them by what they hold. */
export async function openDelivery(job: Job): Promise<Delivery> {
  const { source, share } = job.route;
  const from =
    source.holds === "files" ? new FileSource(job, source, await job.sourceFiles()) : await SourceTable.open(job);

  if (share.holds === "files") {
    const stores = await job.fileShare();
    const notices = fileNoticeWriter(job, stores.store);
    if (from instanceof FileSource) return { ...filesToFiles(job, from, stores), notices };
    return { ...tableToTable(job, from, (definition) => new UnloadShare(job, stores, definition)), notices };
  }
  const opened = job.connected("share", await share.open(job.openOptions));
  const delivery = from instanceof FileSource ? filesToTable(job, from, opened) : tableToTable(job, from, () => opened);
  return { ...delivery, notices: tableNoticeWriter(job, opened) };
}
