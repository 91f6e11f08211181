import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useRef } from "react";
import type { MemberText } from "../../index.js";
import { request } from "../api/client.js";
import { useAction } from "../api/use-action.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { Card } from "../ui/card.js";
import { ErrorNotice } from "../ui/error-notice.js";
import { Loaded } from "../ui/loaded.js";
import { toast } from "../ui/toasts.js";
import { useSettled } from "../ui/use-settled.js";
import { FindingList, type Findings } from "./findings.js";
import { configPath, type Subject, useDraft } from "./use-draft.js";
import { selectLine, YamlField } from "./yaml-field.js";

/** The state of an edit, for the controls that the editor's user adds. */
export interface Editing {
  readonly isEdited: boolean;
  /** It has been checked, and can be saved. */
  readonly isSound: boolean;
  /** Saves the edit, if there is one, and then calls `next`. */
  saveThen(next?: () => void): void;
}

interface Props<Preview> {
  readonly subject: Subject;
  readonly saved: MemberText;
  /** Buttons to stand beside Save. */
  readonly actions: (editing: Editing) => ReactNode;
  /** What the YAML would lead to, shown under its problems and warnings. */
  readonly outcome: (preview: Preview, editing: Editing) => ReactNode;
}

/** The YAML of a transfer or a dataset, beside what saving it would lead to. */
export function Editor<Preview extends Findings>({ subject, saved, actions, outcome }: Props<Preview>): ReactNode {
  const draft = useDraft(subject, saved);
  const field = useRef<HTMLTextAreaElement>(null);

  const yaml = useSettled(draft.yaml);
  const preview = useQuery({
    queryKey: [subject.kind, subject.name, "preview", yaml],
    queryFn: ({ signal }) => request<Preview>("POST", configPath(subject, "/preview"), { yaml }, signal),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const isChecking = yaml !== draft.yaml || preview.isPending || preview.isPlaceholderData;
  const problems = preview.data?.problems ?? [];
  const isSound = !isChecking && problems.length === 0 && !draft.isOvertaken;

  const save = useAction(
    async () => {
      const body = { yaml: draft.yaml, revision: draft.revision };
      draft.markSaved(await request<MemberText>("PUT", configPath(subject), body));
    },
    () => toast("The config was saved."),
    // No revision in the activity has a dataset's queries made again, as it has a transfer's.
    subject.kind === "dataset" ? "dataset" : "activity",
  );
  const saveThen = (next?: () => void): void => {
    if (!isSound || save.isPending) return;
    if (draft.isEdited) save.mutate(undefined, { onSuccess: next });
    else next?.();
  };
  const editing: Editing = { isEdited: draft.isEdited, isSound, saveThen };

  return (
    <>
      {draft.isOvertaken && !save.isPending ? (
        <Callout
          tone="danger"
          title={`Someone else has edited this ${subject.kind} since you began`}
          actions={
            <Button
              onClick={() => {
                draft.discard();
                save.reset();
              }}
            >
              Discard mine and load theirs
            </Button>
          }
        >
          <p>Saving would overwrite their edit. Copy anything of yours that you need first.</p>
        </Callout>
      ) : (
        <ErrorNotice error={save.error} />
      )}
      <div className="columns">
        <div className="card">
          <YamlField
            ref={field}
            value={draft.yaml}
            badLines={problems.map(({ line }) => line)}
            readOnly={save.isPending}
            onChange={draft.edit}
            onSave={saveThen}
          />
          <footer className="card-footer">
            <span className="muted" role="status">
              {draft.isEdited ? "Not saved" : "No changes"}
            </span>
            {draft.isEdited && (
              <Button variant="quiet" onClick={draft.discard}>
                Discard
              </Button>
            )}
            {actions(editing)}
            <Button
              variant="primary"
              disabled={!draft.isEdited || !isSound}
              busy={save.isPending}
              onClick={() => saveThen()}
            >
              Save
            </Button>
          </footer>
        </div>
        <Card
          title={draft.isEdited ? "If you save this" : "As it is saved"}
          actions={isChecking && <span className="muted">Checking…</span>}
        >
          <div className="card-body" aria-busy={isChecking}>
            <Loaded query={preview} label="Checking">
              {(data) => (
                <>
                  <FindingList findings={data} goTo={(line) => field.current && selectLine(field.current, line)} />
                  {outcome(data, editing)}
                </>
              )}
            </Loaded>
          </div>
        </Card>
      </div>
    </>
  );
}
