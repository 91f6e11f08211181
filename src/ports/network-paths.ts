// Resolves paths that may lie on a network mount, in bounded time.

import { createInterface } from "node:readline";
import { advice, shell } from "../domain/advice.js";
import { SECOND } from "../domain/duration.js";
import { explain, FreshetError } from "../domain/errors.js";
import { lineOf, readLine, writeLine } from "./blocking-lines.js";
import { IDLE_LIFETIME, MOUNT_TIMEOUT, mountTimedOut, startMountProcess } from "./mount-process.js";
import { isWithin, type NetworkPath, networkMounts, networkPathOf } from "./mount-table.js";
import type { PathQuestion } from "./path-child.js";
import { realPath } from "./real-path.js";

/** The longest that a hung mount blocks the main thread. It does so once, however long it hangs. */
const ANSWER_WAIT = SECOND;
const START_WAIT = 10 * SECOND;

/** By mount. */
const resolvers = new Map<string, Resolver>();
/** The latest real path of each path that was found to lead onto a network mount. */
const resolved = new Map<string, string>();
/** The real paths that were assumed because a mount didn't answer, and that no answer has confirmed since. */
const assumed = new Map<string, string>();

/** A child process that resolves paths on one mount. */
class Resolver {
  readonly #process = startMountProcess("#path-child");
  readonly #descriptor: number;
  readonly #idle: NodeJS.Timeout;
  readonly #end: () => void;
  #isSilent = false;

  constructor(onEnd: () => void) {
    const { child, socket } = this.#process;
    // Node.js has no public way to read a child's socket synchronously.
    this.#descriptor = (socket as unknown as { _handle: { fd: number } })._handle.fd;
    this.#end = (): void => {
      clearTimeout(this.#idle);
      socket.off("end", this.#end).off("error", this.#end).destroy();
      child.kill("SIGKILL");
      onEnd();
    };
    this.#idle = setTimeout(this.#end, IDLE_LIFETIME).unref();
    socket.once("end", this.#end).once("error", this.#end);
    this.#answer(START_WAIT);
  }

  /** Undefined if the mount doesn't answer in time, or has yet to answer an earlier question. */
  resolve(path: string): string | undefined {
    if (this.#isSilent) return undefined;
    this.#idle.refresh();
    try {
      writeLine(this.#descriptor, { paths: [path] } satisfies PathQuestion);
    } catch {
      this.#end();
      return undefined;
    }
    return this.#answer(ANSWER_WAIT)?.[0];
  }

  #answer(timeout: number): string[] | undefined {
    const answer = readLine<string[]>(this.#descriptor, timeout);
    if (answer) return answer;
    this.#isSilent = true;
    clearTimeout(this.#idle);
    this.#process.socket.once("data", this.#end);
    return undefined;
  }
}

function resolveOn({ mount, path }: NetworkPath): string | undefined {
  const resolver = resolvers.get(mount) ?? new Resolver(() => resolvers.delete(mount));
  resolvers.set(mount, resolver);
  return resolver.resolve(path);
}

/**
 * A path with its links resolved, as far as it exists. If its mount doesn't answer, the last answer stands. If there was
 * none, the path is assumed to have no link on that mount, which `requireAnswer` checks before the path is used.
 */
export function boundedRealPath(path: string): string {
  const onMount = networkPathOf(path);
  if (!onMount) return realPath(path);
  const answer = resolveOn(onMount) ?? resolved.get(path);
  if (answer === undefined) assumed.set(path, onMount.path);
  resolved.set(path, answer ?? onMount.path);
  return answer ?? onMount.path;
}

/** False if the path leads onto a network mount that doesn't answer within a moment. */
export function answersNow(path: string): boolean {
  const onMount = networkPathOf(path);
  return !onMount || resolveOn(onMount) !== undefined;
}

/** Whether a folder is on a network mount, holds one, or holds a location that is a link to one. */
export function involvesNetwork(folder: string): boolean {
  const points = [...networkMounts().keys()];
  if (points.length === 0) return false;
  if (networkPathOf(folder) || [...resolved.keys()].some((path) => isWithin(folder, path))) return true;
  const real = realPath(folder);
  return points.some((point) => isWithin(real, point));
}

export function hasAssumedPaths(folder: string): boolean {
  return assumedWithin(folder).length > 0;
}

/**
 * Waits until the network mount of a file or folder answers, if it is on one. Fails if a path within it was wrongly
 * assumed to have no link, since the config was then checked for overlaps against the wrong place.
 */
export async function requireAnswer(path: string, signal: AbortSignal, timeout = MOUNT_TIMEOUT): Promise<void> {
  const paths = assumedWithin(path);
  if (paths.length === 0 && !networkPathOf(path)) return;
  const answers = await ask({ paths, probe: path }, signal, timeout);
  if (signal.aborted) throw explain(new DOMException("Aborted", "AbortError"), `Opening ${path}`);
  if (!answers) throw mountTimedOut(`The path ${path}`, timeout);
  for (const [at, one] of paths.entries()) {
    if (assumed.has(one) && assumed.get(one) !== answers[at]) {
      throw new FreshetError(
        "unreachable",
        `${one} leads to ${answers[at]}, which wasn't known when the config was checked, since its mount didn't answer.`,
        advice`Run again, or restart ${shell("serve")} or the worker.`,
      );
    }
    assumed.delete(one);
  }
}

function assumedWithin(folder: string): string[] {
  return [...assumed.keys()].filter((path) => isWithin(folder, path));
}

/** Undefined if there is no answer before the timeout or the signal. */
async function ask(question: PathQuestion, signal: AbortSignal, timeout: number): Promise<string[] | undefined> {
  if (signal.aborted) return undefined;
  const { child, socket } = startMountProcess("#path-child");
  const lines = createInterface({ input: socket }).on("error", () => {});
  const giveUp = (): void => lines.close();
  const timer = setTimeout(giveUp, timeout);
  signal.addEventListener("abort", giveUp);
  try {
    socket.write(lineOf(question));
    const received: string[] = [];
    for await (const line of lines) if (received.push(line) === 2) return JSON.parse(line) as string[];
    return undefined;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
    socket.destroy();
    child.kill("SIGKILL");
  }
}
