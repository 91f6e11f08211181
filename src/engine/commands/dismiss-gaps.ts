import { namesOf, type Selected } from "../../config/config.js";
import { advice, option, reworded, seeing } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import { isFrozen } from "../../domain/gate.js";
import { describeSlices, rangesMeet, type Slice } from "../../domain/slices.js";
import { periodOf } from "../backfills/options.js";
import type { Context } from "../context/context.js";
import { type Decision, decide } from "../run/decisions.js";
import { findGaps } from "../run/gaps.js";
import { withUnlockedEntity } from "../run/inspect.js";
import { eachEntity } from "./each-entity.js";

export interface GapDismissal extends Decision {
  readonly gaps?: readonly Slice[];
}

/** Dismisses each entity's gaps within some periods. It fails if none of the entities has any. */
export async function dismissGaps(
  context: Context,
  selected: readonly Selected[],
  periods: readonly string[],
  note: string,
): Promise<GapDismissal[]> {
  const dismissals = await eachEntity(context, selected, (own, one) => dismissEntityGaps(own, one, periods, note));
  if (!dismissals.every(({ gaps }) => gaps?.length === 0)) return dismissals;
  throw new FreshetError(
    "usage",
    `There is no open gap in ${periods.join(" or ")}.`,
    advice`${seeing("status", "The status")} lists the gaps.`,
  );
}

/** Records that the gaps within some periods can't be filled. Any recommendation stays as it is. */
function dismissEntityGaps(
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
