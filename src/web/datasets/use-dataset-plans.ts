import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import { isEmpty } from "../../domain/plan.js";
import { type Names, namesKey } from "../../domain/run.js";
import type { DatasetBackfill, DatasetBackfillRequest, Preview } from "../../index.js";
import { request } from "../api/client.js";
import type { DryRun } from "../api/types.js";
import { expiredOf } from "../decisions/dry-run-summary.js";
import { GUARDS } from "../decisions/guards.js";
import { datasetPath } from "../paths.js";
import { warnOnUnload } from "../ui/unload-warning.js";

/** Entities in one request, so that there is progress to show and no proxy's timeout is reached. */
const BATCH = 25;

const CONSENT_OPTIONS = ["acceptLoss", "keepExpired", "allowShrink", "adopt"] as const;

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
  /** The consent that an entity's plan was made under, and that its backfill gets. */
  consentOf(names: Names): ConsentOptions;
  /** Flags or starts these plans' backfills, each under the fingerprint that was first shown for it. */
  submit(plans: readonly Preview[]): Promise<DatasetBackfill[]>;
}

/** A plan, and the consent that it was made under. */
interface Consented {
  readonly plan: Preview;
  readonly consent: ConsentOptions;
}

/** Whether a plan has expired data to keep or drop. */
export function asksOfExpired(plan: Preview): boolean {
  return !isEmpty(expiredOf(plan)) || plan.blockers.some(({ code }) => code === "loss");
}

/** The part of `offered` that a plan asks for, together with the consent that it has. */
function consentAskedBy({ plan, consent }: Consented, offered: ConsentOptions): ConsentOptions {
  const isAsked = (option: keyof ConsentOptions): boolean => {
    const guard = GUARDS.find((one) => one.option === option);
    return guard ? plan.blockers.some(({ code }) => code === guard.code) : asksOfExpired(plan);
  };
  const given = CONSENT_OPTIONS.filter((option) => consent[option] || (offered[option] && isAsked(option)));
  return Object.fromEntries(given.map((option) => [option, true]));
}

/** Entities that have the same consent can share a request. */
function byConsent(all: readonly Consented[]): { plans: Preview[]; consent: ConsentOptions }[] {
  const groups = new Map<string, { plans: Preview[]; consent: ConsentOptions }>();
  for (const { plan, consent } of all) {
    const group = groups.get(JSON.stringify(consent)) ?? { plans: [], consent };
    groups.set(JSON.stringify(consent), group);
    group.plans.push(plan);
  }
  return [...groups.values()];
}

/** Plans each entity without consent, and again with each kind of it that its own plan asks for. It is given no other. */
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
  // Lifting one blocker can show another, so this goes on until no plan asks for more of what is offered.
  async function planWithConsent(signal: AbortSignal): Promise<Map<string, Consented>> {
    const done = new Map<string, Consented>();
    for (let due = lacking(unconsented); due.length > 0; due = lacking([...done.values()]))
      for (const { plans, consent: given } of byConsent(due))
        for (const one of await plan(plans, given, signal)) done.set(namesKey(one), { plan: one, consent: given });
    return done;
  }
  const lacking = (all: readonly Consented[]): Consented[] =>
    all.flatMap((one) => {
      const asked = consentAskedBy(one, consent);
      return Object.keys(asked).length > Object.keys(one.consent).length ? { ...one, consent: asked } : [];
    });
  const unconsented = plain.data?.map((one): Consented => ({ plan: one, consent: {} })) ?? [];
  const isGiven = lacking(unconsented).length > 0;
  const consented = useQuery({
    queryKey: ["dryRun", "dataset", dataset, mode, quick, consent],
    queryFn: ({ signal }) => planWithConsent(signal),
    enabled: isGiven,
    gcTime: 0,
  });
  const replanned = isGiven ? consented.data : undefined;
  const consentOf = (names: Names): ConsentOptions => replanned?.get(namesKey(names))?.consent ?? {};

  async function submit(plans: readonly Preview[]): Promise<DatasetBackfill[]> {
    const results: DatasetBackfill[] = [];
    for (const group of byConsent(plans.map((one) => ({ plan: one, consent: consentOf(one) })))) {
      for (const batch of batchesOf(group.plans)) {
        setProgress(results.length);
        const body = { ...group.consent, mode, entities: batch };
        const answer = await request<{ results: DatasetBackfill[] }>("POST", path, body).catch((error: Error) => ({
          results: batch.map((one) => unanswered(one, error)),
        }));
        results.push(...answer.results);
      }
    }
    return results;
  }

  return {
    plans: plain.data?.map((one) => replanned?.get(namesKey(one))?.plan ?? one),
    error: plain.error ?? consented.error,
    isPlanning: plain.isPending || plain.isFetching || (isGiven && (consented.isPending || consented.isFetching)),
    progress,
    refetch: () => (plain.error ? plain.refetch() : consented.refetch()),
    consentOf,
    // The batches go on after the dialog is closed, but not after the tab is.
    submit: (plans) => submit(plans).finally(warnOnUnload()),
  };
}

function unanswered({ transfer, entity }: Names, { message }: Error): DatasetBackfill {
  const error = { code: "unreachable", message: `${message} Look at its standing before you ask again.` } as const;
  return { transfer, entity, status: "failed", blockers: [], warnings: [], backfillId: null, error };
}
