import { type BigIntStats, type Dir, lstatSync, opendirSync } from "node:fs";
import { sep } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { explain, FreshetError } from "../../src/domain/errors.js";
import type { SourceFile } from "../../src/domain/source-file.js";
import { statusOf, toSourceFile, unlessAbsent } from "./file-status.js";
import { decodeName, isTemporaryName, keyFault } from "./keys.js";
import { linkLeaves, realPathOf } from "./links.js";

const PAGE_SIZE = 1000;
/** The longest tick of a file system's clock, in milliseconds: where it keeps whole seconds, and where it keeps fractions. */
const TICKS = { coarse: 2000, fine: 20 } as const;
const SEPARATOR = Buffer.from(sep);

interface WalkedFolder {
  /** Bytes, so that a name that isn't UTF-8 can still be reached. Ends with a separator. */
  readonly path: Buffer;
  /** Empty, or ends with "/". */
  readonly key: string;
  /** The real paths of this folder and of those walked through to reach it. */
  readonly trail: readonly string[];
}

export interface ListOptions {
  readonly signal: AbortSignal;
  /**
   * Gives each file only after the file system's clock has ticked past its last change, so that a later write gives
   * another version.
   */
  readonly awaitsTick?: boolean;
  /**
   * If set, no link out of the root is followed, and one for whose key it returns true fails the listing. A folder's
   * key ends in "/".
   */
  readonly refusesLink?: (key: string) => boolean;
  /** A link to an address for which this returns true counts as a link out of the root. */
  readonly isForOthers?: (address: string) => boolean;
  /** Asked before a link is followed. It returns false if the link leads to a network mount that would block the walk. */
  readonly linkAnswers?: (path: string) => boolean;
  /** Called for each entry. */
  readonly onProgress: () => void;
}

interface Walk extends ListOptions {
  readonly root: string;
  readonly prefix: string;
  /** When the file system's clock will have ticked past the latest change to a listed file. */
  tickEndsAt: number;
}

/**
 * The files under `root` whose keys start with `prefix`. The walk is synchronous, which is several times faster than
 * a trip to the thread pool per file, and gives way to the event loop after each page's worth of entries.
 */
export async function* listFiles(root: string, prefix: string, options: ListOptions): AsyncGenerator<SourceFile[]> {
  const { signal } = options;
  const scope = { ...options, root, prefix, tickEndsAt: 0 };
  signal.throwIfAborted();
  const base = prefix.slice(0, prefix.lastIndexOf("/") + 1);
  if (base !== "" && keyFault(base.slice(0, -1)) !== undefined) return;
  const start = descendTo(scope, base);
  if (start === undefined) return;

  let page: SourceFile[] = [];
  /** The pages that wait for a tick, while the walk goes on. */
  const held: { readonly page: SourceFile[]; readonly until: number }[] = [];
  let entries = 0;
  for (const file of walk(start, scope, start)) {
    options.onProgress();
    if (file !== undefined) page.push(file);
    if (++entries % PAGE_SIZE !== 0) continue;
    if (page.length > 0) held.push({ page, until: options.awaitsTick ? scope.tickEndsAt : 0 });
    page = [];
    for (let [first] = held; first && first.until <= Date.now(); [first] = held) {
      held.shift();
      yield first.page;
    }
    await setImmediate();
    signal.throwIfAborted();
  }
  requireStillThere(start);
  const left = scope.tickEndsAt - Date.now();
  if (options.awaitsTick && left > 0) await setTimeout(left, undefined, { signal });
  for (const one of held) yield one.page;
  if (page.length > 0) yield page;
}

/** Yields once per entry, with undefined for one that isn't a listed file. */
function* walk(folder: WalkedFolder, scope: Walk, start: WalkedFolder): Generator<SourceFile | undefined> {
  for (const rawName of namesIn(folder.path)) {
    const name = decodeName(rawName);
    const key = folder.key + name;
    if (!key.startsWith(scope.prefix) || isTemporaryName(name)) {
      yield undefined;
      continue;
    }
    const path = Buffer.concat([folder.path, rawName]);
    const status = statusWithin(scope, folder, path, key);
    if (status === undefined) requireStillThere(start);
    else if (status.isFile()) noteTick(scope, status);
    yield status?.isFile() ? toSourceFile(key, status) : undefined;
    const child = status?.isDirectory() ? enter(path, `${key}/`, folder.trail) : undefined;
    if (child !== undefined) yield* walk(child, scope, start);
  }
}

