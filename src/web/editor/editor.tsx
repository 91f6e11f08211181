import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useRef, useState } from "react";
import type { EditPreview, TransferActivity, TransferText } from "../../index.js";
import { request } from "../api/client.js";
import { useAction } from "../api/use-action.js";
import { BackfillDialog } from "../decisions/backfill-dialog.js";
import { transferPath } from "../paths.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { Card } from "../ui/card.js";
import { ErrorNotice } from "../ui/error-notice.js";
import { Loaded } from "../ui/loaded.js";
import { toast } from "../ui/toasts.js";
import { useSettled } from "../ui/use-settled.js";
import { EditOutcome } from "./edit-outcome.js";
import { useDraft } from "./use-draft.js";
import { selectLine, YamlField } from "./yaml-field.js";

export function Editor({ transfer, saved }: { transfer: TransferActivity; saved: TransferText }): ReactNode {
  const { name } = transfer;
  const draft = useDraft(saved);
  const field = useRef<HTMLTextAreaElement>(null);
  const [backfill, setBackfill] = useState<{ entity?: string }>();

  const yaml = useSettled(draft.yaml);
  const preview = useQuery({
    queryKey: ["transfer", name, "preview", yaml],
    queryFn: ({ signal }) => request<EditPreview>("POST", transferPath(name, "/config/preview"), { yaml }, signal),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const isChecking = yaml !== draft.yaml || preview.isPending || preview.isPlaceholderData;
  const problems = preview.data?.problems ?? [];
  const isSound = !isChecking && problems.length === 0 && !draft.isOvertaken;

  const save = useAction(
    async () => {
      const body = { yaml: draft.yaml, revision: draft.revision };
      draft.markSaved(await request<TransferText>("PUT", transferPath(name, "/config"), body));
    },
    () => toast("The config was saved."),
  );
  const saveThen = (next?: () => void): void => {
    if (!isSound || save.isPending) return;
    if (draft.isEdited) save.mutate(undefined, { onSuccess: next });
    else next?.();
  };
  const backfillButton = (label: string, entity?: string): ReactNode => (
    <Button
      small={entity !== undefined}
      icon={entity === undefined ? "rebuild" : "flag"}
      disabled={!isSound}
      onClick={() => saveThen(() => setBackfill({ entity }))}
    >
      {draft.isEdited ? `Save and ${label.toLowerCase()}` : label}
    </Button>
  );

  return (
    <>
      {draft.isOvertaken && !save.isPending ? (
        <Callout
          tone="danger"
          title="Someone else has edited this transfer since you began"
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
            {backfillButton("Backfill all")}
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
                <EditOutcome
                  preview={data}
                  transfer={transfer}
                  goTo={(line) => field.current && selectLine(field.current, line)}
                  control={(entity) => backfillButton("Backfill on next run", entity)}
                />
              )}
            </Loaded>
          </div>
        </Card>
      </div>
      {backfill && <BackfillDialog transfer={name} entity={backfill.entity} onClose={() => setBackfill(undefined)} />}
    </>
  );
}
