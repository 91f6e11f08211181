import { ADDED_PREFIX } from "../domain/added-columns.js";
import { DELETE_EVENTS, LOG_POSITION, readsChangeEvents } from "../domain/change-events.js";
import { DEFAULTS, type Pattern } from "../domain/definition.js";
import { FreshetError } from "../domain/errors.js";
import { parseTableName } from "../domain/table-name.js";
import { foldName } from "../domain/type-model.js";
import type { ShareSpec, SourceSpec } from "../ports/connector.js";
import { asFolder } from "../ports/settings.js";
import type { Checker } from "./checker.js";
import type { Route } from "./config.js";
import type { Connection } from "./connections.js";
import { resolvePattern } from "./directions.js";
import { resolveFormats } from "./export.js";
import type { EntitySettings } from "./schema.js";
import { selectionIn } from "./shaping.js";
import { whereInTimezone } from "./where.js";
import type { Path } from "./yaml-file.js";

export interface TransferConnections {
  readonly source: Connection<SourceSpec>;
  readonly share: Connection<ShareSpec>;
}

/** Checks an entity's settings against each other and against its source and share, and fills in the defaults. */
export function resolveRoute(
  name: string,
  settings: EntitySettings,
  ends: TransferConnections & { readonly timezone?: string },
  at: Path,
  checker: Checker,
): Route | FreshetError {
  const into = ends.share.holds;
  const from = ends.source.holds;
  const pattern = resolvePattern(settings, `${from} to ${into}`, at, checker);
  const location =
    from === "files"
      ? sourceFolder(settings.location, [...at, "location"], checker)
      : sourceTable(settings.location || name, [...at, "location"], checker);
  const target = into === "files" ? asFolder(settings.target ?? name) : (settings.target ?? name).replace(/\/+$/, "");

  if (into === "files") checkFolder(target, [...at, "target"], checker);
  else if (foldName(target) === "" || foldName(target).startsWith(ADDED_PREFIX)) {
    checker.error([...at, "target"], `A table's name can't be empty or start with ${ADDED_PREFIX}. Choose another.`);
  }

  const { spec: source } = ends.source;
  const { spec: share } = ends.share;
  if (from === "tables" && settings.changes === "log") checkLog(settings, pattern, source, at, checker);
  if (source instanceof FreshetError) return source;
  if (share instanceof FreshetError) return share;
  const { lookback, readyWhen, partition, onBadFile, optionalColumns, reconcile, onDeleted, changes } = settings;
  const hasEvents = readsChangeEvents(settings);
  const ttl = source.holds === "tables" ? (settings.ttl ?? source.ttl) : undefined;
  return {
    source,
    sourceId: ends.source.id,
    share,
    location,
    target,
    definition: {
      sourceLocation: source.locate(location).place,
      shareLocation: share.locate(target).place,
      pattern,
      primaryKeys: settings.primaryKeys ?? DEFAULTS.primaryKeys,
      cursor: hasEvents ? LOG_POSITION : (settings.cursor ?? DEFAULTS.cursor),
      deleteFlags: [...(hasEvents ? [DELETE_EVENTS] : []), ...(settings.deleteFlags ?? DEFAULTS.deleteFlags)],
      ...resolveFormats(settings, { from, into }),
      snapshots: settings.snapshots ?? DEFAULTS.snapshots,
      fileOrder: settings.fileOrder ?? DEFAULTS.fileOrder,
      columns: settings.columns ?? DEFAULTS.columns,
      globs: settings.globs ?? DEFAULTS.globs,
      ...selectionIn(settings),
      where: whereInTimezone(settings.where ?? DEFAULTS.where, ends.timezone),
      mask: settings.mask ?? DEFAULTS.mask,
      rename: settings.rename ?? DEFAULTS.rename,
      version: settings.version ?? DEFAULTS.version,
      view: DEFAULTS.view,
    },
    ...(from === "tables" && into === "files" && { exportSetting: settings.fileOptions ? "fileOptions" : "export" }),
    reading: {
      exclude: settings.exclude,
      lookback,
      readyWhen,
      partition,
      onBadFile,
      optionalColumns,
      reconcile,
      ttl,
      onDeleted,
      changes,
      sameDateSnapshots: settings.sameDateSnapshots,
      partialSnapshots: settings.partialSnapshots,
    },
  };
}

function checkLog(
  { reconcile }: EntitySettings,
  pattern: Pattern,
  source: SourceSpec | FreshetError,
  at: Path,
  checker: Checker,
): void {
  const refuse = (message: string): void => checker.error([...at, "changes"], message);
  if (!(source instanceof FreshetError) && source.holds === "tables" && !source.log)
    refuse("Only a PostgreSQL source has a log to read. Remove this.");
  else if (pattern === "overwrite")
    refuse("overwrite reads the whole table each time. Remove this, or add primaryKeys or a cursor.");
  else if (reconcile === "always")
    checker.warn(
      [...at, "reconcile"],
      "Each sync then compares the whole table, and the log saves nothing. Give a duration, or remove this.",
    );
}

function sourceFolder(written: string, at: Path, checker: Checker): string {
  checkFolder(asFolder(written), at, checker);
  if (/[*?]/.test(written)) checker.warn(at, "A location is a folder, never a glob. Use globs for wildcards.");
  return asFolder(written);
}

function sourceTable(written: string, at: Path, checker: Checker): string {
  const problem = locationProblem(written, "tables");
  if (problem) checker.error(at, problem);
  return written;
}

function checkFolder(folder: string, at: Path, checker: Checker): void {
  const problem = locationProblem(folder, "files");
  if (problem) checker.error(at, problem);
}

/** Why some text can't name a folder within a store, or a table. */
export function locationProblem(written: string, holds: SourceSpec["holds"]): string | undefined {
  if (holds === "tables") {
    const expected = "Expected name or schema.name. Put a part that has a dot or a quote in double quotes.";
    return parseTableName(written) ? undefined : expected;
  }
  if (written.includes("\0")) return "A folder's name can't contain a NUL character. Remove it.";
  const steps = asFolder(written).split("/");
  return steps.some((step) => step === ".." || step === ".")
    ? "A folder here can't contain . or .. as a step. Name one inside the source or share."
    : undefined;
}
