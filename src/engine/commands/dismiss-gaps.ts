import { namesOf, type Selected } from "../../config/config.js";
import { option, reworded } from "../../domain/advice.js";
import { isFrozen } from "../../domain/gate.js";
import { describeSlices, rangesMeet, type Slice } from "../../domain/slices.js";
import { periodOf } from "../backfills/options.js";
import type { Context } from "../context/context.js";
import { type Decision, decide } from "../run/decisions.js";
import { findGaps } from "../run/gaps.js";
import { withUnlockedEntity } from "../run/inspect.js";

export interface GapDismissal extends Decision {
  readonly gaps?: readonly Slice[];
}

/** Records that the gaps within some periods can't be filled. Any recommendation stays as it is. */
export function dismissGaps(
  context: Context,
  selected: Selected,
  written: readonly string[],
  note: string,
): Promise<GapDismissal> {
  const field = reworded(option("gap"), "`gaps`");
  const periods = written.map((text) => {
    const [from = "", to = from] = text.split("..", 2);
    return { from: periodOf(field, from), to: periodOf(field, to) };
  });
  context.state.entities.register(namesOf(selected));
  return decide(context, selected, () =>
    withUnlockedEntity(context, selected, async (job, { source }) => {
      const open = await findGaps(job, source.slices, job.generation("live"));
      const gaps = open.filter(({ slice }) => periods.some((period) => rangesMeet(period, { from: slice, to: slice })));
      const slices = gaps.map(({ slice }) => slice);
      job.state.transaction(() => {
        for (const slice of slices) job.state.gaps.dismiss(job.id, slice, note);
        const message = `${describeSlices(slices)}: ${note}`;
        if (slices.length > 0) job.record({ event: "gap.dismissed", message, details: { note, gaps: slices } });
      });
      const { frozenBefore } = job.transfer.backfill;
      const fillable = gaps
        .filter(({ slice, inSource }) => inSource && !isFrozen(slice, frozenBefore))
        .map(({ slice }) => slice);
      const warnings =
        fillable.length > 0 ? [`The source has ${describeSlices(fillable)}, so a backfill could fill it.`] : [];
      return { gaps: slices, warnings };
    }),
  );
}
