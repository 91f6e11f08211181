import { createHash } from "node:crypto";
import { parseOverride, sqlType } from "./column-type.js";
import { canonicalCriterion } from "./criteria.js";
import type { Entitlement } from "./entitlement.js";
import type { ExportOptions, FileOptions } from "./file-options.js";
import { canonicalGlobs } from "./globs.js";
import { type Masks, strongestMasks } from "./masks.js";
import { foldName } from "./type-model.js";
import { hashedView, type View, viewChanges } from "./view.js";

export const PATTERNS = ["mirror", "append", "merge", "replaceGroups", "overwrite"] as const;
export type Pattern = (typeof PATTERNS)[number];

export const FILE_ORDERS = ["modified", "name"] as const;

/** Without `values`, the flag means "is true". */
export interface DeleteFlag {
  readonly column: string;
  readonly values?: readonly string[];
}

/** The settings that decide an entity's data. When one changes, its name is the code of the `Reason` to backfill. */
export interface Definition extends Entitlement {
  readonly sourceLocation: string;
  readonly shareLocation: string;
  readonly pattern: Pattern;
  readonly primaryKeys: readonly string[];
  readonly cursor: string | null;
  readonly deleteFlags: readonly DeleteFlag[];
  readonly fileOptions: FileOptions;
  /** How a file share gets rows, where `fileOptions` doesn't say: see `exportOptions`. Null for a table share, and for copies of files. */
  readonly export: ExportOptions | null;
  readonly fileOrder: (typeof FILE_ORDERS)[number];
  readonly columns: Readonly<Record<string, string>>;
  readonly globs: readonly string[];
  /** Globs for the files that have the whole table. */
  readonly snapshots: readonly string[];
  readonly mask: Masks;
  /** Each column's name, by its name in the source. */
  readonly rename: Readonly<Record<string, string>>;
  readonly version: string | null;
  /** Observed, not configured. Null unless the source is a view, or a table under row security. */
  readonly view: View | null;
}

export type Field = keyof Definition;

/** The value of each setting that is absent: from the YAML, or from a baseline stored before the setting existed. */
export const DEFAULTS = {
  primaryKeys: [],
  cursor: null,
  deleteFlags: [],
  fileOptions: {},
  export: null,
  fileOrder: "modified",
  columns: {},
  globs: [],
  snapshots: [],
  select: null,
  exclude: [],
  where: {},
  mask: {},
  rename: {},
  version: null,
  view: null,
} as const satisfies Partial<Definition>;

const same = <Value>(value: Value): Value => value;
const asSet = (values: readonly string[]): string[] => [...new Set(values)].sort();

/** Two values of a field mean the same when its normaliser gives the same JSON for both. */
const NORMALISERS: { readonly [F in Field]: (value: Definition[F]) => unknown } = {
  sourceLocation: same,
  shareLocation: same,
  pattern: same,
  primaryKeys: (keys) => asSet(keys.map(foldName)),
  cursor: (cursor) => cursor && foldName(cursor),
  deleteFlags: (flags) =>
    asSet(
      flags.flatMap(({ column, values }) =>
        (values ?? [null]).map((value) => JSON.stringify([foldName(column), value])),
      ),
    ),
  fileOptions: ({ nullValues, ...options }) => ({
    ...options,
    nullValues: nullValues?.length ? asSet(nullValues) : undefined,
  }),
  export: (options) => options && { format: "parquet", ...options },
  fileOrder: same,
  columns: (columns) =>
    Object.fromEntries(
      Object.entries(columns).map(([name, spelling]) => {
        const type = parseOverride(spelling);
        return [foldName(name), type ? `${sqlType(type)}${type.fractionDigits ?? ""}` : spelling];
      }),
    ),
  globs: canonicalGlobs,
  snapshots: asSet,
  select: (names) => names && asSet(names.map(foldName)),
  exclude: (names) => asSet(names.map(foldName)),
  where: (where) =>
    Object.fromEntries(Object.entries(where).map(([name, one]) => [foldName(name), canonicalCriterion(one)])),
  mask: (masks) => Object.fromEntries(Object.entries(masks).map(([name, mask]) => [foldName(name), mask])),
  rename: (names) => Object.fromEntries(Object.entries(names).map(([source, name]) => [foldName(source), name])),
  version: same,
  view: same,
};

export const FIELDS = Object.keys(NORMALISERS) as Field[];

