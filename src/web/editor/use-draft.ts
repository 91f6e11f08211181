import { type UseQueryResult, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { TransferText } from "../../index.js";
import { request } from "../api/client.js";
import { transferPath } from "../paths.js";

export function useSavedText(transfer: string): UseQueryResult<TransferText> {
  return useQuery({
    queryKey: ["transfer", transfer, "config"],
    queryFn: () => request<TransferText>("GET", transferPath(transfer, "/config")),
    refetchOnMount: "always",
  });
}

export interface Draft {
  readonly yaml: string;
  /** Of the saved text that the editing began from. */
  readonly revision: string;
  readonly isEdited: boolean;
  /** Someone else has saved an edit since. */
  readonly isOvertaken: boolean;
  edit(yaml: string): void;
  discard(): void;
  markSaved(text: TransferText): void;
}

/** The saved text until it is edited. An edit is held in the cache, so that it outlasts a look at another page. */
export function useDraft(saved: TransferText): Draft {
  const cache = useQueryClient();
  const queryKey = ["draft", saved.transfer];
  const [edited, setEdited] = useState(() => cache.getQueryData<TransferText | null>(queryKey) ?? null);
  const set = (draft: TransferText | null): void => {
    cache.setQueryDefaults(queryKey, { gcTime: Number.POSITIVE_INFINITY });
    cache.setQueryData(queryKey, draft);
    setEdited(draft);
  };
  const isEdited = edited !== null && edited.yaml !== saved.yaml;
  const { yaml, revision } = isEdited ? edited : saved;

  useEffect(() => {
    if (!isEdited) return undefined;
    const warn = (event: Event): void => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [isEdited]);

  return {
    yaml,
    revision,
    isEdited,
    isOvertaken: revision !== saved.revision,
    edit: (next) => set(next === saved.yaml ? null : { transfer: saved.transfer, revision, yaml: next }),
    discard: () => set(null),
    markSaved(text) {
      cache.setQueryData(["transfer", saved.transfer, "config"], text);
      set(null);
    },
  };
}
