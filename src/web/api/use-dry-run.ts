import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { transferPath } from "../paths.js";
import { useActivity } from "../shell/service.js";
import { request } from "./client.js";
import type { DryRun } from "./types.js";

/** How long a dry run may read rows before the plan is shown without them. */
const READ_WAIT = 3000;

export interface DryRunResult {
  /** The last answer stays on show while the next is fetched. */
  readonly query: UseQueryResult<DryRun>;
  /** `query` is of a quick dry run, while the whole one is still reading rows. */
  readonly isReading: boolean;
  /** Of the definitions that were first shown. The request that confirms them names these. */
  readonly fingerprint: readonly string[] | undefined;
  /** Plans again under the definitions as they are now. */
  review(): void;
}

/** With no body, nothing is asked. After the first answer, a definition that has changed comes back as blocked. */
export function useDryRun(
  transfer: string,
  of: "backfills" | "rollback" | "verifications",
  body: { readonly entities?: readonly string[] } | null,
): DryRunResult {
  const [seen] = useState(() => new Map<string, readonly string[]>());
  const scope = JSON.stringify([transfer, body?.entities]);
  // Whether a backfill overlaps another changes as those start and end.
  const entities = useActivity().transfers.find(({ name }) => name === transfer)?.entities ?? [];
  const rivals = entities.flatMap(({ backfills }) => backfills.map(({ id, status }) => [id, status]));
  const optionsFor = (quick: boolean): Parameters<typeof useQuery<DryRun>>[0] => ({
    queryKey: ["dryRun", transfer, of, body, quick, of === "backfills" && rivals],
    async queryFn({ signal }): Promise<DryRun> {
      const asked = { ...body, dryRun: true, quick, fingerprint: seen.get(scope) };
      const answer = await request<DryRun>("POST", transferPath(transfer, `/${of}`), asked, signal);
      const fingerprints = answer.plans.flatMap(({ fingerprint }) => fingerprint || []);
      if (!seen.has(scope) && fingerprints.length > 0) seen.set(scope, fingerprints);
      return answer;
    },
    gcTime: 0,
  });
  const whole = useQuery({ ...optionsFor(false), enabled: body !== null, placeholderData: keepPreviousData });
  const isSlow = useIsLasting(whole.isFetching);
  const quick = useQuery({ ...optionsFor(true), enabled: isSlow });
  const isReading = isSlow && quick.isSuccess;
  return {
    query: isReading ? quick : whole,
    isReading,
    fingerprint: seen.get(scope),
    review(): void {
      seen.delete(scope);
      void whole.refetch();
    },
  };
}

/** Whether a condition has held for `READ_WAIT` without a break. */
function useIsLasting(condition: boolean): boolean {
  const [lasting, setLasting] = useState(false);
  useEffect(() => {
    if (!condition) return setLasting(false);
    const timer = setTimeout(() => setLasting(true), READ_WAIT);
    return () => clearTimeout(timer);
  }, [condition]);
  return lasting && condition;
}