export function canonicalValue<F extends Field>(field: F, value: Definition[F]): string {
  return JSON.stringify(NORMALISERS[field](value), (_key, part: unknown) =>
    part !== null && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
}

export function changedFields(before: Definition, after: Definition): Field[] {
  return FIELDS.filter((field) =>
    field === "view"
      ? viewChanges(before.view, after.view).length > 0
      : !meansTheSame(field, before[field], after[field]),
  );
}

/** Most values that are compared are written alike, which is far quicker to tell than their canonical forms. */
function meansTheSame<F extends Field>(field: F, a: Definition[F], b: Definition[F]): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b) || canonicalValue(field, a) === canonicalValue(field, b);
}

/** A fingerprint that stays the same when a view is only re-created, for example by a nightly job. */
export function contentFingerprint(definition: Definition): string {
  const { view } = definition;
  return fingerprintOf(view ? { ...definition, view: { ...view, identity: null } } : definition);
}

/** No definition is ever changed, and the config's are fingerprinted at every poll. */
const fingerprints = new WeakMap<Definition, string>();

/**
 * The SHA-256 of a definition. Defaults are left out, so that a release which adds a setting changes no fingerprint.
 */
export function fingerprintOf(definition: Definition): string {
  const fingerprint = fingerprints.get(definition) ?? hashOf(definition);
  fingerprints.set(definition, fingerprint);
  return fingerprint;
}

function hashOf(given: Definition): string {
  const definition = { ...given, view: hashedView(given.view) };
  const spelled = new Set(changedFields({ ...definition, ...DEFAULTS }, definition));
  const members = FIELDS.filter((field) => spelled.has(field) || !(field in DEFAULTS))
    .sort()
    .map((field) => `"${field}":${canonicalValue(field, definition[field])}`);
  return createHash("sha256")
    .update(`{${members.join(",")}}`)
    .digest("hex");
}

/**
 * The definition that a sync uses: the current one, with the baseline's settings for replacing rows. An edit to those
 * settings then destroys nothing.
 */
export function syncDefinition(baseline: Definition, current: Definition): Definition {
  const mask = strongestMasks(baseline.mask, current.mask);
  if (baseline.pattern === "overwrite" && current.pattern === "overwrite") return { ...current, mask };
  const { pattern, primaryKeys, cursor, deleteFlags, fileOrder, snapshots } = baseline;
  return { ...current, mask, pattern, primaryKeys, cursor, deleteFlags, fileOrder, snapshots, export: baseline.export };
}

/** How an unload's parts are written. A table source has no files to read, so its `fileOptions` may say. */
export function exportOptions(definition: Definition): ExportOptions {
  return definition.export ?? definition.fileOptions;
}

/** A definition in the config's words. To the engine, `pattern: changes` is a `merge` whose `export` has `changes`. */
export interface WrittenDefinition extends Omit<Definition, "pattern" | "export"> {
  readonly pattern: Pattern | "changes";
  readonly export: Omit<ExportOptions, "changes"> | null;
}

export function asWritten(definition: Definition): WrittenDefinition {
  if (!definition.export?.changes) return definition;
  const { changes: _changes, ...options } = definition.export;
  return { ...definition, pattern: "changes", export: options };
}

/** Two definitions of an entity in the config's words, and the settings in which they then differ. */
export function writtenEdit(
  before: Definition,
  after: Definition,
): { readonly was: WrittenDefinition; readonly is: WrittenDefinition; readonly fields: Field[] } {
  const isOfChanges = before.shareLocation === after.shareLocation && (before.export?.changes ?? after.export?.changes);
  // Under any other pattern, a table's `export` is kept as its `fileOptions`.
  const written = (one: Definition): WrittenDefinition =>
    asWritten(isOfChanges && !one.export ? { ...one, fileOptions: {}, export: one.fileOptions } : one);
  const [was, is] = [written(before), written(after)];
  const differing = changedFields({ ...was, pattern: "merge" }, { ...is, pattern: "merge" });
  const fields = FIELDS.filter((field) =>
    field === "pattern" ? was.pattern !== is.pattern : differing.includes(field),
  );
  return { was, is, fields };
}

export function isKeyed(pattern: Pattern): boolean {
  return pattern === "merge" || pattern === "replaceGroups";
}

/** Whether a setting is one of those that make up a `ColumnSelection`. */
export function isOfColumns(setting: string): setting is "select" | "exclude" {
  return setting === "select" || setting === "exclude";
}
