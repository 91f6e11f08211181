import { type Stats, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { type Entity, type Route, type Scope, select } from "../../config/config.js";
import { inSourceNames, nameUnder } from "../../domain/column-renames.js";
import { DEFAULTS, type Definition, isKeyed } from "../../domain/definition.js";
import { explain, FreshetError } from "../../domain/errors.js";
import type { FileOptions } from "../../domain/file-options.js";
import { listed, quoted } from "../../domain/phrases.js";
import { overridesOf } from "../../domain/schema.js";
import { identifyingColumns } from "../../domain/spelling.js";
import { foldName, TEXT } from "../../domain/type-model.js";
import type { Connectors } from "../../ports/connector.js";
import type { FilePreview } from "../../workbench/read/preview-file.js";
import { Workbench } from "../../workbench/session/workbench.js";
import { type EngineOptions, watchFor } from "../context/engine-options.js";
import { describeMissing, missingColumns } from "../schema/missing-columns.js";

const USUAL_ROWS = 10;

export interface ReadingOptions {
  /** These outrank the entity's, one setting or column at a time. */
  readonly fileOptions?: FileOptions;
  readonly columns?: Readonly<Record<string, string>>;
  /** How many rows to give. Default: 10. */
  readonly rows?: number;
}

export interface InspectOptions extends ReadingOptions, Pick<EngineOptions, "config" | "environment" | "signal"> {
  /** The one entity whose settings apply. Without it, no config is read. */
  readonly scope?: Scope;
}

export interface Inspection extends FilePreview {
  readonly file: string;
}

/** Reads a whole file as a first backfill would, in a temporary folder. Throws a `FreshetError` if the file is bad. */
export async function inspectWith(connectors: Connectors, path: string, options: InspectOptions): Promise<Inspection> {
  const { mtimeMs } = statFile(path);
  const entity = options.scope && entityIn(connectors, options, options.scope);
  return inspectCopy({ key: path, modified: mtimeMs }, options, async () => path, entity);
}

/** The same for a file of any store. `fetch` gives its local path, and may download it to the folder that it is given. */
export async function inspectCopy(
  file: { readonly key: string; readonly modified: number },
  options: ReadingOptions & { readonly signal?: AbortSignal; readonly memoryLimit?: number },
  fetch: (folder: string) => Promise<string>,
  entity?: ReturnType<typeof entityIn>,
): Promise<Inspection> {
  const inherited = entity ? inSourceNames(entity.route.definition) : NO_ENTITY;
  const columns = [...Object.entries(inherited.columns), ...Object.entries(options.columns ?? {})];
  const definition = {
    ...inherited,
    columns: Object.fromEntries(new Map(columns.map((column) => [foldName(column[0]), column])).values()),
  };
  const request = {
    options: { ...definition.fileOptions, ...options.fileOptions },
    overrides: overridesOf(definition),
    identifying: identifyingColumns(definition),
    keys: isKeyed(definition.pattern) ? definition.primaryKeys : [],
    rename: definition.rename,
    filters: Object.keys(definition.where),
  };
  const { previewFile } = await import("../../workbench/read/preview-file.js");
  const bench = await Workbench.open(tmpdir(), { signal: options.signal, memoryLimit: options.memoryLimit });
  try {
    const local = { ...file, path: await fetch(bench.folder) };
    const preview = await previewFile(bench, local, request, options.rows ?? USUAL_ROWS);
    const named = preview.columns.map(({ name }) => ({ name: nameUnder(definition.rename, name), type: TEXT }));
    const missing = entity && named.length > 0 ? missingColumns(entity.route, entity, named) : [];
    return { file: file.key, ...preview, warnings: [...preview.warnings, ...missing.map(describeMissing)] };
  } finally {
    await bench.close();
  }
}

const NO_ENTITY: Definition = { ...DEFAULTS, pattern: "append", sourceLocation: "", shareLocation: "" };

function statFile(path: string): Stats {
  let stats: Stats | undefined;
  try {
    stats = statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    throw explain(error, `Reading ${quoted(path)}`);
  }
  if (stats?.isFile()) return stats;
  const problem = stats ? `${quoted(path)} is not a file.` : `There is no file ${quoted(path)}.`;
  throw new FreshetError("usage", problem, "Give the path of one file on this machine.");
}

function entityIn(connectors: Connectors, options: EngineOptions, scope: Scope): Entity & { readonly route: Route } {
  const selected = select(watchFor(connectors, options).latest(), scope);
  const [only, ...others] = selected;
  if (!only || others.length > 0) {
    const names = listed(selected.map(({ transfer, entity }) => `${transfer.name}.${entity.name}`));
    const problem = only ? `Several entities could apply: ${names}.` : "There is no entity to take settings from.";
    throw new FreshetError("usage", problem, "Name one transfer and one entity.");
  }
  const { route } = only.entity;
  if (route instanceof FreshetError) throw route;
  return { ...only.entity, route };
}
