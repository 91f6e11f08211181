import type { ErrorCode } from "./errors.js";

export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
  /** Under `filesFailed`, up to a thousand of them. */
  readonly files?: readonly FileFailure[];
}

export interface FileFailure {
  readonly key: string;
  readonly code: ErrorCode;
  readonly message: string;
}
