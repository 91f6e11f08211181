import type { Change } from "../../../state/intents.js";
import type { Impact } from "../../domain/backfill.js";
import { describeForecast, fateLines, forecastSubject, sentenceOf } from "../../domain/forecast.js";
import { newId } from "../../domain/ids.js";
import { describeImpact, type Notice } from "../../domain/notice.js";
import { type Forecast, isEmpty } from "../../domain/plan.js";
import type { EntityConfig, EntityRecords } from "../entity/job-parts.js";
import type { Attempt } from "../pipeline/attempt.js";

/** The ids of the generation that goes live, the one that it replaces, and the one that is kept for a rollback. */
export interface GenerationSwitch {
  readonly generation: string;
  readonly replaced?: string;
  readonly previous: string | null;
  readonly schemaChanged?: boolean;
}

/** What the state must record when a backfill or a rollback goes live, in any kind of share. */
export function publicationOf(
  job: EntityRecords,
  attempt: Attempt,
  forecast: Forecast,
  step: GenerationSwitch,
): Change {
  const { generation, schemaChanged = false, ...rest } = step;
  const { snapshot, spec, id } = attempt;
  const { loss, kept, excluded, deleted } = forecast;
  const impact = { changed: null, schemaChanged };
  const restored = spec.kind === "rollback" ? snapshot.previous : undefined;
  const outcome = [
    restored ? "The previous generation is live again." : "A full backfill is live.",
    ...fateLines(describeForecast(forecast, forecastSubject(job.route, snapshot, spec)).forecast).map(sentenceOf),
  ];
  const reasons = snapshot.reasons.map(({ code }) => code);
  return {
    generation,
    update: { definition: spec.definition },
    replaces: ["evidence"],
    evidence: restored ? job.state.generations.evidence(restored.id).filter(({ code }) => code !== "stateMissing") : [],
    erase: !isEmpty(excluded),
    notice: snapshot.live?.publishedAt == null ? undefined : noticeOf(job, attempt, impact),
    events: [
      {
        event: restored ? "rollback.published" : "backfill.published",
        message: outcome.join(" "),
        details: { backfillId: id, trigger: spec.trigger, reasons, loss, kept, excluded, deleted, ...impact },
      },
    ],
    publishes: {
      ...rest,
      backfill: id,
      flag: restored ? null : (snapshot.flag?.id ?? null),
      labels: restored ? [] : snapshot.labels,
      suspends: restored ? snapshot.fingerprint : null,
    },
  };
}

/** The notice that tells consumers of a backfill or a rollback. Since they read it, it names only dates. */
export function noticeOf({ now }: EntityConfig, { id, spec }: Attempt, impact: Impact): Notice {
  const kind = spec.kind === "rollback" ? "rollback" : (spec.options?.mode ?? "full");
  const what = { rollback: "A rollback", full: "A full backfill", range: "A backfill", repair: "A repair" }[kind];
  return {
    id: newId(now()),
    backfillId: id,
    kind,
    publishedAt: new Date(now()).toISOString(),
    ...impact,
    message: `${what} was published. ${describeImpact(impact)}`,
  };
}
