import type { Delivery } from "./delivery.js";
import { filesToFiles } from "./file-share/from-files.js";
import { FileSource } from "./files/file-source.js";
import type { Job } from "./job.js";
import { filesToTable } from "./table-share/from-files/delivery.js";

/** Opens the entity's source and share, without contacting either, and joins them by what they hold. */
export async function openDelivery(job: Job): Promise<Delivery> {
  const { source, share } = job.route;
  if (source.holds === "tables") throw new Error("No connector is a source of tables");
  const files = new FileSource(job, source, job.own(await source.open(job.openOptions)));
  if (share.holds === "tables") return filesToTable(job, files, job.own(await share.open(job.openOptions)));
  const stores = await share.open(job.openOptions);
  return filesToFiles(job, files, { store: job.own(stores.store), private: job.own(stores.private) });
}
