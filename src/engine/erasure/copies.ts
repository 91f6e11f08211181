import type { SavedErasure } from "../../../state/erasure-files.js";
import { FreshetError } from "../../domain/errors.js";
import type { ObjectStore } from "../../ports/object-store.js";
import { listKeys, readText, writeText } from "../connections/store-files.js";
import type { Context } from "../context/context.js";

// An archive store that the config names has a copy of each erasure, which outlasts the loss of the state's folder.

export async function writeCopies(context: Context): Promise<void> {
  const { erasures } = context.state;
  await withCopies(context, async (store, folder) => {
    const present = new Set(await listKeys(store, folder));
    for (const { erasure, finishedAt } of erasures.list("all")) {
      const key = `${folder}${erasure.id}.json`;
      if (finishedAt === null || !present.has(key))
        await writeText(store, key, JSON.stringify(erasures.saved(erasure.id)));
    }
  });
}

/** Adds to a restored state the erasures that only the archive's store knows. */
export async function adoptCopies(context: Context): Promise<void> {
  const { erasures } = context.state;
  await withCopies(context, async (store, folder) => {
    const known = new Set(erasures.all().map(({ id }) => `${folder}${id}.json`));
    for (const key of await listKeys(store, folder)) {
      const text = known.has(key) || !key.endsWith(".json") ? undefined : await readText(store, key);
      // The archive's files that this state doesn't know are then a later state's, and mustn't go at once.
      if (text !== undefined) erasures.add({ ...(JSON.parse(text) as SavedErasure), wasFinished: true });
    }
  });
}

async function withCopies(
  { config, state, signal }: Context,
  work: (store: ObjectStore, folder: string) => Promise<void>,
): Promise<void> {
  const { store: spec, isDefault } = config.archive;
  const root = state.fact("archiveFolder");
  if (isDefault || root === undefined) return;
  if (spec instanceof FreshetError) throw spec;
  const store = await spec.open({ signal, concurrency: 1 });
  try {
    await work(store, `${root}/erasures/`);
  } finally {
    store.close();
  }
}
