import { createHash, randomUUID } from "node:crypto";

export const LOG = "_delta_log/";
export const CHANGE_DATA = "_change_data/";
export const LAST_CHECKPOINT = `${LOG}_last_checkpoint`;

/** The record of the last clean-up, in a target's part of the private place. No generation's name has a dot. */
export const TIDIED = "tidied.json";

const MAX_FOLDER_BYTES = 200;
const OWN_FILE = /^(?:_change_data\/)?freshet-(\d+)-[0-9a-f-]{36}\.(parquet|json)$/;
const TEMPORARY = /(^|\/)\.freshet-[0-9a-f-]{36}\.tmp$/;
const LOG_FILE = /^_delta_log\/(\d{20})\.(.+)$/;

/**
 * A target's folder: its own name, or a hashed one if some store couldn't hold that or it would lead out of the store.
 */
export function folderOf(target: string): string {
  const isPlain = (name: string): boolean => /^[^.]/.test(name) && `${name}/` !== LOG;
  const fits = Buffer.byteLength(target) <= MAX_FOLDER_BYTES && !/[\\\p{Cc}\p{Surrogate}]/u.test(target);
  if (fits && target.split("/").every(isPlain)) return `${target}/`;
  const hash = createHash("sha256").update(target).digest("hex").slice(0, 16);
  return `${target.replace(/\W/g, "_").slice(0, 40)}-${hash}/`;
}

/**
 * A name for a file that the commit of `version` will add. Once another commit has taken that version, the file is
 * known to be abandoned.
 */
export function newName(version: number, extension: "parquet" | "json" = "parquet"): string {
  return `freshet-${version}-${randomUUID()}.${extension}`;
}

/** The version in a name from `newName`. Undefined for a file that Freshet didn't write. */
export function stagedVersionOf(name: string): number | undefined {
  const version = OWN_FILE.exec(name)?.[1];
  return version === undefined ? undefined : Number(version);
}

/** Whether a key is that of a temporary file, which a store leaves when it is killed in a write. */
export function isTemporary(key: string): boolean {
  return TEMPORARY.test(key);
}

export function commitKey(version: number): string {
  return `${LOG}${String(version).padStart(20, "0")}.json`;
}

export function checkpointKey(version: number): string {
  return commitKey(version).replace(/json$/, "checkpoint.parquet");
}

/** Parses the key of a numbered file of the log. `suffix` is like `json` or `checkpoint.parquet`. */
export function parseLogKey(key: string): { readonly version: number; readonly suffix: string } | undefined {
  const [, version, suffix] = LOG_FILE.exec(key) ?? [];
  return suffix === undefined ? undefined : { version: Number(version), suffix };
}
