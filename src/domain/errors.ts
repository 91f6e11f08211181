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
  /** What was built is not what was read. */
  | "checkFailed"
  /** The lease or the definition changed during the run. */
  | "superseded"
  | "interrupted"
  | "internal";

/** A failure that a user can act on. Its message names the place and the cause, and ends with the next step. */
export class FreshetError extends Error {
  override readonly name = "FreshetError";
  readonly code: ErrorCode;
  /** The message without its next step, for a list of failures that share one. */
  readonly problem: string;
  readonly nextStep: string;
  /** Whether the same call may succeed if it is simply made again. */
  readonly transient: boolean;

  constructor(
    code: ErrorCode,
    problem: string,
    nextStep: string,
    options: { cause?: unknown; transient?: boolean } = {},
  ) {
    super(`${problem} ${nextStep}`, { cause: options.cause });
    this.code = code;
    this.problem = problem;
    this.nextStep = nextStep;
    this.transient = options.transient ?? false;
  }
}

/** A `FreshetError` as plain data. */
export type ErrorData = Pick<FreshetError, "code" | "problem" | "nextStep">;

/** The `code` of a Node.js system error or a SQLite error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Gives any thrown value a code and a next step. `place` says what was being read or written. */
export function explain(error: unknown, place: string): FreshetError {
  if (error instanceof FreshetError) return error;
  const code = systemCode(error);
  const detail = messageOf(error).split("\n")[0];
  const options = { cause: error };
  if (error instanceof Error && error.name === "AbortError") {
    return new FreshetError("interrupted", `${place} was interrupted.`, "Run it again to carry on.", options);
  }
  if (code === "ENOSPC" || code === "EDQUOT" || code === "SQLITE_FULL" || /No space left on/.test(messageOf(error))) {
    return new FreshetError(
      "diskFull",
      `${place}: the disk is full (${detail}).`,
      "Free some space and run again.",
      options,
    );
  }
  if (detail?.startsWith("Out of Memory Error")) {
    const problem = `${place}: DuckDB ran out of memory (${detail.replace(/^.*?: /, "").replace(/\.$/, "")}).`;
    return new FreshetError("io", problem, "Raise `memoryLimit` or free some memory, and run again.", options);
  }
  if (code === "EACCES" || code === "EPERM" || code === "EROFS" || code === "SQLITE_READONLY") {
    return new FreshetError("accessDenied", `${place}: ${detail}.`, "Check its permissions and run again.", options);
  }
  if (code !== undefined && /^(E[A-Z]+$|SQLITE_(IOERR|CANTOPEN|BUSY))/.test(code)) {
    return new FreshetError("io", `${place}: ${detail}.`, "Check the path and the disk, and run again.", options);
  }
  return new FreshetError(
    "internal",
    `${place}: ${detail}.`,
    "Run again with --log-level debug for the details, and report it if it persists.",
    options,
  );
}
