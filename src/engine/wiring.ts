import { deliversRows } from "../config/config.js";
import type { FileShare } from "../ports/connector.js";
import type { Job } from "./entity/job.js";
import type { Delivery, NoticeWriter } from "./pipeline/delivery.js";
import type { Source } from "./pipeline/source.js";
import type { Target, TargetStore } from "./pipeline/target.js";
import type { Undoer } from "./pipeline/undoer.js";
import { listEarly } from "./sources/files/copy/early-listing.js";
import { fileCopySource } from "./sources/files/copy/source.js";
import { fileRowSource } from "./sources/files/rows/source.js";
import { SourceFolder } from "./sources/files/source-folder.js";
import { withRenamedHistory } from "./sources/rows/renamed-history.js";
import { tableRowSource } from "./sources/tables/source.js";
import { SourceTable } from "./sources/tables/source-table.js";
import { UnloadShare } from "./targets/exports/unload-share.js";
import { FileTarget } from "./targets/files/target.js";
import { requireSameKind } from "./targets/folder-kind.js";
import { fileNoticeWriter, tableNoticeWriter } from "./targets/notices.js";
import { TableTarget } from "./targets/tables/target.js";

/** Opens an entity's source and share, without contacting either. Only this file knows which sources go with which targets. */
export async function openDelivery(job: Job): Promise<Delivery> {
  const { source, share } = job.route;
  const from =
    source.holds === "files" ? new SourceFolder(job, source, await job.sourceFiles()) : await SourceTable.open(job);
  const withRows = (target: TableTarget, notices: NoticeWriter): Delivery =>
    from instanceof SourceFolder
      ? pair(withRenamedHistory(fileRowSource(job, from, target.delivered, target.fillEarly)), target, notices)
      : pair(withRenamedHistory(tableRowSource(job, from, target.delivered)), target, notices);

  if (share.holds === "tables") {
    const tables = job.connected("share", await share.open(job.openOptions));
    return withRows(new TableTarget(job, () => tables), tableNoticeWriter(job, tables));
  }

  requireSameKind(job);
  const stores = await job.fileShare();
  const notices = fileNoticeWriter(job, stores.store);
  if (from instanceof SourceFolder && !deliversRows(job.route)) {
    const target = new FileTarget(job, stores);
    const early = { list: () => listEarly(job, from), target };
    return { ...pair(fileCopySource(job, from, target.delivered), target, notices), early };
  }
  return withRows(unloadTarget(job, stores), notices);
}

/** Opens a job's share without a source. `isTable` tells an unload from files that are copied as they are. */
export async function openTarget(
  job: Job,
  isTable: boolean,
): Promise<TargetStore & Pick<Target, "pruner" | "eraser" | "sample">> {
  const { share } = job.route;
  if (share.holds === "tables") {
    const tables = job.connected("share", await share.open(job.openOptions));
    return new TableTarget(job, () => tables);
  }
  const stores = await job.fileShare();
  return isTable ? unloadTarget(job, stores) : new FileTarget(job, stores);
}

function unloadTarget(job: Job, stores: FileShare): TableTarget {
  const exported = new UnloadShare(job, stores, job.route.definition);
  return new TableTarget(job, (used) => exported.under(used));
}

/** Pairs a source with a target. The type checker refuses a source whose updates the target can't take. */
function pair<Update, Shadow>(
  source: Source<Update, Shadow>,
  target: Target<NoInfer<Update>, NoInfer<Shadow>> & { readonly undoer: Undoer },
  notices: NoticeWriter,
): Delivery {
  return { source, target, undoer: target.undoer, notices };
}
