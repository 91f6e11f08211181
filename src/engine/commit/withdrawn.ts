import { withSelectedColumns, withTerms } from "../../domain/contents.js";
import { retainedSelection, sharedColumns } from "../../domain/retention.js";
import { withdrawalInForce } from "../../domain/withdrawal.js";
import { WithdrawnFiles } from "../archive/withdrawn-files.js";
import type { Job } from "../entity/job.js";

/** Removes what was withdrawn from the live generation and can no longer be put back. It can be cut off and done again. */
export async function forgetWithdrawn(job: Job): Promise<void> {
  const { state, now, keepUnusedFor, route } = job;
  const live = job.generation("live");
  if (!live || withdrawalInForce(live, now(), keepUnusedFor)) return;
  if (live.withdrawal) {
    const contents = state.contents(live.id);
    const shown = sharedColumns(live).map(({ name }) => name);
    state.transaction(() => {
      contents.deleteEnded("withdrawn");
      contents.put(
        withTerms(contents.list(), (terms) =>
          withSelectedColumns(
            terms,
            retainedSelection(live.definition, route.reading.partition?.column, ...Object.keys(terms.where), ...shown),
          ),
        ),
      );
      state.generations.update(live.id, { withdrawal: null });
    });
  }
  await new WithdrawnFiles(state, job.archive.files).drop(live);
}
