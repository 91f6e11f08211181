import type { ErrorCode } from "./errors.js";

export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
  /** The message without any value from the data. Absent where that isn't known, as in old records. */
  readonly alertText?: string;
  /** For the code `filesFailed`: the files that failed, up to a thousand of them. */
  readonly files?: readonly FileFailure[];
}

export interface FileFailure {
  readonly key: string;
  readonly code: ErrorCode;
  readonly message: string;
  readonly alertText?: string;
}
