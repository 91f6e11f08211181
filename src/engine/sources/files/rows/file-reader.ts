import type { Pages } from "../../../../../state/pages.js";
import { renamesAny } from "../../../../domain/column-renames.js";
import { type Definition, isKeyed } from "../../../../domain/definition.js";
import { hasName, selector, widestSelection } from "../../../../domain/entitlement.js";
import { erasedValueMask } from "../../../../domain/erasure.js";
import {
  declaresTypes,
  type FileNote,
  type FileProfile,
  isCastable,
  type ProfiledColumn,
  profiledUnder,
  type Typing,
} from "../../../../domain/file-profile.js";
import type { Generation } from "../../../../domain/generation.js";
import { conventionImprovements, hasOlderReader, upgradeImprovements } from "../../../../domain/improvements.js";
import { columnNamed, overridesOf, unify } from "../../../../domain/schema.js";
import { screenedAs, screenForFiles, testedColumns } from "../../../../domain/screen.js";
import { bareFile, type SourceFile } from "../../../../domain/source-file.js";
import { identifyingColumns, unspelledColumns } from "../../../../domain/spelling.js";
import { type Column, foldName, isShaped, UNKNOWN } from "../../../../domain/type-model.js";
import type { BadFileError } from "../../../../workbench/read/bad-file.js";
import type { Part } from "../../../../workbench/read/request.js";
import { settleColumns, type TypeHints, typeHintsOf } from "../../../../workbench/read/settle.js";
import { warningsOf } from "../../../../workbench/read/warnings.js";
import { ownColumns } from "../../../../workbench/rows/winners.js";
import type { StoredChunk } from "../../../archive/archive.js";
import { demandedColumns, neededColumns, readingOf } from "../../../archive/demand.js";
import { renamedChunk } from "../../../archive/renamed-chunk.js";
import { inParallel } from "../../../connections/parallel.js";
import type { Job } from "../../../entity/job.js";
import type { Attempt } from "../../../pipeline/attempt.js";
import type { NewSegment } from "../../../pipeline/rows.js";
import type { Load, Worklist } from "../../../pipeline/worklist.js";
import { groupsOf, type Pool, type UnitSize } from "../../../tasks/pool.js";
import type { ReadFile } from "../../../tasks/read.js";
import { checkWidths } from "./headerless.js";
import { headerFaults } from "./mixed-headers.js";
import { collisionFault, renamedProfile } from "./renamed-file.js";

/** A file's outcome, with the chunk that has its rows, both under the entity's names. A file without rows may have none. */
export interface ArchivedFile extends ReadFile {
  readonly chunk?: StoredChunk;
}

/** Some files whose chunks all suit one set of columns. */
export interface SettledFiles {
  /** In the order of their keys. */
  readonly files: readonly ArchivedFile[];
  /** The columns that the entity needs, of those that the files have. */
  readonly columns: readonly Column[];
  /** All the files' columns, and for JSON the table's too. */
  readonly found: readonly Column[];
  readonly warnings: readonly string[];
  /** What a backfill would read better than the existing table holds it. */
  readonly improvements: readonly string[];
  /** How many fields the table's files without a header have, these included. */
  readonly headerlessWidth: number | undefined;
  /** When the reading began. */
  readonly loadedAt: number;
  readonly spellings: readonly Part[];
}

interface ReaderOptions {
  readonly existing?: readonly Column[];
  /** The generation that has the `existing` columns, or without those the one that a backfill replaces. */
  readonly live?: Generation;
  readonly skipBadFiles?: true;
  readonly bypassesArchive?: true;
}

/** Finds one list of files in the archive, reads the rest into it unit by unit, and then makes one schema of them all. */
export class FileReader {
  readonly #loadedAt: number;
  readonly #job: Job;
  readonly #pool: Pool;
  readonly #definition: Definition;
  readonly #options: ReaderOptions;
  readonly #size: UnitSize;
  readonly #reading: string;
  readonly #typing: Typing;
  readonly #isNeeded: (column: Column) => boolean;
  readonly #files = new Map<string, ArchivedFile>();
  /** Every chunk that the archive has of a file, where it has several. */
  readonly #alternatives = new Map<string, ArchivedFile[]>();
  readonly #spellings: Part[] = [];

