import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import { isEmpty } from "../../domain/plan.js";
import { type Names, namesKey } from "../../domain/run.js";
import type { DatasetBackfill, DatasetBackfillRequest, Preview } from "../../index.js";
import { request } from "../api/client.js";
import type { DryRun } from "../api/types.js";
import { expiredOf } from "../decisions/dry-run-summary.js";
import { isGuard } from "../decisions/guards.js";
import { datasetPath } from "../paths.js";

/** Entities in one request, so that there is progress to show and no proxy's timeout is reached. */
const BATCH = 25;

export interface PlanOptions {
  readonly mode: DatasetBackfillRequest["mode"];
  readonly quick: boolean;
  readonly consent: ConsentOptions;
}

export interface DatasetPlans {
  /** Undefined until every entity has been planned. */
  readonly plans: readonly Preview[] | undefined;
  readonly error: Error | null;
  readonly isPlanning: boolean;
  /** How many entities the plans or the requests in hand have got through. */
  readonly progress: number;
  refetch(): unknown;
  /** Flags or starts these plans' backfills, each under the fingerprint that was first shown for it. */
  submit(plans: readonly Preview[]): Promise<DatasetBackfill[]>;
}

/** Whether a plan loses expired data, or has a blocker that consent lifts. */
export function asksConsent(plan: Preview): boolean {
  return !isEmpty(expiredOf(plan)) || plan.blockers.some((one) => one.code === "loss" || isGuard(one));
}

/** Plans each entity without consent, and again with it those that ask for some. No other entity is given any. */
export function useDatasetPlans(dataset: string, entities: readonly Names[], options: PlanOptions): DatasetPlans {
  const { mode, quick, consent } = options;
  const path = datasetPath(dataset, "/backfills");
  const [seen] = useState(() => new Map<string, string>());
  const [progress, setProgress] = useState(0);
  const batchesOf = (some: readonly Names[]): DatasetBackfillRequest["entities"][] => {
    const all = some.map((one) => ({
      transfer: one.transfer,
      entity: one.entity,
      fingerprint: seen.get(namesKey(one)),
    }));
    return Array.from({ length: Math.ceil(all.length / BATCH) }, (_, at) => all.slice(at * BATCH, (at + 1) * BATCH));
  };
  const plan = async (some: readonly Names[], given: ConsentOptions, signal: AbortSignal): Promise<Preview[]> => {
    const plans: Preview[] = [];
    for (const batch of batchesOf(some)) {
      setProgress(entities.length - some.length + plans.length);
      const body = { ...given, mode, entities: batch, dryRun: true, quick };
      plans.push(...(await request<DryRun>("POST", path, body, signal)).plans);
    }
    for (const one of plans) if (one.fingerprint && !seen.has(namesKey(one))) seen.set(namesKey(one), one.fingerprint);
    return plans;
  };

  const plain = useQuery({
    queryKey: ["dryRun", "dataset", dataset, mode, quick],
    queryFn: ({ signal }) => plan(entities, {}, signal),
    gcTime: 0,
  });
  const asking = plain.data?.filter(asksConsent) ?? [];
  const isGiven = asking.length > 0 && Object.values(consent).some(Boolean);
  const consented = useQuery({
    queryKey: ["dryRun", "dataset", dataset, mode, quick, consent],
    queryFn: ({ signal }) => plan(asking, consent, signal),
    enabled: isGiven,
    gcTime: 0,
  });
  const replanned = new Map(isGiven ? consented.data?.map((one) => [namesKey(one), one]) : []);

  async function submit(plans: readonly Preview[]): Promise<DatasetBackfill[]> {
    const results: DatasetBackfill[] = [];
    for (const withConsent of [false, true]) {
      for (const batch of batchesOf(plans.filter((one) => replanned.has(namesKey(one)) === withConsent))) {
        setProgress(results.length);
        const body = { ...(withConsent && consent), mode, entities: batch };
        const answer = await request<{ results: DatasetBackfill[] }>("POST", path, body).catch((error: Error) => ({
          results: batch.map((one) => unanswered(one, error)),
        }));
        results.push(...answer.results);
      }
    }
    return results;
  }

  return {
    plans: plain.data?.map((one) => replanned.get(namesKey(one)) ?? one),
    error: plain.error ?? consented.error,
    isPlanning: plain.isPending || plain.isFetching || (isGiven && (consented.isPending || consented.isFetching)),
    progress,
    refetch: () => (plain.error ? plain.refetch() : consented.refetch()),
    submit,
  };
}

function unanswered({ transfer, entity }: Names, { message }: Error): DatasetBackfill {
  const error = { code: "unreachable", message: `${message} Look at its standing before you ask again.` } as const;
  return { transfer, entity, status: "failed", blockers: [], warnings: [], backfillId: null, error };
}
