import { type UseMutationResult, useMutation, useQueryClient } from "@tanstack/react-query";
import { useLayoutEffect, useRef } from "react";
import { refresh } from "./cache.js";

export type Action<Result = unknown> = UseMutationResult<Result, Error, void>;

/**
 * Something that changes the service's state. It is pending until the query `shownBy` shows what it did, and until then
 * `mutate` does nothing, so no form is submitted twice.
 */
export function useAction<Result>(
  act: () => Promise<Result>,
  done?: (result: Result) => void,
  shownBy = "activity",
): Action<Result> {
  const cache = useQueryClient();
  const action = useMutation({
    mutationFn: () => act().finally(() => refresh(cache, [shownBy])),
    onSuccess: (result) => done?.(result),
  });
  // `isPending` alone comes a render late, and a second key press can be quicker than that.
  const isStarted = useRef(false);
  useLayoutEffect(() => {
    if (!action.isPending) isStarted.current = false;
  }, [action.isPending, action.submittedAt]);
  const mutate: Action<Result>["mutate"] = (...args) => {
    if (isStarted.current) return;
    isStarted.current = true;
    action.mutate(...args);
  };
  return { ...action, mutate };
}
