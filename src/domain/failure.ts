import type { ErrorCode } from "./errors.js";
import type { Advice } from "./next-step.js";

export interface Failure extends Advice {
  readonly code: ErrorCode;
  /** The message without any value from the data. Absent where that isn't known, as in old records. */
  readonly alertText?: string;
  /** For the code `filesFailed`: the files that failed, up to a thousand of them. */
  readonly files?: readonly FileFailure[];
}

export interface FileFailure extends Advice {
  readonly key: string;
  readonly code: ErrorCode;
  readonly alertText?: string;
}
