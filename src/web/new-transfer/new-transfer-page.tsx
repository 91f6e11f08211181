import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import type { SourceInspection, TransferOptions } from "../../index.js";
import { request } from "../api/client.js";
import { useSession } from "../api/session.js";
import { readDraft, writeDraft } from "../editor/stored-draft.js";
import { transferPath } from "../paths.js";
import { useAccess, useMe } from "../shell/service.js";
import { Callout } from "../ui/callout.js";
import { Empty } from "../ui/empty.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { toast } from "../ui/toasts.js";
import { useSettled } from "../ui/use-settled.js";
import { DeliveryFields } from "./delivery-fields.js";
import { BLANK, choicesOf, type FormValues, linesOf } from "./form-values.js";
import { LocationFields } from "./location-fields.js";
import { Review } from "./review.js";
import { TransferFields } from "./transfer-fields.js";

const DRAFT = "new transfer";

export function NewTransferPage(): ReactNode {
  const { editsConfig } = useAccess();
  const { readOnlyConfig } = useMe();
  return (
    <Page
      title="New transfer"
      parents={[["Transfers", "/"]]}
      summary="Its YAML is added to the config file, and nothing else there changes."
    >
      {editsConfig ? (
        <LoadedForm />
      ) : (
        <Callout tone="neutral">
          {readOnlyConfig
            ? "The service keeps its config read-only, so a transfer must be added in the file itself."
            : "Only an admin of all transfers can add one."}
        </Callout>
      )}
    </Page>
  );
}

function LoadedForm(): ReactNode {
  const query = useQuery({
    queryKey: ["newTransfer", "options"],
    queryFn: () => request<TransferOptions>("GET", "/config/options"),
    refetchOnMount: "always",
  });
  return (
    <Loaded query={query} label="Loading the sources and shares">
      {(options) =>
        options.sources.length > 0 && options.shares.length > 0 ? (
          <TransferForm options={options} />
        ) : (
          <Empty title="A transfer needs a source and a share">
            <p>Add them in the config file first. Their settings are never shown or edited here.</p>
          </Empty>
        )
      }
    </Loaded>
  );
}

function TransferForm({ options }: { options: TransferOptions }): ReactNode {
  const [, navigate] = useLocation();
  const token = useSession().token ?? "";
  const [values, setValues] = useState((): FormValues => ({ ...BLANK, ...readDraft<FormValues>(DRAFT, token) }));
  const change = (some: Partial<FormValues>): void => {
    const next = { ...values, ...some };
    writeDraft(DRAFT, token, next);
    setValues(next);
  };
  const source = options.sources.find(({ name }) => name === values.source);
  const share = options.shares.find(({ name }) => name === values.share);

  const settled = useSettled(values);
  const asked = { source: settled.source, location: settled.location, globs: linesOf(settled.globs) };
  const inspection = useQuery({
    queryKey: ["newTransfer", "inspection", asked],
    queryFn: ({ signal }) => request<SourceInspection>("POST", "/config/inspections", asked, signal),
    enabled: source?.name === settled.source,
    gcTime: 0,
  });
  const form = { values, change };
  const isComplete = source && share && (source.holds === "files" || values.location !== "");

  return (
    <div className="columns">
      <div className="stack">
        <TransferFields {...form} options={options} />
        {source && (
          <fieldset className="stack" disabled={values.yaml !== null}>
            <LocationFields {...form} source={source} inspection={inspection} />
            {share && (
              <DeliveryFields
                {...form}
                ends={{ source, share }}
                patterns={options.patterns}
                found={inspection.data?.columns ?? []}
              />
            )}
          </fieldset>
        )}
      </div>
      <div className="sticky">
        <Review
          {...form}
          choices={isComplete ? choicesOf(values, source.holds === "tables") : undefined}
          onClear={() => change(BLANK)}
          onAdded={(name) => {
            writeDraft(DRAFT, token, null);
            toast(`The transfer ${name} was added.`);
            navigate(transferPath(name));
          }}
        />
      </div>
    </div>
  );
}
