import type { FileOptions } from "../../domain/file-options.js";
import type { FileNote, RecordOrder } from "../../domain/file-profile.js";
import type { Workbench } from "../session/workbench.js";
import type { FileBytes } from "./bytes/file-bytes.js";
import { type CleanScan, scanClean } from "./clean/scan-clean.js";
import { ownColumns } from "./column-names.js";
import { groupSets, withCommonSlots } from "./common-slots.js";
import { CsvScanner } from "./csv/csv-scanner.js";
import { applyDateFormats, type DateFormatInput } from "./date-formats.js";
import { DebeziumScanner } from "./debezium/debezium-scanner.js";
import type { FileTable, ScanBatch } from "./file-table.js";
import type { InputFile } from "./input-file.js";
import { JsonScanner } from "./json/json-scanner.js";
import { KeySlots } from "./json/key-slots.js";
import { FAST_FROM_BYTES } from "./limits.js";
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
  readonly #named: Pick<ReadRequest, "keys" | "filters" | "rename">;
  readonly #spool: Spool;
  readonly #ahead: ScanAhead;
  readonly #spoolGroups = new Map<string, ScannedFile[]>();
  /** Clean files are grouped in the same way, but have nothing in the spool. */
  readonly #cleanGroups = new Map<string, (CleanScan & { readonly file: ScannedFile })[]>();
  readonly #fastFrom: number;
  #keySlots = new KeySlots();

  constructor(bench: Workbench, request: ReadRequest, typeHints: TypeHints) {
    const { files, options, keys, filters, fastFrom = FAST_FROM_BYTES } = request;
    this.#fastFrom = fastFrom;
    this.#bench = bench;
    this.#options = options;
    this.#typeHints = typeHints;
    this.#named = { keys, filters, rename: request.rename };
    this.#spool = new Spool(() => bench.scratchPath("rows"));
    this.#ahead = new ScanAhead(bench, files, { options, fastFrom, ...typeHints });
  }

  /** Scans a file, whose `id` is its position in the request. If it is bad, nothing of it is kept. */
  async add(file: InputFile, id: number, format: TextFormat, bytes: FileBytes): Promise<void> {
    const ofThread = await this.#ahead.of(file);
    const ahead = ofThread === undefined ? await this.#scanClean(file, id) : ofThread;
    try {
      const scan = ahead?.scan ?? (await this.#scan(file, id, format, bytes));
      const columns = this.#options.format === "debezium" ? scan.columns : ownColumns(file.key, scan.columns);
      const { spoolGroup, rows, notes, headerlessWidth, detected, fieldChanges, logMarks } = scan;
      const scanned = { file, id, rows, columns, notes, headerlessWidth, detected, fieldChanges, logMarks };
      if (ahead && "relation" in ahead) return addTo(this.#cleanGroups, spoolGroup, { ...ahead, file: scanned });
      if (ahead) this.#spool.adopt(spoolGroup, ahead.rows);
      else this.#spool.commit(scan);
      addTo(this.#spoolGroups, spoolGroup, scanned);
    } finally {
      this.#spool.discard();
    }
  }

  async batches(): Promise<ScanBatch[]> {
    const batches: ScanBatch[] = [];
    for (const names of groupSets(this.#spoolGroups)) {
      const { relation, bytes } = this.#spool.read(names);
      const own = { relation, files: names.flatMap((name) => this.#spoolGroups.get(name) ?? []) };
      const spooled = names.length > 1 ? withCommonSlots(own.relation, own.files) : own;
      if (rowsOf(spooled.files) > 0)
        await applyDateFormats(this.#bench, spooled.relation, spooled.files, this.#options);
      batches.push(this.#batch(spooled.relation, spooled.files, bytes));
    }
    for (const group of this.#cleanGroups.values()) {
      const relation = `(${group.map((one) => one.relation).join(" UNION ALL ")})`;
      const [files, bytes] = [group.map(({ file }) => file), group.reduce((sum, one) => sum + one.bytes, 0)];
      batches.push({ ...this.#batch(relation, files, bytes), isPerFile: true });
    }
    return batches;
  }

  /** Frees the disk space behind the batches. */
  remove(): void {
    this.#ahead.remove();
    this.#spool.remove();
  }

  #batch(relation: string, files: readonly ScannedFile[], bytes: number): ScanBatch {
    const tables = files.map(
      ({ columns, ...file }): FileTable => ({ ...file, fields: columns.map((each) => textField(each, this.#options)) }),
    );
    return { relation, tables, rowBytes: bytes / Math.max(rowsOf(files), 1) };
  }

  #scanClean(file: InputFile, id: number): Promise<CleanScan | undefined> {
    const target = { id, options: this.#options, ...this.#typeHints };
    return scanClean({ file, target, fastFrom: this.#fastFrom, pause: () => this.#bench.pause() });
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

function rowsOf(files: readonly ScannedFile[]): number {
  return files.reduce((sum, { rows }) => sum + rows, 0);
}

function addTo<Item>(groups: Map<string, Item[]>, name: string, item: Item): void {
  const group = groups.get(name) ?? [];
  groups.set(name, group);
  group.push(item);
}
