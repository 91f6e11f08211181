import { setTimeout } from "node:timers/promises";
import type { SourceFile } from "../../../../domain/source-file.js";
import type { Ttl } from "../../../../domain/ttl.js";
import type { Job } from "../../../entity/job.js";
import type { EarlyListing } from "../../../pipeline/early-copy.js";
import type { Load } from "../../../pipeline/worklist.js";
import type { SourceFolder } from "../source-folder.js";

/** A listing that ends within this many milliseconds saves less than an early start costs in requests. */
const SHORT_LISTING = 500;
/** The files in a page, and so how many it takes to begin. */
const PAGE = 250;
/** Files that are listed while this many are waiting are left to the plan, so that memory stays flat. */
const MOST_WAITING = 5000;
/** The plan waits for the copies in flight, so a larger file is left to it. */
const MOST_BYTES = 8 * 2 ** 20;

/** See `EarlyCopy.list`. */
export function listEarly(job: Job, source: SourceFolder): EarlyListing | undefined {
  const { reading, definition } = job.route;
  if (reading.readyWhen !== undefined || definition.snapshots.length > 0) return undefined;

  const waiting: Load[] = [];
  let ttl: Ttl | undefined;
  let hasEnded = false;
  let wake = (): void => {};
  const onFile = (file: SourceFile, known: Ttl): void => {
    if (waiting.length >= MOST_WAITING || file.size > MOST_BYTES) return;
    ttl = known;
    if (waiting.push({ ...file, slice: job.slicing.arrival(file.modified) }) >= PAGE) wake();
  };
  const end = (): void => {
    hasEnded = true;
    wake();
  };
  const ended = source.watchedListing(onFile).then(end, end);

  async function hasPage(): Promise<boolean> {
    if (!hasEnded && waiting.length < PAGE) {
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
    return !hasEnded;
  }
  return {
    get hasEnded(): boolean {
      return hasEnded;
    },
    async begun(): Promise<Ttl | undefined> {
      await Promise.race([ended, setTimeout(SHORT_LISTING, undefined, { ref: false })]);
      return (await hasPage()) ? ttl : undefined;
    },
    async *pages(): AsyncIterable<Load[]> {
      while (await hasPage()) yield waiting.splice(0, PAGE);
    },
    ended: () => ended,
  };
}
