import { advice, option, shell } from "../../domain/advice.js";
import type { Consent } from "../../domain/consent.js";
import { erasuresIn } from "../../domain/mark.js";
import { counted } from "../../domain/phrases.js";
import type { Blocker } from "../../domain/plan.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import { countErasures } from "../context/erasure-scope.js";
import type { Job } from "../entity/job.js";

/** Blocks the adoption of a share whose mark counts more erasures than the state has, since their rows would come back. */
export function lostErasuresBlocker(job: Job, { untracked }: EntitySnapshot, given: Consent): Blocker | undefined {
  const marked = erasuresIn(untracked?.mark);
  if (marked === 0 || given.forgetErasures) return undefined;
  const known = countErasures(job.context, job.names);
  if (known >= marked) return undefined;
  const problem = `The share has been through ${counted(marked, "erasure")}, and this state knows ${known || "none"}, so a backfill would deliver erased rows again.`;
  const ways = advice`Put the folder erasures/ back in stateDir, or repeat each lost erasure with ${shell("erase --where COLUMN=VALUE --yes")}.`;
  const lastResort = advice`If you can do neither, add ${option("forgetErasures")} to deliver whatever the source has.`;
  return { code: "lostErasures", ...advice`${problem} ${ways} ${lastResort}` };
}
