import type { Ttl } from "../../domain/ttl.js";
import type { Attempt } from "./attempt.js";
import type { Load } from "./worklist.js";

/** What it takes to copy files while the rest are still being listed. run/early-copy.ts says when that is safe. */
export interface EarlyCopy {
  /** Starts the listing that the next plan will use. Undefined if a file's fate may depend on a later key. */
  list(): EarlyListing | undefined;
  readonly target: EarlyTarget;
}

/** A listing that is under way. It never fails: the plan that uses the listing does. */
export interface EarlyListing {
  readonly hasEnded: boolean;
  /** Waits until the listing is long enough for an early start to pay, and gives the source's TTL. Undefined if the listing ends first. */
  begun(): Promise<Ttl | undefined>;
  /** Some of the files that a full backfill will load, each once. The pages end with the listing. */
  pages(): AsyncIterable<Load[]>;
  ended(): Promise<void>;
}

export interface EarlyTarget {
  /** Whether the target has any file, whoever wrote it. */
  hasFiles(): Promise<boolean>;
  /** Begins a first build in an empty target. The attempt that follows skips the files that this has copied. */
  copyEarly(pages: AsyncIterable<Load[]>, attempt: Attempt): Promise<void>;
}
