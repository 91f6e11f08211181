import type { FileOptions } from "../../domain/file-options.js";
import type { FileNote, RecordOrder } from "../../domain/file-profile.js";
import type { Workbench } from "../session/workbench.js";
import type { FileBytes } from "./bytes/file-bytes.js";
import { ownColumns } from "./column-names.js";
import { CsvScanner } from "./csv/csv-scanner.js";
import { applyDateFormats, type DateFormatInput } from "./date-formats.js";
import { DebeziumScanner } from "./debezium/debezium-scanner.js";
import type { FileTable, ScanBatch } from "./file-table.js";
import type { InputFile } from "./input-file.js";
import { JsonScanner } from "./json/json-scanner.js";
import { KeySlots } from "./json/key-slots.js";
import type { ReadRequest } from "./request.js";
import { ScanAhead } from "./scan-ahead.js";
import { scanFile } from "./scan-file.js";
import type { ScanResult } from "./scanner.js";
import type { TypeHints } from "./settle.js";
import { Spool } from "./spool.js";
import { textField } from "./text-field.js";

interface ScannedFile extends DateFormatInput, RecordOrder {
  readonly file: InputFile;
  readonly rows: number;
  readonly notes: readonly FileNote[];
  readonly headerlessWidth: number | undefined;
  readonly detected: FileOptions | undefined;
}

type TextFormat = "csv" | "json" | "xlsx";

/** Collects a call's CSV and JSON files and its workbooks into batches. */
export class TextFiles {
  readonly #bench: Workbench;
  readonly #options: FileOptions;
  readonly #typeHints: TypeHints;
  readonly #named: Pick<ReadRequest, "keys" | "filters">;
  readonly #spool: Spool;
  readonly #ahead: ScanAhead;
  readonly #spoolGroups = new Map<string, ScannedFile[]>();
  #keySlots = new KeySlots();

  constructor(bench: Workbench, { files, options, keys, filters }: ReadRequest, typeHints: TypeHints) {
    this.#bench = bench;
    this.#options = options;
    this.#typeHints = typeHints;
    this.#named = { keys, filters };
    this.#spool = new Spool(() => bench.scratchPath("rows"));
    this.#ahead = new ScanAhead(bench, files, { options, ...typeHints });
  }

  /** Scans a file, whose `id` is its position in the request. If it is bad, nothing of it is kept. */
  async add(file: InputFile, id: number, format: TextFormat, bytes: FileBytes): Promise<void> {
    const ahead = await this.#ahead.of(file);
    try {
      const scan = ahead?.scan ?? (await this.#scan(file, id, format, bytes));
      const columns = this.#options.format === "debezium" ? scan.columns : ownColumns(file.key, scan.columns);
      if (ahead) this.#spool.adopt(scan.spoolGroup, ahead.rows);
      else this.#spool.commit(scan);
      const spoolGroup = this.#spoolGroups.get(scan.spoolGroup) ?? [];
      this.#spoolGroups.set(scan.spoolGroup, spoolGroup);
      const { rows, notes, headerlessWidth, detected, fieldChanges, logMarks } = scan;
      spoolGroup.push({ file, id, rows, columns, notes, headerlessWidth, detected, fieldChanges, logMarks });
    } finally {
      this.#spool.discard();
    }
  }

  async batches(): Promise<ScanBatch[]> {
    const batches: ScanBatch[] = [];
    for (const [spoolGroup, files] of this.#spoolGroups) {
      const { relation, bytes } = this.#spool.read(spoolGroup);
      const rows = files.reduce((sum, file) => sum + file.rows, 0);
      if (rows > 0) await applyDateFormats(this.#bench, relation, files, this.#options);
      const tables = files.map(
        ({ columns, ...file }): FileTable => ({
          ...file,
          fields: columns.map((each) => textField(each, this.#options)),
        }),
      );
      batches.push({ relation, tables, rowBytes: bytes / Math.max(rows, 1) });
    }
    return batches;
  }

  /** Frees the disk space behind the batches. */
  remove(): void {
    this.#ahead.remove();
    this.#spool.remove();
  }

  async #scan(file: InputFile, id: number, format: TextFormat, bytes: FileBytes): Promise<ScanResult> {
    const [options, spool] = [this.#options, this.#spool];
    const target = { key: file.key, id, options, rows: spool.rows, ...this.#typeHints, ...this.#named };
    const request = { file, options, spool, pause: () => this.#bench.pause() };
    if (format === "xlsx") {
      const { scanWorkbook } = await import("./xlsx/scan-workbook.js");
      return scanWorkbook(this.#bench, request, bytes, target);
    }
    this.#keySlots = this.#keySlots.forNextFile();
    const RecordScanner = options.format === "debezium" ? DebeziumScanner : JsonScanner;
    const scanner = format === "csv" ? new CsvScanner(target) : new RecordScanner(target, this.#keySlots);
    return scanFile(request, bytes, scanner);
  }
}