function noteTick(scope: Walk, { ctimeMs, ctimeNs }: BigIntStats): void {
  const [changedAt, now] = [Number(ctimeMs), Date.now()];
  const tick = ctimeNs % 1_000_000_000n === 0n ? TICKS.coarse : TICKS.fine;
  // A time further ahead is from another machine's clock, which says nothing of when its tick ends.
  if (changedAt <= now + tick) scope.tickEndsAt = Math.max(scope.tickEndsAt, Math.min(changedAt, now) + tick);
}

/** Undefined for an entry that leads nowhere, and for a link that isn't followed. */
function statusWithin(
  { root, refusesLink, isForOthers, linkAnswers }: Walk,
  { trail }: WalkedFolder,
  path: Buffer,
  key: string,
): BigIntStats | undefined {
  const own = unlessAbsent(() => lstatSync(path, { bigint: true, throwIfNoEntry: false }));
  if (!own?.isSymbolicLink()) return own;
  if (linkAnswers?.(path.toString()) === false) {
    if (refusesLink && !refusesLink(key) && !refusesLink(`${key}/`)) return undefined;
    const problem = `${path} is a link to a network mount that doesn't answer.`;
    throw new FreshetError("unreachable", problem, "Check the mount and the file server, or remove the link.");
  }
  const [target, real] = [statusOf(path), realPathOf(path)];
  if (!target || real === undefined || isLoop(real, trail)) return undefined;
  if (!refusesLink) return target;
  const isInside = real.startsWith(trail[0] ?? "");
  if (isInside && !isForOthers?.(Buffer.from(real, "latin1").toString().replaceAll(sep, "/"))) return target;
  const isFolder = target.isDirectory();
  if ((isFolder || target.isFile()) && refusesLink(isFolder ? `${key}/` : key))
    throw linkLeaves(root, key, isFolder, isInside ? "that another share gets" : undefined);
  return undefined;
}

function* namesIn(path: Buffer): Generator<Buffer> {
  const folder = openFolder(path);
  if (folder === undefined) return;
  try {
    for (let entry = folder.readSync(); entry !== null; entry = folder.readSync()) {
      yield entry.name as unknown as Buffer;
    }
  } finally {
    folder.closeSync();
  }
}

function openFolder(path: Buffer): Dir | undefined {
  try {
    // Node.js takes "buffer" here and then gives names as bytes, though its types don't say so.
    return unlessAbsent(() => opendirSync(path, { encoding: "buffer" as BufferEncoding, bufferSize: 256 }));
  } catch (error) {
    // The system's message doesn't name the folder.
    throw explain(error, `Listing ${path}`);
  }
}

function descendTo(scope: Walk, base: string): WalkedFolder | undefined {
  let folder = enter(Buffer.from(scope.root), "", []);
  for (const name of base.split("/").slice(0, -1)) {
    if (!folder) break;
    const [path, key] = [Buffer.concat([folder.path, Buffer.from(name)]), folder.key + name];
    folder = statusWithin(scope, folder, path, key) && enter(path, `${key}/`, folder.trail);
  }
  return folder;
}

/** Undefined for a folder that is absent, or is a loop. */
function enter(path: Buffer, key: string, trail: readonly string[]): WalkedFolder | undefined {
  const real = realPathOf(path);
  if (real === undefined || isLoop(real, trail)) return undefined;
  return { path: Buffer.concat([path, SEPARATOR]), key, trail: [...trail, real] };
}

/** Whether a folder contains one that the walk has passed through, so that entering it would loop. */
function isLoop(real: string, trail: readonly string[]): boolean {
  return trail.some((visited) => visited.startsWith(real));
}

/** One file may vanish during a walk. If the whole folder has, the rest of its files would seem deleted. */
function requireStillThere(start: WalkedFolder): void {
  if (statusOf(start.path) !== undefined) return;
  throw new FreshetError(
    "notFound",
    `The folder ${start.path} went away while it was being listed.`,
    "Put it back and run again.",
  );
}
