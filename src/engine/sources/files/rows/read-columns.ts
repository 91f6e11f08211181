import { namesOf, select } from "../../../../config/config.js";
import { renamedColumns } from "../../../../domain/column-renames.js";
import { changedFields } from "../../../../domain/definition.js";
import { selectsAll } from "../../../../domain/entitlement.js";
import type { Generation } from "../../../../domain/generation.js";
import { areGlobsWithin } from "../../../../domain/globs.js";
import { renamedGeneration } from "../../../../domain/renamed-generation.js";
import { isAdded, unify } from "../../../../domain/schema.js";
import type { Column } from "../../../../domain/type-model.js";
import type { Job } from "../../../entity/job.js";

/**
 * Every column of the files that have been read, as the state records them. For an entity that hasn't read its files so,
 * another that has stands in. Undefined if none has.
 */
export function columnsReadSoFar(job: Job): Column[] | undefined {
  const { state, context, route } = job;
  const { definition } = route;
  const readsAlike = ({ status, columns, definition: own }: Generation): boolean =>
    status === "live" &&
    columns.length > 0 &&
    !changedFields(own, definition).some((field) => field === "sourceLocation" || field === "fileOptions");
  const ofOthers = (): Generation | undefined =>
    select(context.config, {})
      .flatMap((one) => state.generations.of(state.entities.find(namesOf(one))))
      .find((one) => readsAlike(one) && areGlobsWithin(definition.globs, one.definition.globs));
  const live = state.generations.of(job.id).find(readsAlike) ?? ofOthers();
  if (!live) return undefined;

  const chunks = [...job.archive.chunksOf(state.contents(live.id).list()).values()];
  const profiles = chunks.flatMap(({ source }) => source?.profile ?? []);
  // Only a file's profile has the columns that the table leaves out.
  if (profiles.length === 0 && !selectsAll(live.definition)) return undefined;
  const held = renamedGeneration(live, definition.rename).columns.filter((column) => !isAdded(column));
  const ofFiles = profiles.map(({ columns }) => ({
    columns: renamedColumns(definition.rename, columns).map(({ name, type }) => ({ name, type })),
  }));
  return unify(held, ofFiles).columns;
}
