import type { ReactNode } from "react";
import type { TransferActivity, TransferText } from "../../index.js";
import { transferPath } from "../paths.js";
import { useAccess } from "../shell/service.js";
import { Callout } from "../ui/callout.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { Editor } from "./editor.js";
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
        <WithText transfer={name}>
          {(saved) =>
            editsConfig ? (
              <Editor transfer={transfer} saved={saved} />
            ) : (
              <>
                <Callout tone="neutral">
                  <p>
                    Editing is off: the service was started with <code>--read-only-config</code>.
                  </p>
                </Callout>
                <div className="card">
                  <YamlField value={saved.yaml} />
                </div>
              </>
            )
          }
        </WithText>
      ) : (
        <Callout tone="neutral">Only an admin can see or edit a transfer's YAML.</Callout>
      )}
    </Page>
  );
}

function WithText({
  transfer,
  children,
}: {
  transfer: string;
  children: (saved: TransferText) => ReactNode;
}): ReactNode {
  return (
    <Loaded query={useSavedText(transfer)} label="Loading the YAML">
      {children}
    </Loaded>
  );
}
