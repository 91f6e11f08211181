import type { FileShare } from "../../ports/connector.js";
import { hasCode } from "../context/failure.js";
import type { EntityRecords } from "../entity/job-parts.js";

/** Removes the temporary files and unfinished uploads that a failed or killed write leaves in a file share. */
export class Sweeper {
  readonly #job: EntityRecords;
  readonly #share: FileShare;

  constructor(job: EntityRecords, share: FileShare) {
    this.#job = job;
    this.#share = share;
  }

  /** Runs work that writes to the share. A sweep is due afterwards unless the work ends cleanly. */
  async writing(work: () => Promise<void>): Promise<void> {
    const end = this.begin();
    await work();
    end();
  }

  /** As `writing`, for work that spans several steps. Call the result when that has ended cleanly. */
  begin(): () => void {
    const wasClean = this.#note("due");
    return () => {
      if (wasClean) this.#note(undefined);
    };
  }

  async sweep(): Promise<void> {
    const { state, id, route } = this.#job;
    if (state.entities.note(id, "sweepDue") === undefined) return;
    try {
      await this.#share.store.sweep?.(route.target);
      await this.#share.private.sweep?.(route.target);
    } catch (error) {
      // A missing permission is reported once, not on every run.
      if (hasCode(error, "accessDenied")) this.#note(undefined);
      throw error;
    }
    this.#note(undefined);
  }

  #note(value: "due" | undefined): boolean {
    return this.#job.state.entities.setNote(this.#job.id, "sweepDue", value);
  }
}