  constructor(
    { job, attempt }: { readonly job: Job; readonly attempt: Pick<Attempt, "spec" | "executor"> },
    options: ReaderOptions,
  ) {
    const { definition } = attempt.spec;
    const isNeeded = selector(neededColumns(definition, job.route));
    this.#job = job;
    this.#loadedAt = job.now();
    this.#pool = attempt.executor.pool;
    this.#definition = definition;
    this.#options = options;
    this.#size = this.#pool.unitSize(job, "read");
    this.#reading = readingOf(definition);
    const held = ownColumns(options.existing ?? []);
    this.#typing = {
      held,
      identifying: identifyingColumns(definition),
      hasOlderReader: held.length > 0 && options.live !== undefined && hasOlderReader(options.live),
    };
    this.#isNeeded = ({ name }) => isNeeded(name);
  }

  get atOnce(): number {
    return this.#size.atOnce;
  }

  /** Whether some file has been read, or found in the archive. */
  get hasFiles(): boolean {
    return this.#files.size > 0;
  }

  get #skipsBadFiles(): boolean {
    return this.#options.skipBadFiles ?? this.#job.route.reading.onBadFile === "skip";
  }

  /** Takes what the archive has, and gives the other files as units. It starts the progress bar. */
  async unread({ loads }: Pick<Worklist, "loads">): Promise<AsyncIterable<SourceFile[]>> {
    const job = this.#job;
    const unread = job.spillMap<SourceFile>();
    let bytes = 0;
    for await (const page of loads.pages()) {
      if (!this.#options.bypassesArchive) await this.#takeArchived(page);
      for (const file of page.filter(({ key }) => !this.#files.has(key))) {
        unread.add(bareFile(file));
        bytes += file.size;
      }
    }
    job.progress.start(job.label, { files: unread.size, bytes });
    return this.#units(unread.pages());
  }

  /** How many of some files the archive lacks, or has without a column that is needed. */
  async countUnarchived(loads: Pages<Load>): Promise<number> {
    let count = 0;
    for await (const page of loads) {
      await this.#takeArchived(page);
      count += page.length - this.#files.size;
      this.#files.clear();
      this.#alternatives.clear();
    }
    return count;
  }

  /** Reads one unit of files into the archive. `settled` are the columns that must come out as a given type. */
  async read(files: readonly SourceFile[], settled: readonly Column[] = []): Promise<NewSegment[]> {
    const job = this.#job;
    const definition = this.#definition;
    const demanded = demandedColumns(job.context.config, job.route, definition);
    const {
      parts,
      spellings = [],
      ...result
    } = await this.#pool.run(job, {
      kind: "read",
      files: files.map(bareFile),
      definition,
      held: this.#typing.held,
      hasOlderReader: this.#typing.hasOlderReader,
      settled,
      columns: widestSelection([
        demanded,
        { select: testedColumns(job.archive.screen && screenForFiles(job.archive.screen)), exclude: [] },
      ]),
      loadedAt: this.#loadedAt,
      skipBadFiles: this.#skipsBadFiles,
    });
    if (settled.length === 0) this.#spellings.push(...spellings);
    const byKey = new Map(withoutErasedValues(job, result.files).map((file) => [file.key, file]));
    const { rename } = definition;
    const renamed = (file: ReadFile): ReadFile =>
      file.profile ? { ...file, profile: renamedProfile(rename, file.profile) } : file;
    for (const file of byKey.values()) this.#files.set(file.key, renamed(file));
    const empty = result.files.filter(({ rows }) => rows === 0).map(({ key }) => key);
    const segments = new Map<string, NewSegment>();
    for (const [at, { path, columns, keys }] of parts.entries()) {
      const chunks = [...keys, ...(at === 0 ? empty : [])].flatMap((slot) => {
        const file = byKey.get(slot);
        if (!file?.profile) return [];
        const { key, size, version, rows, digest, profile } = file;
        return { slot, rows, digest, source: { reading: this.#reading, key, size, version, profile } };
      });
      for (const chunk of await job.archive.add({ path, columns, chunks })) {
        const file = byKey.get(chunk.slot);
        if (file) this.#files.set(file.key, { ...renamed(file), rows: chunk.rows, chunk: renamedChunk(rename, chunk) });
        segments.set(chunk.segment, { id: chunk.segment, columns });
      }
    }
    return [...segments.values()];
  }

  /** Settles the columns' types over all the files, and reads again those whose chunks can't be cast to them. */
  async settle(): Promise<SettledFiles> {
    const { rename } = this.#definition;
    if (renamesAny(rename))
      this.#reject(this.#sorted().flatMap(({ chunk }) => (chunk && collisionFault(rename, chunk)) ?? []));
    this.#rejectOtherHeaders();
    const headerlessWidth = this.#rejectOtherWidths();
    const types = this.#settledTypes();
    const misfits: ArchivedFile[] = [];
    for (const file of this.#sorted()) {
      const fitting = [file, ...(this.#alternatives.get(file.key) ?? [])].find((one) => this.#fits(one, types));
      if (fitting) this.#files.set(file.key, fitting);
      else misfits.push(file);
    }
    const hasTwoTypes = new Set(
      misfits.flatMap(
        ({ profile }) => profile?.columns.flatMap(({ name, alsoAs }) => (alsoAs ? foldName(name) : [])) ?? [],
      ),
    );
    const asked = types
      .filter(this.#isNeeded)
      .filter(
        ({ name, type }) => ["text", "json"].includes(type.kind) || type.conventions || hasTwoTypes.has(foldName(name)),
      );
    await inParallel(this.#units([misfits]), this.atOnce, (files) => this.read(files, asked));
    const files = this.#sorted();
    const { held } = this.#typing;
    const profiles = files.flatMap(({ key, profile }) => (profile ? [[key, profile] as const] : []));
    const isSparse = profiles.every(([, { format = "json" }]) => format === "json");
    return {
      files,
      columns: this.#columnsOf(files, types).filter(this.#isNeeded),
      found: unify(types, [{ columns: isSparse && types.length > 0 ? held : [] }]).columns,
      warnings: warningsOf(profiles, this.#hints()),
      headerlessWidth,
      improvements: this.#improvements(profiles.map(([, profile]) => profile)),
      spellings: this.#spellings,
      loadedAt: this.#loadedAt,
    };
  }

  /** Only of the columns that the entity needs, and whose types the config leaves to the files. */
  #improvements(profiles: readonly FileProfile[]): string[] {
    const overrides = overridesOf(this.#definition);
    const isInferred = (column: Column): boolean => this.#isNeeded(column) && !columnNamed(overrides, column.name);
    const inferred = profiles.map((profile) => ({ ...profile, columns: profile.columns.filter(isInferred) }));
    const { held, hasOlderReader } = this.#typing;
    return [...(hasOlderReader ? upgradeImprovements(inferred, held) : []), ...conventionImprovements(inferred, held)];
  }

  /** Fails for, or skips, the files that disagree with the others on whether the first row is a header. */
  #rejectOtherHeaders(): void {
    const { header, headerRows } = this.#definition.fileOptions;
    if (header !== undefined || headerRows !== undefined || this.#typing.hasOlderReader) return;
    this.#reject(headerFaults(this.#sorted(), this.#options.live, this.#typing.held.length > 0));
  }

  /** Fails for, or skips, the files without a header that are wider or narrower than the others. Gives their width. */
  #rejectOtherWidths(): number | undefined {
    const { width, faults } = checkWidths(this.#sorted(), this.#options.live, this.#typing.held.length > 0);
    this.#reject(faults);
    return width;
  }

  #reject(faults: readonly BadFileError[]): void {
    for (const fault of faults) {
      const file = this.#files.get(fault.key);
      if (!file || !this.#skipsBadFiles) throw fault;
      const { message: skipped, alertText } = fault;
      this.#files.set(file.key, { ...bareFile(file), rows: 0, digest: file.digest, skipped, alertText });
    }
  }

  async #takeArchived(files: readonly SourceFile[]): Promise<void> {
    const listed = new Map(files.map((file) => [file.key, file]));
    const { rename } = this.#definition;
    const { archive } = this.#job;
    const readings = archive.screen ? [screenedAs(this.#reading, archive.screen), this.#reading] : [this.#reading];
    for (const stored of await archive.find((chunks) =>
      readings.flatMap((reading) => chunks.ofFiles(reading, files)),
    )) {
      const chunk = renamedChunk(rename, stored);
      const file = chunk.source && listed.get(chunk.source.key);
      const profile = chunk.source && this.#profileFor(chunk, renamedProfile(rename, chunk.source.profile));
      if (!file || !profile) continue;
      const found = { ...bareFile(file), rows: chunk.rows, skipped: null, digest: chunk.digest ?? "", profile, chunk };
      if (this.#files.has(file.key))
        this.#alternatives.set(file.key, [...(this.#alternatives.get(file.key) ?? []), found]);
      else this.#files.set(file.key, found);
    }
  }

  /** A chunk's profile as reading its file for this entity would give it. Undefined if the file has to be read. */
  #profileFor({ rows, stored }: StoredChunk, profile: FileProfile): FileProfile | undefined {
    const definition = this.#definition;
    const required = [...(isKeyed(definition.pattern) ? definition.primaryKeys : []), ...Object.keys(definition.where)];
    // Reading reports a file that lacks such a column, and checks the spellings that the table can't tell apart.
    if (rows > 0 && required.some((name) => !columnNamed(profile.columns, name))) return undefined;
    const tested = testedColumns(this.#job.archive.screen).filter((name) => columnNamed(profile.columns, name));
    if (rows > 0 && tested.some((name) => !columnNamed(stored, name))) return undefined;
    if (!this.#typing.hasOlderReader && profile.notes.some(({ isForOlderReader }) => isForOlderReader))
      return undefined;
    if (!declaresTypes(profile.format) && unspelledColumns(definition, this.#typing.held).length > 0) return undefined;
    const columns = profile.columns.map((column) => {
      if (!this.#isNeeded(column)) return column;
      return rows === 0 || columnNamed(stored, column.name) ? profiledUnder(column, profile, this.#typing) : undefined;
    });
    return columns.every((column) => column !== undefined) ? { ...profile, columns } : undefined;
  }

  /** Every column of the files, with the type that it would have if they were read as one unit. */
  #settledTypes(): Column[] {
    const tables = this.#sorted().map(({ profile }) => ({ fields: profile?.columns ?? [] }));
    return [...settleColumns(tables, this.#hints()).values()].map(({ name, type }) => {
      const isJson = isShaped(type) && columnNamed(this.#typing.held, name)?.type.kind === "json";
      return { name, type: isJson ? { kind: "json" } : type };
    });
  }

  #fits({ profile, chunk, rows }: ArchivedFile, types: readonly Column[]): boolean {
    if (!profile || !chunk || rows === 0) return true;
    return profile.columns.filter(this.#isNeeded).every((own) => {
      const [stored, wanted] = [columnNamed(chunk.stored, own.name), columnNamed(types, own.name)];
      return stored !== undefined && wanted !== undefined && isCastable(own, stored.type, wanted.type);
    });
  }

  /** The columns of the files that have rows. Only a new table takes columns from files without any. */
  #columnsOf(files: readonly ArchivedFile[], types: readonly Column[]): Column[] {
    const filled = files.filter(({ rows }) => rows > 0).flatMap(({ profile }) => profile ?? []);
    if (filled.length === 0 && this.#typing.held.length === 0) {
      const { asked } = this.#hints();
      return types.map(({ name }) => ({ name, type: asked.get(foldName(name)) ?? UNKNOWN }));
    }
    const names = new Set<string>();
    for (const { columns } of filled)
      for (const column of columns) if (!this.#waitsForBackfill(column)) names.add(foldName(column.name));
    return [...names].flatMap((name) => columnNamed(types, name) ?? []);
  }

  /** An older reader's table gains no implied column, which its delivered rows would lack, unless a setting needs it. */
  #waitsForBackfill({ name, isImplied }: ProfiledColumn): boolean {
    if (!isImplied || !this.#typing.hasOlderReader || columnNamed(this.#typing.held, name)) return false;
    const { select, where } = this.#definition;
    return !hasName([...(select ?? []), ...Object.keys(where), this.#job.route.reading.partition?.column ?? ""], name);
  }

  #hints(): TypeHints {
    const { live } = this.#options;
    // An older reader's conventions may be guesses.
    const isReplaced = live?.definition.sourceLocation === this.#definition.sourceLocation && !hasOlderReader(live);
    const replaced = isReplaced ? live.columns : [];
    return typeHintsOf({ ...this.#typing, overrides: overridesOf(this.#definition), replaced });
  }

  #units(pages: Pages<SourceFile>): AsyncIterable<SourceFile[]> {
    return groupsOf(pages, this.#size, ({ size }) => size);
  }

  /** The files in the order of their keys, whichever unit ended first, so that the columns come in one order. */
  #sorted(): ArchivedFile[] {
    const keyed = [...this.#files.values()].map((file) => ({ file, bytes: Buffer.from(file.key) }));
    return keyed.sort((a, b) => Buffer.compare(a.bytes, b.bytes)).map(({ file }) => file);
  }
}

/** Files as they were read, with erased values masked in what is said of them. */
function withoutErasedValues({ state }: Job, files: readonly ReadFile[]): readonly ReadFile[] {
  const erasures = state.erasures.all();
  if (erasures.length === 0) return files;
  const mask = erasedValueMask(erasures);
  const masked = (note: FileNote): FileNote => ({ ...note, text: mask(note.text) });
  return files.map(({ skipped, profile, ...file }) => ({
    ...file,
    skipped: skipped && mask(skipped),
    profile: profile && {
      ...profile,
      notes: profile.notes.map(masked),
      columns: profile.columns.map((column) => (column.note ? { ...column, note: masked(column.note) } : column)),
    },
  }));
}
