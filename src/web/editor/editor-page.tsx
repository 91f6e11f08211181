import type { ReactNode } from "react";
import type { TransferActivity } from "../../index.js";
import { transferPath } from "../paths.js";
import { useAccess, useMe } from "../shell/service.js";
import { Callout } from "../ui/callout.js";
import { Loaded } from "../ui/loaded.js";
import { Message } from "../ui/message.js";
import { Page } from "../ui/page.js";
import { TransferEditor } from "./transfer-editor.js";
import { useSavedText } from "./use-draft.js";
import { YamlField } from "./yaml-field.js";

export function EditorPage({ transfer }: { transfer: TransferActivity }): ReactNode {
  const { readsConfig, editsConfig } = useAccess();
  const { name } = transfer;
  return (
    <Page
      title={editsConfig ? `Edit ${name}` : `The YAML of ${name}`}
      parents={[
        ["Transfers", "/"],
        [name, transferPath(name)],
      ]}
      summary="This transfer's part of the config file. Sources, shares and their secrets are never shown."
    >
      {readsConfig ? (
        <SavedText transfer={transfer} />
      ) : (
        <Callout tone="neutral">Only an admin can see or edit a transfer's YAML.</Callout>
      )}
    </Page>
  );
}

function SavedText({ transfer }: { transfer: TransferActivity }): ReactNode {
  const { editsConfig } = useAccess();
  return (
    <Loaded query={useSavedText({ kind: "transfer", name: transfer.name })} label="Loading the YAML">
      {(saved) => (editsConfig ? <TransferEditor transfer={transfer} saved={saved} /> : <ReadOnly yaml={saved.yaml} />)}
    </Loaded>
  );
}

export function ReadOnly({ yaml }: { yaml: string }): ReactNode {
  const cause = useMe().readOnlyConfig
    ? "the service was started with its config read-only"
    : "this token is limited to some transfers, and an edit could point one at any source";
  return (
    <>
      <Callout tone="neutral">
        <Message text={`Editing is off: ${cause}.`} />
      </Callout>
      <div className="card">
        <YamlField value={yaml} />
      </div>
    </>
  );
}
