import type { Entry } from "../../../domain/contents.js";
import { isSameFile, type LedgerRecord } from "../../../domain/ledger.js";
import type { Ranked } from "../../../domain/snapshots.js";
import { bareFile, type SourceFile } from "../../../domain/source-file.js";
import { sha256Of } from "../../connections/checksum.js";
import type { Job } from "../../entity/job.js";
import type { DiffSides } from "./listing-diff.js";
import type { SourceFolder } from "./source-folder.js";

/** How many superseded files are remembered after they have left the source, in case they are copied back. */
const MOST_GONE = 1000;

/** A file that a snapshot has superseded. `modified` is its place in the order. The state stores it as JSON. */
interface SupersededFile extends SourceFile {
  /** The SHA-256 of its bytes. Absent if it was never read. */
  readonly digest?: string;
}

/** The places of files in the order. One that was only copied or touched keeps the place that it had. */
export class FileRanks {
  readonly #job: Job;
  readonly #source: SourceFolder;
  readonly #sides: DiffSides;
  readonly #digests = new Map<string, string>();
  readonly #superseded: Map<string, SupersededFile>;

  constructor(job: Job, source: SourceFolder, sides: DiffSides) {
    this.#job = job;
    this.#source = source;
    this.#sides = sides;
    const noted = JSON.parse(job.state.entities.note(job.id, "superseded") ?? "[]") as SupersededFile[];
    this.#superseded = new Map(noted.map((file) => [file.key, file]));
  }

  /**
   * Undefined unless the file's content has been delivered or superseded. A file is read only if it has a new version
   * and the old size.
   */
  async kept(file: SourceFile): Promise<number | undefined> {
    const known = this.#superseded.get(file.key);
    if (known && (await this.#hasContent(file, known, known.digest))) return known.modified;
    return (await this.#deliveredAs(file))?.modified ?? undefined;
  }

  async isDelivered(file: SourceFile): Promise<boolean> {
    const before = this.#sides.live?.get(file.key);
    return before !== undefined && (isSameFile(before, file) || (await this.#deliveredAs(file)) !== undefined);
  }

  /** Whether a superseded file has been written again, and nothing tells whether its content has changed. */
  isDoubtful(file: SourceFile): boolean {
    const known = this.#superseded.get(file.key);
    return known?.size === file.size && known.digest === undefined && !isSameFile(known, file);
  }

  /** The place that a file was delivered with. */
  delivered({ key, modified }: Ranked): number {
    const [entry, known] = [this.#entryOf(key), this.#superseded.get(key)];
    return known && known.digest === entry?.origin ? known.modified : (entry?.modified ?? modified);
  }

  /** Records a listed file's place in the order, for as long as its content stays the same. */
  async remember(file: SourceFile, modified: number): Promise<void> {
    const known = this.#superseded.get(file.key);
    const digest =
      (known && isSameFile(known, file) ? known.digest : undefined) ??
      (await this.#deliveredAs(file))?.origin ??
      this.#digests.get(file.key);
    this.#superseded.set(file.key, { ...bareFile(file), modified, digest });
  }

  /** Remembers a delivered file that a snapshot supersedes, and that the source no longer has. */
  rememberGone(record: LedgerRecord): void {
    const digest = this.#entryOf(record.key)?.origin;
    this.#superseded.set(record.key, { ...bareFile(record), modified: this.delivered(record), digest });
  }

  /** Forgets what a file was before it was rewritten. */
  forget(key: string): void {
    this.#superseded.delete(key);
  }

  /** The entity's note for the next run. */
  get note(): string {
    const all = [...this.#superseded.values()];
    const isListed = ({ key }: SupersededFile): boolean => this.#sides.listing.files.has(key);
    const gone = all.filter((file) => !isListed(file)).sort((a, b) => b.modified - a.modified);
    return JSON.stringify([...all.filter(isListed), ...gone.slice(0, MOST_GONE)]);
  }

  async #deliveredAs(file: SourceFile): Promise<Entry | undefined> {
    const before = this.#sides.live?.get(file.key);
    const entry = before?.size === file.size ? this.#entryOf(file.key) : undefined;
    return before && entry && (await this.#hasContent(file, before, entry.origin)) ? entry : undefined;
  }

  async #hasContent(file: SourceFile, known: SourceFile, digest: string | undefined): Promise<boolean> {
    if (isSameFile(known, file)) return true;
    return digest !== undefined && known.size === file.size && (await this.#digestOf(file)) === digest;
  }

  #entryOf(key: string): Entry | undefined {
    const live = this.#job.generation("live");
    return live && this.#job.state.contents(live.id).ofFiles([key]).at(-1);
  }

  async #digestOf(listed: SourceFile): Promise<string> {
    const { store, file } = this.#source.originOf(listed);
    const digest = this.#digests.get(listed.key) ?? (await sha256Of(store, file));
    this.#digests.set(listed.key, digest);
    return digest;
  }
}
