import type { Notice } from "../../domain/notice.js";
import type { EarlyCopy } from "./early-copy.js";
import type { Source } from "./source.js";
import type { Target } from "./target.js";
import type { Undoer } from "./undoer.js";

/** An entity's source and target, which wiring.ts has paired. The rest of the engine is the same for every pair. */
export interface Delivery {
  readonly source: Source;
  readonly target: Target;
  readonly undoer: Undoer;
  readonly notices: NoticeWriter;
  /** Only where files are copied byte for byte. */
  readonly early?: EarlyCopy;
}

/** Writes notices where an entity's consumers read them. */
export interface NoticeWriter {
  /** Writes a notice. Posting the same one twice leaves one copy. */
  post(notice: Notice): Promise<void>;
  /** Lets consumers read the notices, as `TableShare.access` does. */
  grant?(): Promise<void>;
}
