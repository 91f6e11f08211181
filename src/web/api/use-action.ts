import { type UseMutationResult, useMutation, useQueryClient } from "@tanstack/react-query";
import { refresh } from "./cache.js";

export type Action<Result = unknown> = UseMutationResult<Result, Error, void>;

/** Something that changes the service's state. It is pending until the query `shownBy` shows what it did. */
export function useAction<Result>(
  act: () => Promise<Result>,
  done?: (result: Result) => void,
  shownBy = "activity",
): Action<Result> {
  const cache = useQueryClient();
  return useMutation({
    mutationFn: () => act().finally(() => refresh(cache, [shownBy])),
    onSuccess: (result) => done?.(result),
  });
}
