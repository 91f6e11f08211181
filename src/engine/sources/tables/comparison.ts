import { KEY_HASH_BITS } from "../../../domain/hashing.js";
import type { Comparison } from "../../../ports/table-source.js";
import type { RowHashes } from "./row-hashes.js";
import { inBuckets, type TablePart } from "./table-part.js";

/** With fewer rows in a bucket, the sums cost more to compute and send than the rows that they save. */
const ROWS_IN_BUCKET = 10;
/** Rows may have been written without a change. If more buckets than both of these have any, hashing them may save much. */
const MOST_WRITTEN = { part: 0.1, buckets: 4 } as const;

/** The part of a table that an extract has, if it hasn't all. */
export interface Picked extends TablePart {
  /** The ids of the `RowHashes` that equal the source's outside it. */
  readonly covers: readonly string[];
}

/** Compares a source with the hashes of an entity, and of some others that are to share the read. */
export class HashComparison implements Comparison {
  readonly key: number;
  readonly buckets: number;
  readonly expected: Comparison["expected"];
  readonly since: Comparison["since"];
  /** What the source has been told to read. Undefined for all. */
  picked: Picked | undefined;
  readonly #known: readonly RowHashes[];

  /** The first of the `known` hashes are the entity's own. */
  constructor(key: number, known: readonly RowHashes[]) {
    this.key = key;
    this.#known = known.filter(({ id }, at) => known.findIndex((other) => other.id === id) === at);
    const [own, ...others] = this.#known;
    const bits = Math.round(Math.log2((own?.digest.rows ?? 0) / ROWS_IN_BUCKET + 1));
    this.buckets = 2 ** Math.min(bits, KEY_HASH_BITS);
    this.expected = others.length === 0 && own?.later.length === 0 ? own.digest : undefined;
    this.since = own?.readToken;
    this.picked = { ...inBuckets(this.buckets, []), covers: own ? [own.id] : [] };
  }

  async pick(sums: readonly string[]): Promise<readonly number[] | "all"> {
    const { buckets } = this;
    const [numbers, covers] = [new Set<number>(), [] as string[]];
    for (const [at, hashes] of this.#known.entries()) {
      // Another entity's hashes may have been replaced since they were listed. That entity then reads for itself.
      const differing = await hashes
        .differing(sums, buckets, "hashes")
        .catch((error: unknown) => (at === 0 ? Promise.reject(error) : undefined));
      if (!differing) continue;
      covers.push(hashes.id);
      for (const number of differing) numbers.add(number);
    }
    const few = numbers.size > buckets / 2 ? undefined : [...numbers];
    this.picked = few && { ...inBuckets(buckets, few), covers };
    return few ?? "all";
  }

  async pickByCount(counts: readonly string[]): Promise<readonly number[] | undefined> {
    const { buckets } = this;
    const [own] = this.#known;
    const numbers = await own?.differing(counts, buckets, "rows");
    if (!own || !numbers || numbers.length > this.#mostWritten) return undefined;
    this.picked = { ...inBuckets(buckets, numbers), covers: [own.id] };
    return numbers;
  }

  async hasIntegerKeys(): Promise<boolean> {
    return (await this.#known[0]?.hasIntegerKeys()) ?? false;
  }

  async pickWritten(bitmaps: readonly string[]): Promise<boolean> {
    const [own] = this.#known;
    const part = await own?.writtenOrDeleted(bitmaps, this.#mostWritten * ROWS_IN_BUCKET);
    if (!own || !part) return false;
    this.picked = { ...part, covers: [own.id] };
    return true;
  }

  /** In buckets. */
  get #mostWritten(): number {
    return Math.max(this.buckets * MOST_WRITTEN.part, MOST_WRITTEN.buckets);
  }
}
