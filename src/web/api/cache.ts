import { QueryClient, type QueryKey } from "@tanstack/react-query";
import type { Activity } from "../../index.js";

/** Answers stay until a transfer's revision moves. The service may well be on this machine, so "offline" is ignored. */
export function createCache(): QueryClient {
  return new QueryClient({
    defaultOptions: {
      queries: { retry: false, staleTime: Number.POSITIVE_INFINITY, networkMode: "always" },
      mutations: { networkMode: "always" },
    },
  });
}

/** A request in flight may predate the change, so it is let finish, and then made again. */
export async function refresh(cache: QueryClient, queryKey: QueryKey): Promise<void> {
  const invalidate = (): Promise<void> => cache.invalidateQueries({ queryKey }, { cancelRefetch: false });
  if (cache.isFetching({ queryKey }) > 0) await invalidate();
  await invalidate();
}

export function refreshChanged(cache: QueryClient, before: Activity, after: Activity): void {
  const revisions = new Map(before.transfers.map(({ name, revision }) => [name, revision]));
  const changed = after.transfers.filter(({ name, revision }) => revisions.get(name) !== revision);
  for (const { name } of changed) void refresh(cache, ["transfer", name]);
  if (changed.length > 0) for (const key of ["backfills", "datasets"]) void refresh(cache, [key]);
}

/** For when the service is back. */
export function retryFailed(cache: QueryClient): void {
  void cache.invalidateQueries({
    predicate: ({ state, queryKey }) => state.status === "error" && queryKey[0] !== "activity",
  });
}
