import { ROW } from "../../../../domain/added-columns.js";
import { advice, joinAdvice, offering } from "../../../../domain/advice.js";
import { EVENT_OP, LOG_POSITION, readsChangeEvents } from "../../../../domain/change-events.js";
import { renamedColumns } from "../../../../domain/column-renames.js";
import type { Entry } from "../../../../domain/contents.js";
import { type Definition, isKeyed } from "../../../../domain/definition.js";
import {
  type ColumnSelection,
  hasName,
  isSelected,
  namesMissing,
  selector,
  selectsAll,
} from "../../../../domain/entitlement.js";
import { FreshetError } from "../../../../domain/errors.js";
import type { FieldChange, ProfiledColumn, Replacement } from "../../../../domain/file-profile.js";
import type { Generation } from "../../../../domain/generation.js";
import { FULL_BACKFILL } from "../../../../domain/next-step.js";
import { counted, listed, quoted } from "../../../../domain/phrases.js";
import type { Trigger } from "../../../../domain/plan.js";
import { columnNamed, FILE_COLUMNS, unify } from "../../../../domain/schema.js";
import { type Column, foldName } from "../../../../domain/type-model.js";
import { isDeletedByFlag } from "../../../../workbench/rows/delete-flags.js";
import { ownColumns } from "../../../../workbench/rows/winners.js";
import { identifier } from "../../../../workbench/sql/sql.js";
import { neededColumns } from "../../../archive/demand.js";
import { entryRows } from "../../../archive/entry-rows.js";
import type { Job } from "../../../entity/job.js";
import { respellings } from "./like-names.js";
import { renamedProfile } from "./renamed-file.js";

/** In JSON, a field that so many records in a row all have isn't one that records merely omit. */
const TELLING_RECORDS = 20;

const ASKED_FOR: readonly (Trigger | null)[] = ["requested", "flagged", "resumed"];

/** Some files that have been read for a table. */
export interface Arrival {
  readonly definition: Definition;
  readonly live: Generation | undefined;
  /** The entries whose rows stay beside the files'. */
  delivered(): Promise<readonly Entry[]>;
  /** The files' entries, and their columns. */
  readonly entries: readonly Entry[];
  readonly columns: readonly Column[];
  /** Set for a full backfill or a first run, which takes a fresh schema from files of any age. */
  readonly backfill?: { readonly trigger: Trigger | null };
}

/** The columns that one file has, selected or not. */
interface FileLayout {
  readonly entry: Entry;
  readonly names: readonly string[];
  /** False if the archive knows only the columns that the table took. */
  readonly isWhole: boolean;
  /** Whether the file's records name their own fields, and so may omit one. */
  readonly isSparse: boolean;
  /** The changes of columns inside the file. */
  readonly replaced: readonly Replacement[];
  readonly fieldChanges: readonly FieldChange[];
}

/**
 * Fails if a file, or the later part of one, lacks a column that the rows before it have, and brings one that is new.
 * That is how a renamed column looks, and delivering the file would put NULL in place of its values. Gives
 * one warning for all the replacements that a backfill may deliver.
 */
export async function refuseReplacedColumns(job: Job, arrival: Arrival): Promise<string | undefined> {
  const [first, ...others] = await new ReplacementCheck(job, arrival).run();
  const more = others.length > 0 ? ` The columns change in ${counted(others.length, "more place")}.` : "";
  return first && `${first}${more} Each row has NULL in the columns that it lacks.`;
}

class ReplacementCheck {
  readonly #job: Job;
  readonly #arrival: Arrival;
  /** The live table's columns. */
  readonly #held: readonly Column[];
  /** The columns whose coming or going is no sign of a new name. A missing key has its own error. */
  readonly #optional: readonly string[];
  readonly #needed: ColumnSelection;
  /** A sentence for each replacement that doesn't stop the run. */
  readonly #allowed: string[] = [];

  constructor(job: Job, arrival: Arrival) {
    const { definition, live } = arrival;
    this.#job = job;
    this.#arrival = arrival;
    this.#held = ownColumns(live?.columns ?? []);
    const flags = definition.deleteFlags.map(({ column }) => column);
    const { optionalColumns = [] } = job.route.reading;
    this.#optional = [...optionalColumns, ...definition.primaryKeys, ...flags, EVENT_OP, LOG_POSITION];
    this.#needed = neededColumns(definition, job.route);
  }

