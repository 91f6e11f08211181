import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { sep } from "node:path";
import { FreshetError } from "../../src/domain/errors.js";

export const MAX_NAME_BYTES = 255;
const TEMPORARY_NAME = /^\.freshet-[0-9a-f-]{36}\.tmp$/;
const ESCAPED_BYTE = /\0([89A-F][0-9A-F])/g;

export function temporaryName(): string {
  return `.freshet-${randomUUID()}.tmp`;
}

export function isTemporaryName(name: string): boolean {
  return TEMPORARY_NAME.test(name);
}

/**
 * A file name as it appears in a key. In a name that isn't UTF-8, each byte beyond ASCII becomes a NUL and two hex
 * digits: no real name holds a NUL, so the key is unique, and globs still see its extension.
 */
export function decodeName(name: Buffer): string {
  if (isUtf8(name)) return name.toString();
  return name
    .toString("latin1")
    .replace(/[\x80-\xff]/g, (byte) => `\0${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** Why `key` can never be a file's path in a folder. Undefined if it can. */
export function keyFault(key: string): string | undefined {
  if (key.search(ESCAPED_BYTE) >= 0 || /\p{Surrogate}/u.test(key)) return "its name isn't valid UTF-8";
  if (key.includes("\0")) return "it has a NUL character";
  if (sep !== "/" && key.includes(sep)) return `it has a "${sep}"`;
  for (const name of key.split("/")) {
    if (name === "") return 'it has an empty segment (a leading, trailing or doubled "/")';
    if (name === "." || name === "..") return `it has a "${name}" segment`;
    if (Buffer.byteLength(name) > MAX_NAME_BYTES) return `it has a segment of more than ${MAX_NAME_BYTES} bytes`;
    if (isTemporaryName(name)) return "it is named like one of Freshet's temporary files";
  }
  return undefined;
}

export function requireHoldable(root: string, key: string): void {
  const fault = keyFault(key);
  if (fault !== undefined) throw badKey(root, key, fault);
}

export function badKey(root: string, key: string, reason: string): FreshetError {
  const shown = JSON.stringify(key).replace(/\\u0000(?=[89A-F][0-9A-F])/g, "\\x");
  return new FreshetError(
    "badKey",
    `${shown} can't be used as a file in ${root}: ${reason}.`,
    "Rename it in the source, or exclude it with a glob.",
  );
}
