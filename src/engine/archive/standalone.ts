import type { FileSourceSpec } from "../../ports/connector.js";
import type { ObjectStore } from "../../ports/object-store.js";
import { Workbench } from "../../workbench/session/workbench.js";
import type { Context } from "../context/context.js";
import { Archive } from "./archive.js";
import type { ArchiveKeeper } from "./rewrite.js";
import { SegmentFiles } from "./segment-files.js";

/** The archive for work that belongs to no entity, under a claim's token. What it opens closes with the command. */
export async function openStandalone(context: Context, token: string): Promise<ArchiveKeeper> {
  const { state, signal, config, sourceReads, now } = context;
  const options = { signal, concurrency: 1, memoryLimit: config.memoryLimit, scratch: await sourceReads.folder() };
  const open = async (store: FileSourceSpec): Promise<ObjectStore> => sourceReads.own(await store.open(options));
  let opening: Promise<Workbench> | undefined;
  const bench = (): Promise<Workbench> => {
    opening ??= Workbench.open(options.scratch, options).then((opened) => sourceReads.own(opened));
    return opening;
  };
  const user = { state, id: 0, lease: { token } };
  return {
    ...user,
    context,
    now,
    bench,
    // No entity, so no `where` with a window.
    windows: { at: 0 },
    archive: new Archive(user, new SegmentFiles({ ...context, open, mayWrite: true })),
  };
}
