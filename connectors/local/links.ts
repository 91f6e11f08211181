import { lstatSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { statusOf, unlessAbsent } from "./file-status.js";

/** A path without links, ending in a separator, with its bytes as Latin-1. Undefined if it leads nowhere. */
export function realPathOf(path: string | Buffer): string | undefined {
  const resolved = unlessAbsent(() => realpathSync.native(path, "latin1"));
  return resolved && join(resolved, sep);
}

/** Fails if a link on the way to `key` takes it out of `root`. The root itself may be a link. */
export function requireInside(root: string, key: string): void {
  const file = join(root, key);
  const real = realPathOf(file);
  // A path that is its own real path has no link in it.
  if (real === undefined || real === Buffer.from(file + sep).toString("latin1")) return;
  const realRoot = realPathOf(root) ?? "";
  if (real.startsWith(realRoot)) return;
  const leaves = (path: string): boolean => realPathOf(path)?.startsWith(realRoot) === false;
  const steps = key.split("/").map((_, at, names) => names.slice(0, at + 1).join("/"));
  const link = steps.find((step) => lstatSync(join(root, step)).isSymbolicLink() && leaves(join(root, step))) ?? key;
  throw linkLeaves(root, link, statusOf(join(root, link))?.isDirectory() === true);
}

export function linkLeaves(root: string, key: string, isFolder: boolean, where = "outside the source"): FreshetError {
  return new FreshetError(
    "accessDenied",
    `${quoted(key)} in ${root} is a link to a ${isFolder ? "folder" : "file"} ${where}, so it isn't read.`,
    `Remove the link, exclude ${isFolder ? "all that is under it" : "it"} with a ! glob, or set followLinks: true on the source.`,
  );
}
