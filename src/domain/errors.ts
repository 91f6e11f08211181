import { advice, adviceOf, option, reworded, type Wording } from "./advice.js";
import type { Advice, NextStep } from "./next-step.js";

export type ErrorCode =
  /** The YAML is wrong. */
  | "config"
  /** The command names something that doesn't exist, or asks for something that can't be done. */
  | "usage"
  | "unsetVariable"
  | "unreachable"
  | "accessDenied"
  /** A folder, bucket or database is absent. */
  | "notFound"
  /** A listed file has gone, or has another version, by the time it is read. */
  | "fileChanged"
  /** A file is in an archive storage class, and must be restored before it can be read. */
  | "archived"
  /** The store can't hold a file under that key. */
  | "badKey"
  /** A file can't be read exactly. */
  | "badFile"
  /** Some files of a file share were not delivered; the rest were. */
  | "filesFailed"
  /** Some slices of a range backfill kept their old data. */
  | "slicesFailed"
  /** The data doesn't fit the share's columns. */
  | "schema"
  | "locked"
  | "diskFull"
  | "io"
  | "state"
  /** A check found that the data written differs from the data read. */
  | "checkFailed"
  /** The lease or the definition changed during the run. */
  | "superseded"
  /** Freshet's own abort signal fired, or the backfill was cancelled. Not for a timeout, nor a cancel on the server. */
  | "interrupted"
  | "internal";

/**
 * The text that an alert carries for each code whose messages may quote the data. The other codes are for errors about
 * reaching a place. Alerts carry Freshet's own messages under those codes whole, so they must not quote a value.
 */
const SUMMARIES: Readonly<Partial<Record<ErrorCode, string>>> = {
  badFile: "A file can't be read exactly.",
  filesFailed: "Some files were not delivered.",
  slicesFailed: "Some slices kept their old data.",
  schema: "The data doesn't fit its columns.",
  checkFailed: "What was built failed a check.",
  internal: "Freshet met an unexpected error.",
};

export interface FreshetErrorOptions {
  readonly cause?: unknown;
  readonly transient?: boolean;
  /** Set it if the message quotes no value from the data, so that an alert may carry it whole. */
  readonly dataFree?: boolean;
  /** What an alert says in place of the message. It may name files and columns, and never a value. */
  readonly alertText?: Wording;
}

/** A failure that a user can act on. Its message names the place and the cause, and ends with the next step. */
export class FreshetError extends Error implements Advice {
  override readonly name = "FreshetError";
  readonly code: ErrorCode;
  /** The message without its next step, for a list of failures that share one. */
  readonly problem: string;
  readonly nextStep: string;
  /** The same two with their steps, to build another error from. */
  readonly parts: { readonly problem: Advice; readonly nextStep: Advice };
  readonly text?: string;
  readonly steps?: readonly NextStep[];
  /** Whether the same call may succeed if it is simply made again. */
  readonly transient: boolean;
  /** The only text that alerts carry: the message if it is known to quote no data, and otherwise a summary. */
  readonly alertText: string;

  constructor(code: ErrorCode, problem: Wording, nextStep: Wording, options: FreshetErrorOptions = {}) {
    const { message, text, steps } = advice`${problem} ${nextStep}`;
    super(message, { cause: options.cause });
    this.code = code;
    this.parts = { problem: adviceOf(problem), nextStep: adviceOf(nextStep) };
    this.problem = this.parts.problem.message;
    this.nextStep = this.parts.nextStep.message;
    this.text = text;
    this.steps = steps;
    this.transient = options.transient ?? false;
    const dataFree = options.dataFree ?? (SUMMARIES[code] === undefined && isDataFree(options.cause));
    const less = options.cause instanceof FreshetError ? options.cause.alertText : summaryOf(code);
    this.alertText = adviceOf(options.alertText ?? (dataFree ? message : less)).message;
  }
}

export function summaryOf(code: ErrorCode): string {
  return SUMMARIES[code] ?? `The error's code is ${code}.`;
}

/**
 * Whether an error is known to quote no data. A system call's names only a path or an address, but another library's or
 * a server's may quote anything.
 */
