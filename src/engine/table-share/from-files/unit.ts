import { rm } from "node:fs/promises";
import type { Column } from "../../../domain/column-type.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import { isSameFile } from "../../../domain/ledger.js";
import { quoted } from "../../../domain/phrases.js";
import { overridesOf } from "../../../domain/schema.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { InputFile, Part } from "../../../workbench/read/request.js";
import type { FileSource } from "../../files/file-source.js";
import type { Job } from "../../job.js";
import { inParallel } from "../../parallel.js";
import { download } from "../../store-files.js";

/** Some files to turn into typed Parquet. It is plain data, needs no state, and can be done again. */
export interface Unit {
  readonly id: string;
  readonly files: readonly SourceFile[];
  readonly definition: Definition;
  /** Columns that must come out as text. */
  readonly asText: readonly string[];
  /** Columns that must come out as a type that their files don't agree on. */
  readonly settled: readonly Column[];
  readonly skipBadFiles: boolean;
  /** Where the parts go. */
  readonly folder: string;
}

export interface ReadFile extends SourceFile {
  readonly rows: number;
  /** Why it was left out, if it was. */
  readonly skipped: string | null;
}

export interface UnitResult {
  readonly id: string;
  readonly files: readonly ReadFile[];
  readonly parts: readonly Part[];
  readonly warnings: readonly string[];
}

/** Fails with `fileChanged` unless it has read exactly the listed version of each file. */
export async function readUnit(job: Job, source: FileSource, unit: Unit): Promise<UnitResult> {
  const { definition, asText, skipBadFiles, folder } = unit;
  const bench = await job.bench();
  const { readFiles } = await import("../../../workbench/read/read-files.js");
  const { concurrency } = job.transfer;
  const spooled: string[] = [];

  async function fetch(file: SourceFile): Promise<InputFile> {
    const stored = source.inStore(file);
    let path = source.store.pathOf?.(stored.key);
    if (path === undefined) {
      path = bench.scratchPath("download");
      spooled.push(path);
      await download(source.store, stored, path);
    }
    job.context.progress.advance(file.size);
    return { key: file.key, path, modified: file.modified };
  }

  try {
    const files = await inParallel(unit.files, concurrency, fetch);
    const keys = isKeyed(definition.pattern) ? definition.primaryKeys : [];
    const request = {
      files,
      options: definition.fileOptions,
      overrides: [...unit.settled, ...overridesOf(definition)],
      asText,
      keys,
      skipBadFiles,
      folder,
    };
    // A file that changed while it was read in place explains a failure to read it, too.
    const { parts, rowsByFile, warnings, skipped } = await readFiles(bench, request).finally(async () => {
      if (source.store.pathOf) await inParallel(unit.files, concurrency, (file) => requireUnchanged(source, file));
    });
    const faults = new Map(skipped.map(({ key, message }) => [key, message]));
    const read = unit.files.map((file) => ({
      ...file,
      rows: rowsByFile.get(file.key) ?? 0,
      skipped: faults.get(file.key) ?? null,
    }));
    return { id: unit.id, files: read, parts, warnings };
  } finally {
    for (const path of spooled) await rm(path, { force: true });
  }
}

async function requireUnchanged(source: FileSource, file: SourceFile): Promise<void> {
  const now = await source.stat(file.key);
  if (now && isSameFile(now, file)) return;
  const problem = `${quoted(file.key)} ${now ? "changed" : "left the source"} while it was being read.`;
  throw new FreshetError("fileChanged", problem, "Nothing was changed. Run again once it has been written.");
}
