import { createHash } from "node:crypto";
import { advice, adviceOf, option, reworded } from "../../../domain/advice.js";
import type { ExpiredPolicy } from "../../../domain/consent.js";
import { FreshetError } from "../../../domain/errors.js";
import { counted } from "../../../domain/phrases.js";
import { type Extent, extend, join, NOTHING } from "../../../domain/plan.js";
import type { Slice } from "../../../domain/slices.js";
import type { EntityConfig, Monitoring, Workspace } from "../../entity/job-parts.js";
import {
  EMPTY_SLICE,
  loadsIn,
  type MissingExtents,
  missingIn,
  policyFor,
  type SliceWorklist,
} from "../../pipeline/slice-worklist.js";
import { EXPIRED, type SliceEstimate, type StagedSlice } from "../../pipeline/slices.js";
import type { ExcludedFile } from "../../pipeline/worklist.js";
import { countExcludedAndGone } from "./excluded-files.js";
import type { SourceFolder } from "./source-folder.js";

const UNDECIDED = reworded(
  advice`Some of its files have left the source. Redo the rest with ${option("keepExpired")}, or give those up with ${option("acceptLoss")}.`,
  "Some of its files have left the source. To redo the rest, choose to keep or drop those.",
);

const STILL_SHARED = "Its excluded files stay in the share too, until a full backfill.";

/** Estimates a slice of whole files from the listing and the ledger. */
export function estimateFiles(work: SliceWorklist, slice: Slice): SliceEstimate {
  const totals = work.totals.get(slice) ?? EMPTY_SLICE;
  const { files, bytes, loaded, flawed, waiting } = totals;
  return {
    ...decideSlice(work, totals, { offered: files + waiting > 0, loaded }),
    loaded,
    flawed,
    files,
    bytes,
    rows: 0,
  };
}

/**
 * Decides whether a slice is left alone, and otherwise what becomes of its missing files. A slice is never emptied
 * because the source has expired it, and loses no expired file without a decision.
 */
export function decideSlice(
  work: Pick<SliceWorklist, "decision">,
  { excluded, deleted, expired, alreadyKept }: MissingExtents,
  { offered, loaded }: Readonly<Record<"offered" | "loaded", boolean>>,
): Pick<SliceEstimate, "leftAlone" | "fates"> {
  const under = (policy: ExpiredPolicy): Extent =>
    join(
      policyFor(work, "expired") === policy ? expired : NOTHING,
      policyFor(work, "alreadyKept") === policy ? alreadyKept : NOTHING,
    );
  const cause =
    !offered && expired.files + alreadyKept.files > 0 ? EXPIRED.message : under("ask").files > 0 && UNDECIDED;
  if (cause) {
    const said = adviceOf(excluded.files > 0 ? advice`${cause} ${STILL_SHARED}` : cause);
    return { leftAlone: { status: "expired", ...said, ...(cause === UNDECIDED && { undecided: true }) } };
  }
  if (!offered && !loaded && excluded.files + deleted.files === 0) return { leftAlone: { status: "empty" } };
  return { fates: { loss: under("drop"), kept: under("keep"), excluded, deleted } };
}

/**
 * Fails while files of a slice wait for their `readyWhen` marker, since its old files may have gone before the new ones
 * count.
 */
export function requireReady({ route }: EntityConfig, { totals }: SliceWorklist, slice: Slice): void {
  const waiting = totals.get(slice)?.waiting ?? 0;
  if (waiting === 0) return;
  const problem = `${counted(waiting, "file")} of it ${waiting === 1 ? "waits" : "wait"} for ${route.reading.readyWhen}.`;
  throw new FreshetError("fileChanged", problem, "Retry once that has been written.");
}

/** A hash that stays the same for as long as a slice has the same files. */
export async function signatureOf(work: SliceWorklist, slice: Slice): Promise<string> {
  const hash = createHash("sha256");
  for await (const page of loadsIn(work, slice)) {
    hash.update(
      page.map(({ key, size, version, modified }) => JSON.stringify([key, size, version, modified])).join(""),
    );
  }
  return hash.digest("hex");
}

/** The staged slices whose files are no longer those that were read. */
export async function changedSlices(work: SliceWorklist, staged: readonly StagedSlice[]): Promise<Slice[]> {
  const changed: Slice[] = [];
  for (const { slice, staging } of staged) {
    if (estimateFiles(work, slice).leftAlone || (await signatureOf(work, slice)) !== staging.signature)
      changed.push(slice);
  }
  return changed;
}

/** Of the excluded files of some slices, those that the source no longer has. */
export async function excludedAndGoneIn(
  job: Workspace & Monitoring,
  source: SourceFolder,
  work: SliceWorklist,
  slices: readonly Slice[],
): Promise<Extent | undefined> {
  const excluded = job.spillMap<ExcludedFile>();
  for (const slice of slices.filter((one) => work.totals.get(one)?.excluded.files)) {
    for await (const page of missingIn(work, slice)) {
      for (const { record } of page.filter(({ cause }) => cause === "excluded")) {
        excluded.add({ key: record.key, extent: extend(NOTHING, slice, record.rows) });
      }
    }
  }
  return countExcludedAndGone(job, source, job.route.definition, excluded);
}
