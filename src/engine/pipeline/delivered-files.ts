import type { Definition } from "../../domain/definition.js";
import type { Generation } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import type { SourceFile } from "../../domain/source-file.js";
import type { EntityRecords } from "../entity/job-parts.js";
import type { TargetInventory } from "./target.js";

/** The files that a generation holds. */
export interface Delivered {
  readonly definition: Definition;
  pages(): AsyncIterable<readonly LedgerRecord[]>;
  get(key: string): LedgerRecord | undefined;
  /** Filters a listing down to the files that may be new or changed. Some unchanged ones may remain. */
  news(files: readonly SourceFile[]): readonly SourceFile[];
  count(): number;
  /** A file's rows in the share. */
  rowsOf(record: LedgerRecord): Promise<number>;
  /** How many of a file's rows in the share `where` now excludes. `rowsOf` leaves these out. */
  unadmittedOf?(record: LedgerRecord): number;
}

/** What planning from files needs to know of the share. */
export interface DeliveredGenerations {
  delivered(generation: Generation): Delivered;
  inventory(): Promise<TargetInventory>;
  canRestore(record: LedgerRecord): boolean;
  /** Where a column gives the slices: the files that the share has frozen rows of. */
  frozenFiles?(live: Generation): Promise<ReadonlySet<string>>;
}

/** A generation's files, by its ledger. */
export function deliveredBy(job: EntityRecords, { id, definition }: Generation): Delivered {
  const ledger = job.state.ledger(id);
  return {
    definition,
    pages: () => ledger.pages(),
    get: (key) => ledger.get(key),
    news: (files) => ledger.news(files),
    count: () => ledger.count(),
    rowsOf: async ({ rows }) => rows,
  };
}