  async run(): Promise<string[]> {
    const files = this.#layouts(this.#arrival.entries);
    for (const { entry, replaced } of files) {
      // A file of events has its own note for those that are allowed.
      const found = replaced.flatMap((one) => this.#unexplained(one) ?? []).find((one) => !this.#allows(one));
      if (found) throw this.#refusal(found, `Partway through ${quoted(entry.file ?? "")}, the events lose`, "gain");
    }
    const all = [...this.#held, ...this.#arrival.columns].map(({ name }) => name);
    const tableNames = this.#held.map(({ name }) => name);
    const isSuspect = ({ names, fieldChanges }: FileLayout): boolean =>
      (fieldChanges.length > 0 || namesMissing(all, names).length > 0) && namesMissing(names, tableNames).length > 0;
    if (!files.some(isSuspect)) return [];

    const earlier = this.#layouts(await this.#arrival.delivered());
    const seen = new Set(earlier.flatMap(({ names }) => names.map(foldName)));
    for (const file of files) {
      const come = file.names.filter((name) => !seen.has(foldName(name)));
      if (come.length > 0) await this.#checkFile(file, come, earlier);
      if (come.length > 0) await this.#checkWithin(file, come, earlier);
      for (const name of come) seen.add(foldName(name));
      earlier.push(file);
    }
    return this.#allowed;
  }

  /** `come` are the file's columns that none of the `earlier` files has. */
  async #checkFile(file: FileLayout, come: readonly string[], earlier: readonly FileLayout[]): Promise<void> {
    const previous = await this.#lastWithValues(earlier);
    // Under `select`, a column that the table lacks may have been in the files all along.
    if (!previous || (!selectsAll(this.#needed) && !previous.isWhole)) return;
    const suspected = this.#unexplained({ gone: namesMissing(previous.names, file.names), come });
    const found = suspected && (await this.#confirmed(suspected, file, earlier));
    if (!found) return;
    const before = previous.entry.file === file.entry.file ? "its last version" : quoted(previous.entry.file ?? "");
    const lacks = `Compared with ${before}, the file ${quoted(file.entry.file ?? "")} lacks`;
    // Kept history has a warning of its own.
    if (this.#allows(found) && !this.#arrival.entries.includes(previous.entry)) return;
    this.#report(found, lacks, "has");
  }

  /** Checks a JSON file whose records change from one field to one of `come`. */
  async #checkWithin(file: FileLayout, come: readonly string[], earlier: readonly FileLayout[]): Promise<void> {
    const suspected = file.fieldChanges.filter(
      (change) => hasName(come, change.come) && this.#unexplained({ gone: [change.gone], come: [change.come] }),
    );
    if (suspected.length === 0) return;
    const { rows } = await this.#count([file], []);
    const whole = suspected.filter(({ before, after }) => before + after >= rows);
    if (whole.length === 0) return;
    const others = await this.#count(earlier, replacementOf(whole).gone);
    const changes = whole.filter(({ gone }) => others.rows === 0 || others.filled.includes(gone));
    const [first] = changes;
    if (!first) return;
    const all = replacementOf(changes);
    const areMany = Math.min(others.rows + first.before, first.after) >= TELLING_RECORDS;
    const found = respellings(all) ?? (areMany && !(await this.#hasTwoKinds(file, first, all)) ? all : undefined);
    if (!found) return;
    const { line } = changes.find((change) => found.come.includes(change.come)) ?? first;
    this.#report(found, `From line ${line} of ${quoted(file.entry.file ?? "")} on, the records lack`, "have");
  }

  /**
   * Whether the records on the two sides of a change are of two kinds, as in a file that is sorted by `type`: the fields
   * don't pair off by type, or a text field has one value before the change and another after it.
   */
  async #hasTwoKinds({ entry }: FileLayout, change: FieldChange, { gone, come }: Replacement): Promise<boolean> {
    const profile = this.#job.archive.chunksOf([entry]).get(entry.chunk)?.source?.profile;
    const own = renamedColumns(this.#arrival.definition.rename, profile?.columns ?? []);
    const kindsOf = (names: readonly string[]): string =>
      names
        .map((name) => columnNamed(own, name)?.type.kind.replace(/decimal|float/, "integer"))
        .sort()
        .join();
    if (kindsOf(gone) !== kindsOf(come)) return true;
    const texts = this.#arrival.columns.filter(({ type }) => type.kind === "text");
    if (texts.length === 0) return false;
    const { from } = await entryRows(this.#job, [entry], [...texts, ...FILE_COLUMNS]);
    const tests = texts.map(({ name }) => {
      const [value, isBefore] = [identifier(name), `${ROW} <= ${change.before}`];
      return `(count(${value}) = count(*) AND count(DISTINCT ${value}) = 2 AND count(DISTINCT (${value}, ${isBefore})) = 2)`;
    });
    const [row] = await (await this.#job.bench()).query<{ found: boolean }>(
      `SELECT ${tests.join(" OR ")} AS found FROM ${from}`,
    );
    return row?.found === true;
  }

  /**
   * Only a full backfill delivers a replacement, and only as two columns. Under keys a later row would put NULL over a
   * value, so there the user must have asked for it.
   */
  #allows(found: Replacement): boolean {
    const { backfill, definition } = this.#arrival;
    if (!backfill || !this.#canDeliverBoth(found)) return false;
    return ASKED_FOR.includes(backfill.trigger) || !isKeyed(definition.pattern);
  }

  /** Whether the names are unlike, `select` takes the new ones, and no setting filters or ranks rows by the old ones. */
  #canDeliverBoth(found: Replacement): boolean {
    const { definition } = this.#arrival;
    const deciding = [...Object.keys(definition.where), definition.cursor ?? []].flat();
    const isDelivered = found.come.every((name) => isSelected(definition, name));
    return !respellings(found) && isDelivered && !found.gone.some((name) => hasName(deciding, name));
  }

  #report(found: Replacement, lacks: string, has: string): void {
    if (!this.#allows(found)) throw this.#refusal(found, lacks, has);
    this.#allowed.push(`${lacks} ${listed(found.gone)} and ${has} ${listed(found.come)}.`);
  }

  /** The last of some files that has more than deletes, which often come with their key alone. */
  async #lastWithValues(files: readonly FileLayout[]): Promise<FileLayout | undefined> {
    for (const file of files.toReversed()) if (!(await this.#hasOnlyDeletes(file))) return file;
    return undefined;
  }

  async #hasOnlyDeletes(file: FileLayout): Promise<boolean> {
    const isFlagged = this.#arrival.definition.deleteFlags.some(({ column }) => hasName(file.names, column));
    return isFlagged && (await this.#count([file], [])).rows === 0;
  }

  /** A replacement, less what the settings allow and what the table has been through already. Undefined if that is all. */
  #unexplained(given: Replacement): Replacement | undefined {
    const isHeld = (name: string): boolean => columnNamed(this.#held, name) !== undefined;
    const gone = namesMissing(given.gone, this.#optional).filter(selector(this.#needed));
    const come = namesMissing(given.come, this.#optional).filter((name) => !(isHeld(name) && gone.every(isHeld)));
    return gone.length > 0 && come.length > 0 ? { gone, come } : undefined;
  }

  /** The part of a replacement that isn't explained by a file of deletes, or by JSON records that omit a field. */
  async #confirmed(
    suspected: Replacement,
    file: FileLayout,
    earlier: readonly FileLayout[],
  ): Promise<Replacement | undefined> {
    if (await this.#hasOnlyDeletes(file)) return respellings(suspected);
    if (!file.isSparse) return suspected;
    const [before, after] = [await this.#count(earlier, suspected.gone), await this.#count([file], suspected.come)];
    const regular = { gone: before.filled, come: after.filled };
    const areMany = Math.min(before.rows, after.rows) >= TELLING_RECORDS;
    return areMany && regular.gone.length > 0 && regular.come.length > 0 ? regular : respellings(regular);
  }

  /** Counts the rows of some files that aren't deletes. `filled` are those of `names` that aren't known to be NULL in any. */
  async #count(files: readonly FileLayout[], names: readonly string[]): Promise<{ rows: number; filled: string[] }> {
    const { definition, columns: read } = this.#arrival;
    const flags = isKeyed(definition.pattern) ? definition.deleteFlags : [];
    const wanted = [...names, ...flags.map(({ column }) => column)];
    const columns = unify(read, [{ columns: this.#held }]).columns.filter(({ name }) => hasName(wanted, name));
    const entries = files.map(({ entry }) => entry);
    const { from } = await entryRows(this.#job, entries, [...columns, ...FILE_COLUMNS]);
    const tests = names.map((name) => {
      const column = columnNamed(columns, name);
      return column ? `count(${identifier(column.name)}) = count(*)` : "true";
    });
    const [row] = await (await this.#job.bench()).query<{ n: bigint; isFilled: boolean[] }>(
      `SELECT count(*) AS n, [${tests.join(", ")}] AS isFilled FROM ${from} WHERE NOT ${isDeletedByFlag(flags, columns)}`,
    );
    return { rows: Number(row?.n ?? 0), filled: names.filter((_, at) => row?.isFilled[at]) };
  }

  /** The layouts of the entries that have rows, in `fileOrder`. */
  #layouts(entries: readonly Entry[]): FileLayout[] {
    const { definition } = this.#arrival;
    const chunks = this.#job.archive.chunksOf(entries);
    const rankOf = ({ modified }: Entry): number => (definition.fileOrder === "modified" ? (modified ?? 0) : 0);
    // An implied column that the table doesn't take has been there all along.
    const taken = [...this.#held, ...this.#arrival.columns];
    const counts = ({ name, isImplied }: ProfiledColumn): boolean =>
      !isImplied || columnNamed(taken, name) !== undefined;
    return entries
      .filter(({ chunk }) => chunks.get(chunk)?.rows)
      .map((entry) => ({ entry, key: Buffer.from(entry.file ?? "") }))
      .sort((a, b) => rankOf(a.entry) - rankOf(b.entry) || Buffer.compare(a.key, b.key))
      .map(({ entry }) => {
        const read = chunks.get(entry.chunk)?.source?.profile;
        const profile = read && renamedProfile(definition.rename, read);
        return {
          entry,
          names: profile?.columns.filter(counts).map(({ name }) => name) ?? entry.terms.columns,
          isWhole: profile !== undefined,
          isSparse: profile?.format === "json" && !readsChangeEvents(definition),
          replaced: profile?.notes.flatMap(({ replaced }) => replaced ?? []) ?? [],
          fieldChanges: profile?.fieldChanges ?? [],
        };
      });
  }

  #refusal({ gone, come }: Replacement, lacks: string, has: string): FreshetError {
    const otherWay = this.#canDeliverBoth({ gone, come }) ? ", or run that backfill with the files as they are" : "";
    const noun = (names: readonly string[]): string => (names.length === 1 ? "column" : "columns");
    const problem = `${lacks} the ${noun(gone)} ${listed(gone)} and ${has} the new ${noun(come)} ${listed(come)}. If that is a new name, the rows would lose their values under the old one.`;
    const nextStep = joinAdvice(
      [
        offering(
          "Nothing was changed. If it is the same column, give it the old name with `rename`. Or correct the file, or leave it out with `globs`. ",
          this.#job.step({ action: "edit" }),
        ),
        advice`To change over to the new name, keep only files that have it, and run ${this.#job.step(FULL_BACKFILL)}. `,
        `To deliver NULL where a file lacks a column, add ${listed(gone)} to \`optionalColumns\`${otherWay}.`,
      ],
      "",
    );
    // In a file without a header, what is taken for the columns' names is a row.
    const alertText = advice`A file lacks the ${noun(gone)} ${listed(gone)}, and has a new one. ${nextStep}`;
    return new FreshetError("schema", problem, nextStep, { alertText });
  }
}

function replacementOf(changes: readonly FieldChange[]): Replacement {
  const names = (side: "gone" | "come"): string[] => [...new Set(changes.map((change) => change[side]))];
  return { gone: names("gone"), come: names("come") };
}
