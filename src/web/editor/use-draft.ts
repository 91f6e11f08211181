import { type UseQueryResult, useQuery, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import type { MemberText } from "../../index.js";
import { request } from "../api/client.js";
import { useSession } from "../api/session.js";
import { useUnloadWarning } from "../ui/unload-warning.js";
import { readDraft, writeDraft } from "./stored-draft.js";

/** Whose YAML is edited. */
export interface Subject {
  readonly kind: "transfer" | "dataset";
  readonly name: string;
}

export function configPath({ kind, name }: Subject, rest = ""): string {
  return `/${kind}s/${encodeURIComponent(name)}/config${rest}`;
}

export function useSavedText(subject: Subject): UseQueryResult<MemberText> {
  return useQuery({
    queryKey: [subject.kind, subject.name, "config"],
    queryFn: () => request<MemberText>("GET", configPath(subject)),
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
  markSaved(text: MemberText): void;
}

/** The saved text until it is edited. An edit outlasts a look at another page and a reload, and keeps its revision. */
export function useDraft({ kind, name }: Subject, saved: MemberText): Draft {
  const cache = useQueryClient();
  const queryKey = ["draft", kind, name];
  const [key, token] = [`${kind}.${name}`, useSession().token ?? ""];
  const [edited, setEdited] = useState(
    () => cache.getQueryData<MemberText | null>(queryKey) ?? readDraft<MemberText>(key, token),
  );
  const set = (draft: MemberText | null): void => {
    cache.setQueryDefaults(queryKey, { gcTime: Number.POSITIVE_INFINITY });
    cache.setQueryData(queryKey, draft);
    writeDraft(key, token, draft);
    setEdited(draft);
  };
  const isEdited = edited !== null && edited.yaml !== saved.yaml;
  const { yaml, revision } = isEdited ? edited : saved;

  useUnloadWarning(isEdited);

  return {
    yaml,
    revision,
    isEdited,
    isOvertaken: revision !== saved.revision,
    edit: (next) => set(next === saved.yaml ? null : { revision, yaml: next }),
    discard: () => set(null),
    markSaved(text) {
      cache.setQueryData([kind, name, "config"], text);
      set(null);
    },
  };
}