function isDataFree(cause: unknown): boolean {
  if (cause instanceof FreshetError) return cause.alertText === cause.message;
  return cause === undefined || (cause instanceof Error && "syscall" in cause);
}

/**
 * An error that quotes a value from the data. `problem` is called with `value` for the message, and with "a value" for
 * the alert.
 */
export function valueError(
  code: ErrorCode,
  value: string,
  problem: (value: string) => string,
  nextStep: Wording,
): FreshetError {
  return new FreshetError(code, problem(value), nextStep, { alertText: advice`${problem("a value")} ${nextStep}` });
}

/** A `FreshetError` as plain data. */
export type ErrorData = Pick<FreshetError, "code" | "alertText"> & Readonly<Record<"problem" | "nextStep", Wording>>;

/** The `code` of a Node.js system error or a SQLite error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** How DuckDB says that a write found no room. It stops spilling, as if out of memory, before the disk is full. */
const NO_ROOM =
  /^(?:(?:IO|FATAL|Transaction\w*) Error: .*(No space left on device|Disk quota exceeded|File too large)|Out of Memory Error: failed to offload)/;
const NO_ROOM_CODES = ["ENOSPC", "EDQUOT", "EFBIG", "SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"];

/** Whether a write failed for lack of space, of quota, or at a limit on the size of files. */
export function isDiskFull(error: unknown): boolean {
  if (error instanceof FreshetError) return error.code === "diskFull";
  return NO_ROOM_CODES.includes(systemCode(error) ?? "") || NO_ROOM.test(messageOf(error));
}

/**
 * Adds the folder to a disk-full error, since the system's error doesn't name it. Other errors are returned unchanged.
 */
export function withFullFolder(error: unknown, folder: string): unknown {
  return isDiskFull(error) ? explain(error, `Writing to ${folder}`) : error;
}

/** Applies `withFullFolder` to a failure of `work`, which writes into `folder`. */
export function writingTo<Result>(folder: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => Promise.reject(withFullFolder(error, folder)));
}

/** Gives any thrown value a code and a next step. `place` says what was being read or written. */
export function explain(error: unknown, place: string): FreshetError {
  if (error instanceof FreshetError) return error;
  const code = systemCode(error);
  const detail = messageOf(error).split("\n")[0];
  /** Only a system call's error is known to quote no data, so for any other the alert gets a summary. */
  const summarized = (summary: string): FreshetErrorOptions =>
    isDataFree(error) ? { cause: error, dataFree: true } : { cause: error, alertText: `${place}: ${summary}.` };
  if (error instanceof Error && error.name === "AbortError") {
    return new FreshetError("interrupted", `${place} was interrupted.`, "Run it again to carry on.", {
      cause: error,
      dataFree: true,
    });
  }
  if (isDiskFull(error)) {
    return new FreshetError(
      "diskFull",
      `${place}: the disk is full (${NO_ROOM.exec(messageOf(error))?.[1] ?? detail}).`,
      "Free some space and run again.",
      summarized("the disk is full"),
    );
  }
  if (detail?.startsWith("Out of Memory Error")) {
    const problem = `${place}: DuckDB ran out of memory (${detail.replace(/^.*?: /, "").replace(/\.$/, "")}).`;
    const nextStep = "Raise `memoryLimit` or free some memory, and run again.";
    return new FreshetError("io", problem, nextStep, summarized("DuckDB ran out of memory"));
  }
  if (code === "EACCES" || code === "EPERM" || code === "EROFS" || code === "SQLITE_READONLY") {
    return new FreshetError(
      "accessDenied",
      `${place}: ${detail}.`,
      "Check its permissions and run again.",
      summarized(code),
    );
  }
  if (code !== undefined && /^(E[A-Z]+$|SQLITE_(IOERR|CANTOPEN|BUSY))/.test(code)) {
    return new FreshetError(
      "io",
      `${place}: ${detail}.`,
      "Check the path and the disk, and run again.",
      summarized(code),
    );
  }
  return new FreshetError(
    "internal",
    `${place}: ${detail}.`,
    reworded(
      advice`Run again with ${option("logLevel")} debug for the details, and report it if it persists.`,
      "Run again, and report it if it persists.",
    ),
    summarized("an unexpected error"),
  );
}
