import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Config } from "../../config/config.js";
import { locationProblem } from "../../config/entities.js";
import { glob } from "../../config/value-schemas.js";
import { sqlType } from "../../domain/column-type.js";
import { FreshetError } from "../../domain/errors.js";
import type { Failure } from "../../domain/failure.js";
import { selectionOf } from "../../domain/globs.js";
import { counted, quoted, sizeOf } from "../../domain/phrases.js";
import { sideFileTest } from "../../domain/side-files.js";
import type { SourceFile } from "../../domain/source-file.js";
import type { FileSourceSpec, TableOpenOptions, TableSourceSpec } from "../../ports/connector.js";
import type { ObjectStore } from "../../ports/object-store.js";
import { asFolder, suggestion } from "../../ports/settings.js";
import { download } from "../connections/store-files.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { type Inspection, inspectCopy, type ReadingOptions } from "./inspect-file.js";

const MOST_KEYS = 50_000;
const MOST_LOCATIONS = 1000;
/** The newest file up to the first size is read, or else the smallest, up to the second. */
const [SMALL_FILE, LARGEST_FILE] = [32e6, 500e6];

export interface SourceQuery extends ReadingOptions {
  /** The name of one of the config's sources. */
  readonly source: string;
  /** As an entity's: a folder of the source, or a table or view. Default: the source's root, or no table. */
  readonly location?: string;
  readonly globs?: readonly string[];
}

/** What a source has at a location, as far as it could be read. */
export interface SourceInspection {
  /** The folders directly in the location, or the source's tables and views, each as a `location`. At most 1,000. */
  readonly locations: readonly string[];
  /** The files that the globs select. `isPartial` if the listing stopped early. Null for a table source. */
  readonly files: { readonly count: number; readonly bytes: number; readonly isPartial: boolean } | null;
  /** One of those files, read whole. */
  readonly sample: Inspection | null;
  /** The table's, or the sample's. */
  readonly columns: Inspection["columns"];
  readonly error?: Failure;
}

type Found = { -readonly [Field in keyof SourceInspection]: SourceInspection[Field] };

/** Needs no entity and no state. Throws only for a bad query: what the source refuses is the result's `error`. */
export async function inspectSource(
  context: Pick<Context, "config" | "log" | "signal">,
  query: SourceQuery,
): Promise<SourceInspection> {
  const { config, signal } = context;
  const spec = sourceNamed(config, query.source);
  const found: Found = { locations: [], files: null, sample: null, columns: [] };
  if (!(spec instanceof FreshetError)) checkQuery(spec.holds, query);
  const options = { signal, concurrency: 1, scratch: tmpdir(), memoryLimit: config.memoryLimit };
  try {
    if (spec instanceof FreshetError) throw spec;
    await (spec.holds === "files"
      ? lookAtFolder(spec, query, options, found)
      : lookAtTable(spec, query, options, found));
    return found;
  } catch (error) {
    return { ...found, error: failureOf(context, error, `Inspecting the source ${quoted(query.source)}`) };
  }
}

function sourceNamed({ sources }: Config, name: string): FileSourceSpec | TableSourceSpec | FreshetError {
  const spec = sources.get(name);
  if (spec) return spec;
  throw new FreshetError("usage", `There is no source ${quoted(name)}.`, suggestion(name, [...sources.keys()]));
}

function checkQuery(holds: "files" | "tables", { location = "", globs = [] }: SourceQuery): void {
  const problem = location === "" ? undefined : locationProblem(location, holds);
  if (problem) throw new FreshetError("usage", `${quoted(location)} can't be a location.`, problem);
  if (holds === "tables" && globs.length > 0)
    throw new FreshetError("usage", "The source holds tables, and globs are about files.", "Remove them.");
  for (const one of globs) {
    const message = glob.safeParse(one).error?.issues[0]?.message;
    if (message) throw new FreshetError("usage", `${quoted(one)} can't be a glob.`, message);
  }
}

async function lookAtTable(
  spec: TableSourceSpec,
  { location }: SourceQuery,
  options: TableOpenOptions,
  found: Found,
): Promise<void> {
  const source = await spec.open(options);
  try {
    found.locations = (await source.locations?.(MOST_LOCATIONS)) ?? [];
    if (!location) return;
    const { columns } = await source.describe(location);
    found.columns = columns.map(({ name, type }) => ({ name, type: sqlType(type) }));
  } finally {
    await source.close();
  }
}

async function lookAtFolder(
  spec: FileSourceSpec,
  query: SourceQuery,
  options: TableOpenOptions,
  found: Found,
): Promise<void> {
  const { location = "", globs = [] } = query;
  const folder = asFolder(location);
  const store = await spec.open(options);
  try {
    await store.requireFolder?.(folder);
    const { folders, files, isPartial } = await listFolder(store, folder, globs);
    found.locations = folders;
    found.files = { count: files.length, bytes: files.reduce((sum, { size }) => sum + size, 0), isPartial };
    const sideFile = sideFileTest(globs);
    const sample = sampleOf(files.filter(({ key }) => !sideFile(key.slice(folder.length))));
    if (!sample) return;
    const key = sample.key.slice(folder.length);
    found.sample = await inspectCopy({ key, modified: sample.modified }, { ...query, ...options }, async (scratch) => {
      const path = join(scratch, "sample");
      await download(store, sample, path);
      return path;
    });
    found.columns = found.sample.columns;
  } finally {
    store.close();
  }
}

async function listFolder(
  store: ObjectStore,
  folder: string,
  globs: readonly string[],
): Promise<{ folders: string[]; files: SourceFile[]; isPartial: boolean }> {
  const { selects, reaches, prefixes } = selectionOf(globs);
  const isWanted = (key: string): boolean => (key.endsWith("/") ? reaches : selects)(key.slice(folder.length));
  const [folders, files] = [new Set<string>(), [] as SourceFile[]];
  let seen = 0;
  listing: for (const prefix of prefixes) {
    for await (const page of store.list(folder + prefix, isWanted)) {
      for (const file of page) {
        const slash = file.key.indexOf("/", folder.length);
        if (slash >= 0) folders.add(file.key.slice(0, slash + 1));
        if (isWanted(file.key)) files.push(file);
      }
      seen += page.length;
      if (seen > MOST_KEYS) break listing;
    }
  }
  return { folders: [...folders].sort().slice(0, MOST_LOCATIONS), files, isPartial: seen > MOST_KEYS };
}

function sampleOf(files: readonly SourceFile[]): SourceFile | undefined {
  const readable = files.filter(({ size, archived }) => size > 0 && archived !== "yes");
  const [newest] = readable
    .filter(({ size }) => size <= SMALL_FILE)
    .sort((a, b) => b.modified - a.modified || (a.key < b.key ? 1 : -1));
  const [smallest] = readable.sort((a, b) => a.size - b.size);
  if (newest || !smallest || smallest.size <= LARGEST_FILE) return newest ?? smallest;
  throw new FreshetError(
    "usage",
    `The smallest of ${counted(readable.length, "file")} has ${sizeOf(smallest.size)}, too much to fetch for a look at its columns.`,
    "Inspect a copy of one on this machine.",
  );
}
