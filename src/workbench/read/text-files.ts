import type { ColumnType } from "../../domain/column-type.js";
import { FreshetError } from "../../domain/errors.js";
import type { FileOptions } from "../../domain/file-options.js";
import type { Workbench } from "../workbench.js";
import { BadFileError } from "./bad-file.js";
import { feed } from "./bytes/feed.js";
import { type FileBytes, withBytes } from "./bytes/file-bytes.js";
import { ownColumns } from "./column-names.js";
import { CsvScanner } from "./csv/csv-scanner.js";
import { applyDateFormats, type Datable } from "./date-formats.js";
import { JsonScanner } from "./json/json-scanner.js";
import { SlotBook } from "./json/slot-book.js";
import type { InputFile } from "./request.js";
import type { Scan, Scanner } from "./scanner.js";
import { Spool } from "./spool.js";
import type { Batch, Note, Table } from "./table.js";
import { textField } from "./text-field.js";

interface ScannedFile extends Datable {
  readonly file: InputFile;
  readonly rows: number;
  readonly notes: readonly Note[];
}

/** Collects a call's CSV and JSON files into batches. */
export class TextFiles {
  readonly #bench: Workbench;
  readonly #options: FileOptions;
  readonly #asked: ReadonlyMap<string, ColumnType>;
  readonly #spool: Spool;
  readonly #piles = new Map<string, ScannedFile[]>();
  #book = new SlotBook();
  #nextId = 0;

  constructor(bench: Workbench, options: FileOptions, asked: ReadonlyMap<string, ColumnType>) {
    for (const setting of ["quote", "escape"] as const) {
      if (Buffer.byteLength(options[setting] ?? "") <= 1) continue;
      throw new FreshetError("config", `\`fileOptions.${setting}\` must be one ASCII character.`, "Correct it.");
    }
    this.#bench = bench;
    this.#options = options;
    this.#asked = asked;
    this.#spool = new Spool(bench);
  }

  /** Scans a file. If it is bad, nothing of it is kept. */
  async add(file: InputFile, format: "csv" | "json", bytes: FileBytes): Promise<void> {
    const id = this.#nextId++;
    const target = { key: file.key, id, options: this.#options, rows: this.#spool.rows, asked: this.#asked };
    this.#book = this.#book.forNextFile();
    const scanner = format === "csv" ? new CsvScanner(target) : new JsonScanner(target, this.#book);
    try {
      const scan = await this.#scan(file, bytes, scanner);
      const columns = ownColumns(file.key, scan.columns);
      this.#spool.commit(scan.pile, scan.width);
      const pile = this.#piles.get(scan.pile) ?? [];
      this.#piles.set(scan.pile, pile);
      pile.push({ file, id, rows: scan.rows, columns, notes: scan.notes });
    } finally {
      this.#spool.discard();
    }
  }

  async batches(): Promise<Batch[]> {
    const batches: Batch[] = [];
    for (const [pile, files] of this.#piles) {
      const { relation, bytes } = this.#spool.read(pile);
      const rows = files.reduce((sum, file) => sum + file.rows, 0);
      if (rows > 0) await applyDateFormats(this.#bench, relation, files, this.#options);
      const tables = files.map(
        ({ columns, ...file }): Table => ({ ...file, fields: columns.map((each) => textField(each, this.#options)) }),
      );
      batches.push({ relation, tables, rowBytes: bytes / Math.max(rows, 1) });
    }
    return batches;
  }

  /** Frees the disk space behind the batches. */
  remove(): void {
    this.#spool.remove();
  }

  /** If no way of reading the file works, it is the first way's fault that is reported. */
  async #scan(file: InputFile, bytes: FileBytes, scanner: Scanner): Promise<Scan> {
    try {
      const notes = await feed({ key: file.key, bytes, encoding: this.#options.encoding }, scanner, () => {
        this.#spool.spill();
        return this.#bench.pause();
      });
      const scan = scanner.finish();
      return { ...scan, notes: [...notes, ...scan.notes] };
    } catch (fault) {
      const other = fault instanceof BadFileError ? scanner.retry() : undefined;
      if (!other) throw fault;
      this.#spool.discard();
      return withBytes(file, this.#options.compression, (again) => this.#scan(file, again, other)).catch((error) => {
        throw error instanceof BadFileError ? fault : error;
      });
    }
  }
}
