import { deliversRows } from "../../../config/config.js";
import type { FreshetError } from "../../../domain/errors.js";
import { type Selection, selectionOf } from "../../../domain/globs.js";
import { hasOlderReader } from "../../../domain/improvements.js";
import { listed } from "../../../domain/phrases.js";
import { isMarker } from "../../../domain/ready-markers.js";
import { type SideFile, sideFileTest } from "../../../domain/side-files.js";
import { type FoundTable, tableLogTest, tableRefusal } from "../../../domain/table-formats.js";
import type { Job } from "../../entity/job.js";

const MOST_NAMED = 5;

/** Tells an entity's files among the keys of one listing: those that its globs select, less side files if it reads rows. */
export class DataFiles {
  readonly selection: Selection;
  readonly #job: Job;
  readonly #globs: Selection;
  readonly #sideFile: (key: string) => SideFile | undefined;
  readonly #tableLog: (key: string) => FoundTable | undefined;
  readonly #doubtful = { sample: [] as string[], count: 0 };
  #readsDoubtful: boolean | undefined;
  #refusal: FreshetError | undefined;

  constructor(job: Job) {
    const { globs } = job.route.definition;
    const isRows = deliversRows(job.route);
    this.#job = job;
    this.#globs = selectionOf(globs);
    this.#sideFile = isRows ? sideFileTest(globs, job.route.reading.readyWhen) : () => undefined;
    this.#tableLog = isRows ? tableLogTest(globs) : () => undefined;
    this.selection = {
      ...this.#globs,
      selects: (key) => this.#globs.selects(key) && !this.#isLeftOut(this.#kindOf(key)),
    };
  }

  /** Whether a listed file is one of the entity's. Throws at the log of a table that would be read as a folder. */
  admits(key: string, size: number): boolean {
    const table = key.endsWith("/") ? undefined : this.#tableLog(key);
    if (table) this.#refuse(table, key);
    if (!this.#globs.selects(key)) return false;
    const kind = this.#kindOf(key);
    if (kind === "doubtful" && size > 0 && this.#doubtful.count++ < MOST_NAMED) this.#doubtful.sample.push(key);
    return !this.#isLeftOut(kind);
  }

  /** What a full backfill must throw, where syncs go on reading a table's files as an earlier release did. */
  get refusal(): FreshetError | undefined {
    return this.#refusal;
  }

  get warnings(): string[] {
    const { sample, count } = this.#doubtful;
    const fate = this.#readsDoubtful ? "Read, since the table has rows from such files, but" : "Not read, being";
    const doubt = `${fate} named like side files: ${listed(sample.toSorted(), count)}. Add a glob that names those that are data, and a \`!\` glob for the rest.`;
    return [...(count > 0 ? [doubt] : []), ...(this.#refusal ? [this.#refusal.message] : [])];
  }

  #kindOf(key: string): SideFile | undefined {
    // The reader takes no rows from Hadoop's marker. In the ledger it shows that a day without data has been delivered.
    if (isMarker(key, "_SUCCESS")) return this.#sideFile(key.replace(/_SUCCESS$/, "SUCCESS"));
    return this.#sideFile(key);
  }

  #isLeftOut(kind: SideFile | undefined): boolean {
    if (kind !== "doubtful") return kind === "certain";
    this.#readsDoubtful ??= this.#hasDoubtfulRows();
    return !this.#readsDoubtful;
  }

  /** An earlier release read doubtful files. A table that has rows from one goes on reading them, so that none is lost. */
  #hasDoubtfulRows(): boolean {
    const live = this.#job.generation("live");
    if (!live) return false;
    const sideFile = sideFileTest(live.definition.globs);
    return this.#job.state
      .ledger(live.id)
      .keysWithRows()
      .some((key) => sideFile(key) === "doubtful" && this.#sideFile(key) === "doubtful");
  }

  #refuse(table: FoundTable, logKey: string): void {
    if (this.#refusal) return;
    const refusal = tableRefusal(table, this.#job.route.definition.sourceLocation);
    const live = this.#job.generation("live");
    if (!live || !hasOlderReader(live) || this.#globs.selects(logKey)) throw refusal;
    this.#refusal = refusal;
  }
}
