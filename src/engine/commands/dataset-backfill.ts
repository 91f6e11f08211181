import { namesOf, type Selected } from "../../config/config.js";
import { selectDataset } from "../../config/datasets.js";
import type { Consent } from "../../domain/consent.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import { type Names, namesKey } from "../../domain/run.js";
import { lostStateBlocker } from "../../domain/run-spec.js";
import type { Context } from "../context/context.js";
import { type Stoppage, stoppageOf } from "../context/stoppage.js";
import type { Decision } from "../run/decisions.js";
import { type Preview, previewEntity } from "../run/preview.js";
import { refusedDecision, refusedPlan } from "../run/refusals.js";
import { previewBackfill, submitBackfill } from "./backfill.js";
import { eachEntity } from "./each-entity.js";
import { flag } from "./flag.js";

/** A full backfill of some of a dataset's entities. The consent is given once, and holds for each under its own fingerprint. */
export interface DatasetBackfillRequest extends Omit<Consent, "fingerprint"> {
  /** `next-run` flags each entity, and `full` stores its backfill for the service or the next run to start. */
  readonly mode: "next-run" | "full";
  /** One that has another fingerprint by now is blocked. */
  readonly entities: readonly (Names & { readonly fingerprint?: string })[];
  readonly description?: string;
}

export interface DatasetBackfill extends Decision {
  /** Null for a flag, and where nothing was stored. */
  readonly backfillId: string | null;
}

/** The plan of each entity's backfill. */
export async function planDatasetBackfill(
  context: Context,
  dataset: string,
  request: DatasetBackfillRequest,
  { quick }: { readonly quick?: boolean },
): Promise<Preview[]> {
  const plans = await eachAsked(
    context,
    dataset,
    request,
    (own, one, consent) =>
      request.mode === "full"
        ? previewBackfill(own, one, consent, { quick })
        : previewEntity(own, one, { kind: "backfill", consent }, { quick, refuse: lostStateBlocker }),
    (stoppage) => [refusedPlan(stoppage, "backfill")],
  );
  return plans.flat();
}

/** Flags or stores each entity's backfill. One that is blocked or fails doesn't hold up the others. */
export function submitDatasetBackfill(
  context: Context,
  dataset: string,
  request: DatasetBackfillRequest,
): Promise<DatasetBackfill[]> {
  const { mode, description } = request;
  const submit = async (own: Context, one: Selected, consent: Consent): Promise<DatasetBackfill> => {
    if (mode === "next-run") {
      const { status, blockers, warnings, error } = await flag(own, one, consent, description);
      return { ...namesOf(one), status, blockers, warnings, error, backfillId: null };
    }
    const [run] = await submitBackfill(own, one, { ...consent, description });
    const status = run?.status === "scheduled" ? "succeeded" : run?.status === "blocked" ? "blocked" : "failed";
    const { blockers = [], warnings = [], error, backfillId } = run ?? {};
    return { ...namesOf(one), status, blockers, warnings, error: error ?? undefined, backfillId: backfillId ?? null };
  };
  return eachAsked(context, dataset, request, submit, (one) => ({ ...refusedDecision(one), backfillId: null }));
}

/** Nothing is done unless every entity that is asked for is the dataset's. Entities with one source list it once. */
function eachAsked<Result>(
  context: Context,
  dataset: string,
  { entities, onExpired, allowShrink, adopt }: DatasetBackfillRequest,
  work: (context: Context, selected: Selected, consent: Consent) => Promise<Result>,
  refuse: (stoppage: Stoppage) => Result,
): Promise<Result[]> {
  const users = new Map(selectDataset(context.config, dataset).map((one) => [namesKey(namesOf(one)), one]));
  const fingerprints = new Map(
    entities.map((asked) => {
      const selected = users.get(namesKey(asked));
      if (selected) return [selected, asked.fingerprint];
      throw new FreshetError(
        "usage",
        `The dataset ${quoted(dataset)} has no entity ${quoted(asked.entity)} in a transfer ${quoted(asked.transfer)}, so nothing was done.`,
        "List its entities again.",
      );
    }),
  );
  const selected = [...fingerprints.keys()];
  context.sourceReads.expect(selected.filter((one) => !stoppageOf(context.state, one)));
  return eachEntity(context, selected, async (own, one) => {
    const stoppage = stoppageOf(own.state, one);
    if (stoppage) return refuse(stoppage);
    return work(own, one, { onExpired, allowShrink, adopt, fingerprint: fingerprints.get(one) });
  });
}
