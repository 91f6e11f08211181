// A target in a file share holds either copies of files or exported rows. Each kind knows nothing of the other's files, so
// delivering one beside the other would leave those readable, whatever `where` and `select` say.

import { deliversRows } from "../../config/config.js";
import { advice, offering, reworded, type Wording } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import { FULL_BACKFILL } from "../../domain/next-step.js";
import type { FileShare } from "../../ports/connector.js";
import type { EntityConfig, EntityRecords } from "../entity/job-parts.js";
import { MARK } from "./files/share-folder.js";

/** Fails if the state says that the target holds the other kind than the config asks for. */
export function requireSameKind(job: EntityRecords): void {
  const live = job.generation("live");
  if (!live || live.mark === null || job.route.source.holds !== "files") return;
  const holdsRows = live.columns.length > 0 || live.definition.export !== null;
  if (holdsRows === deliversRows(job.route)) return;
  const empty = reworded(
    advice`${job.step({ action: "retire", purge: true })} and then ${job.step({ action: "reinstate" })}`,
    "a purge, and then reinstate it",
  );
  throw otherKind(
    job,
    holdsRows,
    advice`Revert the edit, give the entity another target, or empty this one with ${empty}.`,
  );
}

/** Fails if the share itself says that the target holds copies. That is for when the state has lost track of them. */
export async function requireNoCopies(job: EntityConfig, share: FileShare): Promise<void> {
  if (!(await share.private.stat(job.route.target + MARK))) return;
  const adopt = job.step({ ...FULL_BACKFILL, adopt: true });
  throw otherKind(job, false, advice`Give the entity another target, or revert the edit and first run ${adopt}.`);
}

function otherKind(job: EntityConfig, holdsRows: boolean, ways: Wording): FreshetError {
  const problem = holdsRows
    ? `${job.place} holds exported rows, and without export it would get whole copies of the source's files.`
    : `${job.place} holds whole copies of files, which would stay readable beside the exported rows.`;
  return new FreshetError(
    "usage",
    problem,
    advice`${offering("Nothing was changed.", job.step({ action: "edit" }))} ${ways}`,
    { dataFree: true },
  );
}
