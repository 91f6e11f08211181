import { ADDED_PREFIX } from "../domain/added-columns.js";
import { foldName } from "../domain/column-type.js";
import { DEFAULTS, isKeyed, type Pattern } from "../domain/definition.js";
import { FreshetError } from "../domain/errors.js";
import type { ShareSpec, SourceSpec } from "../ports/connector.js";
import { asFolder } from "../ports/settings.js";
import type { Checker } from "./checker.js";
import type { Route } from "./config.js";
import type { Connection } from "./connections.js";
import type { EntitySettings } from "./schema.js";
import type { Path } from "./yaml-file.js";

const PATTERNS_INTO: Readonly<Record<ShareSpec["holds"], readonly Pattern[]>> = {
  files: ["mirror", "append"],
  tables: ["append", "merge", "replaceGroups", "overwrite"],
};

const ROW_SETTINGS = ["primaryKeys", "cursor", "deleteFlags", "fileOptions", "fileOrder", "columns"] as const;

export interface Ends {
  readonly source: Connection<SourceSpec>;
  readonly share: Connection<ShareSpec>;
}

/** Checks an entity's settings against each other and against its source and share, and fills in the defaults. */
export function resolveRoute(
  name: string,
  settings: EntitySettings,
  ends: Ends,
  at: Path,
  checker: Checker,
): Route | FreshetError {
  const into = ends.share.holds;
  const pattern = settings.pattern ?? (into === "files" ? "mirror" : settings.primaryKeys?.length ? "merge" : "append");
  const location = asFolder(settings.location);
  const target = into === "files" ? asFolder(settings.target ?? name) : (settings.target ?? name).replace(/\/+$/, "");

  checkPattern(pattern, settings, into, at, checker);
  checkColumns(Object.keys(settings.columns ?? {}), [...at, "columns"], checker);
  checkFolder(location, [...at, "location"], checker);
  if (/[*?]/.test(location))
    checker.warn([...at, "location"], "A location is a folder, never a glob. Use globs for wildcards.");
  if (into === "files") checkFolder(target, [...at, "target"], checker);
  else if (foldName(target) === "" || foldName(target).startsWith(ADDED_PREFIX)) {
    checker.error([...at, "target"], `A table's name can't be empty or start with ${ADDED_PREFIX}. Choose another.`);
  }
  if (/\$\{\w+\}/.test(JSON.stringify(settings))) {
    checker.warn(
      at,
      "Variables are read under sources and shares only, so here one is plain text. Write the value out.",
    );
  }

  const { spec: source } = ends.source;
  const { spec: share } = ends.share;
  if (source instanceof FreshetError) return source;
  if (share instanceof FreshetError) return share;
  return {
    source,
    share,
    location,
    target,
    definition: {
      sourceLocation: source.locate(location).place,
      shareLocation: share.locate(target).place,
      pattern,
      primaryKeys: settings.primaryKeys ?? DEFAULTS.primaryKeys,
      cursor: settings.cursor ?? DEFAULTS.cursor,
      deleteFlags: settings.deleteFlags ?? DEFAULTS.deleteFlags,
      fileOptions: settings.fileOptions ?? DEFAULTS.fileOptions,
      fileOrder: settings.fileOrder ?? DEFAULTS.fileOrder,
      columns: settings.columns ?? DEFAULTS.columns,
      globs: settings.globs ?? DEFAULTS.globs,
      version: settings.version ?? DEFAULTS.version,
    },
  };
}

function checkPattern(
  pattern: Pattern,
  settings: EntitySettings,
  into: ShareSpec["holds"],
  at: Path,
  checker: Checker,
): void {
  const given = (field: (typeof ROW_SETTINGS)[number]): boolean =>
    settings[field] !== undefined && JSON.stringify(settings[field]) !== JSON.stringify(DEFAULTS[field]);

  if (!PATTERNS_INTO[into].includes(pattern)) {
    checker.error(
      [...at, "pattern"],
      `A share of ${into} can't use ${pattern}. Use one of: ${PATTERNS_INTO[into].join(", ")}.`,
    );
  } else if (isKeyed(pattern) && !given("primaryKeys")) {
    checker.error([...at, "pattern"], `${pattern} needs primaryKeys. Add them, or use append.`);
  }

  if (into === "files") {
    for (const field of ROW_SETTINGS.filter(given)) {
      checker.error(
        [...at, field],
        "A file share gets files byte for byte, so this can't apply. Remove it, or use a table share.",
      );
    }
    return;
  }
  const idle =
    pattern === "merge"
      ? []
      : isKeyed(pattern)
        ? (["cursor"] as const)
        : (["primaryKeys", "cursor", "deleteFlags"] as const);
  for (const field of idle.filter(given)) {
    checker.warn([...at, field], `This has no effect under ${pattern}. Remove it, or use merge with primaryKeys.`);
  }
}

function checkColumns(names: readonly string[], at: Path, checker: Checker): void {
  const folded = names.map(foldName);
  for (const name of names.filter((one, index) => folded.indexOf(foldName(one)) < index)) {
    checker.error([...at, name], "Names the same column as an earlier entry, since case is ignored. Remove one.");
  }
}

function checkFolder(folder: string, at: Path, checker: Checker): void {
  if (folder.includes("\0")) checker.error(at, "A folder's name can't contain a NUL character. Remove it.");
  if (folder.split("/").some((segment) => segment === ".." || segment === ".")) {
    checker.error(at, "A folder here can't contain . or .. as a step. Name one inside the source or share.");
  }
}
