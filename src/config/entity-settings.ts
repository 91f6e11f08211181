import { FILE_DETAILS, LOADED_AT } from "../domain/added-columns.js";
import { hasName } from "../domain/entitlement.js";
import { foldName } from "../domain/type-model.js";
import type { Checker } from "./checker.js";
import type { EntitySettings } from "./schema.js";
import { checkOwnName, checkShaping } from "./shaping.js";
import type { Path } from "./yaml-file.js";

/** A column's name, and where it is written. */
type Mention = readonly [name: string, at: Path];

/** The checks that need no source or share, and so hold for a dataset too. */
export function checkSettings(settings: EntitySettings, at: Path, checker: Checker): void {
  const keysOf = (setting: "columns" | "where" | "mask" | "rename"): Mention[] =>
    Object.keys(settings[setting] ?? {}).map((name) => [name, [...at, setting, name]]);
  const selected = (settings.select ?? []).map((name, index): Mention => [name, [...at, "select", index]]);

  for (const mentions of [keysOf("columns"), keysOf("where"), keysOf("mask"), keysOf("rename"), selected])
    checkRepeats(mentions, checker);
  const own = selected.filter(([name]) => !hasName([...FILE_DETAILS, LOADED_AT], name));
  if (own.length === 0 && selected.length > 0) {
    checker.error([...at, "select"], "This names only columns that Freshet adds. Name one of the source's too.");
  }
  for (const [name, path] of [...own, ...keysOf("where"), ...keysOf("mask")]) checkOwnName(name, path, checker);
  checkShaping(settings, at, checker);
  for (const [, path] of selected.filter(([name]) => /[*,]/.test(name))) {
    checker.warn(path, "This is read as one column's name. List each column by itself, as in [id, region].");
  }

  const { where = {}, ...rest } = settings;
  const parts = [
    ...Object.entries(rest).map(([name, value]) => ({ path: [name], written: value })),
    ...Object.entries(where).map(([name, values]) => ({ path: ["where", name], written: [name, values] })),
  ];
  for (const { path } of parts.filter(({ written }) => /\$\{\w+\}/.test(JSON.stringify(written) ?? ""))) {
    checker.warn(
      [...at, ...path],
      "Variables are read under sources, shares, alerts and workers only, so here one is plain text. Write the value out.",
    );
  }
}

function checkRepeats(mentions: readonly Mention[], checker: Checker): void {
  const seen = new Set<string>();
  for (const [name, at] of mentions) {
    if (seen.has(foldName(name))) {
      checker.error(at, "Names the same column as an earlier entry, since case is ignored. Remove one.");
    }
    seen.add(foldName(name));
  }
}
