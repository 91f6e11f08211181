import {
  keepPreviousData,
  type UseInfiniteQueryResult,
  type UseQueryResult,
  useInfiniteQuery,
  useQuery,
  useQueryClient,
} from "@tanstack/react-query";
import { useEffect } from "react";
import type { Names } from "../../domain/run.js";
import type {
  Access,
  Activity,
  ArchiveSize,
  BackfillDetail,
  BackfillSummary,
  Calendar,
  DeliveredFile,
  ErasureRecord,
  Event,
  LogLine,
  Receipt,
  Run,
  TransferStatus,
} from "../../index.js";
import { backfillPath, type Query, transferPath, withQuery } from "../paths.js";
import { refreshChanged, retryFailed } from "./cache.js";
import { request } from "./client.js";
import type { Me, RecipientsResponse } from "./types.js";

const POLL = 1500;
const POLL_TIMEOUT = 15_000;
const POLLED = { staleTime: 0, refetchInterval: 5000 };
const RECHECK = 10_000;
const PAGE_SIZE = 40;

export function useMeQuery(): UseQueryResult<Me> {
  return useQuery({ queryKey: ["me"], queryFn: () => request<Me>("GET", "/me") });
}

/** Polls while the page is visible, and has the other queries of a transfer made again when its revision moves. */
export function useActivityQuery(): UseQueryResult<Activity> {
  const cache = useQueryClient();
  return useQuery({
    queryKey: ["activity"],
    queryFn: async ({ queryKey }) => {
      const activity = await request<Activity>("GET", "/activity", undefined, AbortSignal.timeout(POLL_TIMEOUT));
      const before = cache.getQueryState<Activity>(queryKey);
      if (before?.data) refreshChanged(cache, before.data, activity);
      if (before && before.errorUpdatedAt > before.dataUpdatedAt) retryFailed(cache);
      return activity;
    },
    staleTime: 0,
    refetchInterval: POLL,
  });
}

/** For a view that lists standings: has the sources checked when it opens, since the activity doesn't ask them. */
export function useSourceCheck(): void {
  useEffect(() => {
    // The activity's own query reports a service that doesn't answer.
    request("GET", "/activity?check=sources").catch(() => {});
  }, []);
}

/** The API answers before a slow source or share has, so such a status is asked for again. */
function isUnanswered(status: TransferStatus | undefined): boolean {
  return status?.entities.some(({ reachable, stopped }) => !reachable && stopped === null) ?? false;
}

/** What it says of a source can change with no revision, so it is also asked for on each visit. */
export function useStatus(transfer: string): UseQueryResult<TransferStatus> {
  return useQuery({
    queryKey: ["transfer", transfer, "status"],
    queryFn: () => request<TransferStatus>("GET", transferPath(transfer)),
    refetchOnMount: "always",
    refetchInterval: ({ state }) => isUnanswered(state.data) && RECHECK,
  });
}

export function useCalendar(transfer: string, entity: string): UseQueryResult<Calendar | null> {
  const path = withQuery(transferPath(transfer, "/calendar"), { entity });
  return useQuery({
    queryKey: ["transfer", transfer, "calendar", entity],
    queryFn: async () => (await request<{ calendars: Calendar[] }>("GET", path)).calendars[0] ?? null,
    refetchOnMount: "always",
  });
}

export function useRunLog({ transfer, id, status }: Run): UseQueryResult<LogLine[]> {
  const path = transferPath(transfer, `/runs/${encodeURIComponent(id)}/log`);
  return useQuery({
    queryKey: ["transfer", transfer, "log", id],
    queryFn: async () => (await request<{ lines: LogLine[] }>("GET", path)).lines,
    refetchInterval: status === "running" && POLL,
  });
}

export function useBackfill(id: string): UseQueryResult<BackfillDetail> {
  return useQuery({
    queryKey: ["backfills", "one", id],
    queryFn: async () => (await request<{ backfill: BackfillDetail }>("GET", backfillPath(id))).backfill,
  });
}

export type Paged<Item> = UseInfiniteQueryResult<Item[]>;

export function useRuns(transfer: string, entity?: string): Paged<Run> {
  return usePaged(["transfer", transfer], transferPath(transfer, "/runs"), "runs", { entity });
}

export function useEvents(transfer: string, entity?: string): Paged<Event> {
  return usePaged(["transfer", transfer], transferPath(transfer, "/events"), "events", { entity });
}

export function useDeliveredFiles({ transfer, entity }: Names, search: string): Paged<DeliveredFile> {
  return usePaged(["transfer", transfer], transferPath(transfer, "/files"), "files", { entity, search });
}

export function useReceipts(transfer: string, query: Query): Paged<Receipt> {
  return usePaged(["transfer", transfer], transferPath(transfer, "/receipts"), "receipts", {
    ...query,
    order: "newest",
  });
}

export function useArchiveSize(): UseQueryResult<ArchiveSize | null> {
  return useQuery({
    queryKey: ["archive"],
    queryFn: async () => (await request<{ archive: ArchiveSize | null }>("GET", "/archive")).archive,
    staleTime: 0,
    refetchInterval: RECHECK,
  });
}

/** A run or the service may finish an erasure, so this polls. */
export function useErasures(): UseQueryResult<ErasureRecord[]> {
  return useQuery({
    queryKey: ["erasures"],
    queryFn: async () => (await request<{ erasures: ErasureRecord[] }>("GET", "/erasures")).erasures,
    ...POLLED,
  });
}

export function useBackfills(query: Query): Paged<BackfillSummary> {
  return usePaged(["backfills"], "/backfills", "backfills", query);
}

/** No transfer's revision moves when a recipient reads, so these two poll. */
export function useRecipients(): UseQueryResult<RecipientsResponse> {
  return useQuery({
    queryKey: ["recipients"],
    queryFn: () => request<RecipientsResponse>("GET", "/recipients"),
    ...POLLED,
  });
}

export function useAccesses(recipient: string): Paged<Access> {
  return usePaged(["recipients"], "/accesses", "accesses", { recipient }, POLLED);
}

function usePaged<Item, Field extends string>(
  key: string[],
  path: string,
  field: Field,
  query: Query,
  polling?: typeof POLLED,
): Paged<Item> {
  type Page = Record<Field, Item[]> & { next: string | number | null };
  return useInfiniteQuery({
    queryKey: [...key, field, query],
    queryFn: ({ pageParam }) => request<Page>("GET", withQuery(path, { ...query, limit: PAGE_SIZE, after: pageParam })),
    initialPageParam: "",
    getNextPageParam: ({ next }) => (next === null ? null : String(next)),
    select: ({ pages }) => pages.flatMap((page): Item[] => page[field]),
    ...polling,
    placeholderData: keepPreviousData,
  });
}
