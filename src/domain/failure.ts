import type { ErrorCode } from "./errors.js";

export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
  /** For the code `filesFailed`: the files that failed, up to a thousand of them. */
  readonly files?: readonly FileFailure[];
}

export interface FileFailure {
  readonly key: string;
  readonly code: ErrorCode;
  readonly message: string;
}
