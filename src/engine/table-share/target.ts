import type { Column } from "../../domain/column-type.js";
import type { Generation } from "../../domain/generation.js";
import { type LedgerRecord, recordOf, UNKNOWN_VERSION } from "../../domain/ledger.js";
import type { Match, Scan, TableRef, TableShare, Tally } from "../../ports/table-share.js";
import { type Held, heldIn } from "../../workbench/revision.js";
import type { Holdings } from "../../workbench/winners.js";
import type { Census, Keeper } from "../delivery.js";
import type { Job } from "../job.js";

type Filters = Pick<Scan, "match" | "from" | "below">;

/** An entity's table in a share, with its other generations. */
export class TableTarget implements Keeper {
  readonly share: TableShare;
  readonly name: string;
  readonly #job: Job;

  constructor(job: Job, share: TableShare) {
    this.share = share;
    this.name = job.route.target;
    this.#job = job;
  }

  inspect(): Promise<{ readonly mark?: string } | undefined> {
    return this.share.inspect(this.name);
  }

  tally(generation: Generation): Promise<Tally> {
    return this.share.tally(this.#tableOf(generation));
  }

  async scan(generation: Generation, part: Scan["part"], filters: Filters): Promise<string[]> {
    const { folder } = await this.#job.bench();
    return this.share.scan(this.#tableOf(generation), { part, columns: generation.columns, ...filters, folder });
  }

  /** A generation's rows and tombstones, or those of them that match. */
  async holdings(generation: Generation, match?: Match): Promise<Holdings> {
    return {
      rows: await this.scan(generation, "rows", { match }),
      tombstones: await this.scan(generation, "tombstones", { match }),
    };
  }

  /** The same, under columns that are at least as wide as its own. */
  async held(generation: Generation, columns: readonly Column[], filters: Filters = {}): Promise<Held> {
    const rows = await this.scan(generation, "rows", filters);
    const tombstones = await this.scan(generation, "tombstones", filters);
    return heldIn(await this.#job.bench(), { rows, tombstones }, columns);
  }

  /** The last step of a run, whether or not it had anything to deliver. */
  async grant(): Promise<void> {
    if (this.#job.generation("live")) await this.share.grant?.(this.name);
  }

  async census(): Promise<Census> {
    const { columns, rows, files } = await this.share.tally({ target: this.name });
    // Nothing says why a file has left the source, so any that has counts as loss.
    const records = [...files].map(
      ([key, { rows, modified }]): LedgerRecord => ({
        ...recordOf({ key, size: 0, version: UNKNOWN_VERSION, modified }, this.#job.slicing.arrival(modified)),
        rows,
        absence: "expired",
      }),
    );
    return {
      columns,
      rows,
      files: records.length,
      async *pages(): AsyncIterable<LedgerRecord[]> {
        yield records;
      },
    };
  }

  generations(): Promise<string[]> {
    return this.share.generations(this.name);
  }

  drop(generation: string): Promise<void> {
    return this.share.drop({ target: this.name, generation });
  }

  async tidy(): Promise<void> {
    const { entities } = this.#job.state;
    const { context, transfer } = this.#job;
    await this.share.tidy?.({ target: this.name, replacedBefore: context.now() - transfer.backfill.keepPreviousFor });
    if (entities.note(this.#job.id, "eraseDue") === undefined) return;
    await this.share.erase?.();
    entities.setNote(this.#job.id, "eraseDue", undefined);
  }

  #tableOf({ id, status }: Generation): TableRef {
    return { target: this.name, generation: status === "live" ? undefined : id };
  }
}
