// What a source of rows must allow for when the share is a folder of exports.

import { advice } from "../../../domain/advice.js";
import { rangeOf } from "../../../domain/backfill.js";
import { acceptsLoss, type Consent } from "../../../domain/consent.js";
import { type Difference, fileDifference } from "../../../domain/drift.js";
import type { Generation } from "../../../domain/generation.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import type { Blocker } from "../../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../../domain/run-spec.js";
import type { Damage } from "../../../ports/table-share.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import type { DeliveredRows } from "../../pipeline/rows.js";
import { isRepairable } from "../../plan/plan-repair.js";

export const NO_MANIFEST = "The share's private place is lost, so what its folders hold can't be counted";

/** How the files that consumers read differ from what was written, and what a repair would do about that. */
export interface FolderAudit {
  readonly copies: Difference[];
  readonly mendable: Damage[];
  /** How many files a repair writes again. */
  readonly filesLoaded: number;
}

export async function auditFolders(table: DeliveredRows, spec: RunSpec): Promise<FolderAudit> {
  // An exported file is in no slice.
  const damage = rangeOf(spec.options) ? [] : await table.damage();
  const copies = damage.map(({ key, kind }) => fileDifference(kind, key, null, spec.given));
  const mendable = damage.filter((_, at) => copies[at] && isRepairable(copies[at]));
  return { copies, mendable, filesLoaded: mendable.filter(({ kind }) => kind !== "extra").length };
}

/** Blocks the adoption of an exported table whose manifest is lost, since what its folders hold can't be counted. */
export function lostManifestBlockers(
  job: EntityRecords,
  live: Pick<Generation, "columns">,
  { snapshot, spec, consent }: { readonly snapshot: EntitySnapshot; readonly spec: RunSpec; readonly consent: Consent },
): Blocker[] {
  const keepsHistory = (job.generation("live")?.definition ?? spec.definition).pattern !== "overwrite";
  const isAccepted = acceptsLoss(job.transfer.backfill.onExpired, consent);
  if (!snapshot.untracked || live.columns.length > 0 || !keepsHistory || isAccepted) return [];
  const problem = `${NO_MANIFEST} or kept.`;
  return [
    {
      code: "loss",
      ...advice`${problem} Put it back, or replace them with ${job.step({ ...FULL_BACKFILL, acceptLoss: true, adopt: true })}.`,
    },
  ];
}
