import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useRef } from "react";
import type { NewTransferPreview, TransferChoices } from "../../index.js";
import { request } from "../api/client.js";
import { useAction } from "../api/use-action.js";
import { FindingList } from "../editor/findings.js";
import { selectLine, YamlField } from "../editor/yaml-field.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { Card } from "../ui/card.js";
import { Empty } from "../ui/empty.js";
import { ErrorNotice } from "../ui/error-notice.js";
import { Facts } from "../ui/facts.js";
import { Loaded } from "../ui/loaded.js";
import { Message } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";
import { useSettled } from "../ui/use-settled.js";
import type { FormProps } from "./form-values.js";

interface Props extends FormProps {
  /** Undefined while the form lacks too much to be written. */
  readonly choices: TransferChoices | undefined;
  readonly onClear: () => void;
  readonly onAdded: (name: string) => void;
}

/** The YAML that the form comes to, which can be edited, with its problems and what it would deliver. */
export function Review({ values, change, choices, onClear, onAdded }: Props): ReactNode {
  const field = useRef<HTMLTextAreaElement>(null);
  const isByHand = values.yaml !== null;
  const chosen = JSON.stringify(choices ?? null);
  const asked = useSettled(chosen);
  const written = useQuery({
    queryKey: ["newTransfer", "yaml", asked],
    queryFn: ({ signal }) => request<{ yaml: string }>("POST", "/config/transfers/yaml", JSON.parse(asked), signal),
    enabled: !isByHand && asked !== "null",
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const isWriting = !isByHand && (asked !== chosen || written.isFetching || written.isPlaceholderData);
  const yaml = values.yaml ?? (choices && written.data?.yaml);

  const name = values.name.trim();
  const draft = { name: useSettled(name), yaml: useSettled(yaml) };
  const preview = useQuery({
    queryKey: ["newTransfer", "preview", draft],
    queryFn: ({ signal }) => request<NewTransferPreview>("POST", "/config/transfers/preview", draft, signal),
    enabled: draft.name !== "" && draft.yaml !== undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const isChecking =
    isWriting || draft.name !== name || draft.yaml !== yaml || preview.isFetching || preview.isPlaceholderData;
  const isShown = yaml !== undefined && name !== "";
  const addition = preview.data?.addition;
  const waiting =
    (yaml === undefined && "It isn't complete.") ||
    (name === "" && "Give it a name.") ||
    (isChecking && "Checking…") ||
    (preview.isError && "It couldn't be checked.") ||
    (!addition && "It has problems.");
  const add = useAction(
    () => request("POST", "/config/transfers", { ...draft, revision: addition?.revision }),
    () => onAdded(draft.name),
  );

  return (
    <Card
      title="Review"
      actions={
        <Button small variant="quiet" onClick={onClear}>
          Clear the form
        </Button>
      }
    >
      {yaml !== undefined ? (
        <YamlField
          ref={field}
          value={yaml}
          leastLines={8}
          badLines={isShown ? preview.data?.problems.map(({ line }) => line) : []}
          readOnly={add.isPending || isWriting}
          onChange={(edited) => change({ yaml: edited })}
        />
      ) : (
        !written.error && (
          <Empty title="No YAML yet">
            <p>Choose a source, a share, and what to read.</p>
          </Empty>
        )
      )}
      <div className="card-body review" aria-busy={waiting === "Checking…"}>
        {isByHand ? (
          <Callout
            tone="neutral"
            actions={
              <Button small onClick={() => change({ yaml: null })}>
                Back to the fields
              </Button>
            }
          >
            The YAML has been edited by hand, so the fields are off. Going back to them discards that edit.
          </Callout>
        ) : (
          <ErrorNotice error={written.error} />
        )}
        {isShown && (
          <Loaded query={preview} label="Checking">
            {(data) => (
              <>
                <FindingList findings={data} goTo={(line) => field.current && selectLine(field.current, line)} />
                {data.addition && <Addition addition={data.addition} />}
              </>
            )}
          </Loaded>
        )}
        <ErrorNotice error={add.error} />
      </div>
      <footer className="card-footer">
        <span className="muted" role="status">
          {waiting}
        </span>
        <Button
          variant="primary"
          disabled={Boolean(waiting)}
          busy={add.isPending}
          onClick={() => add.mutate(undefined, { onError: () => void preview.refetch() })}
        >
          Add the transfer
        </Button>
      </footer>
    </Card>
  );
}

function Addition({ addition }: { addition: NonNullable<NewTransferPreview["addition"]> }): ReactNode {
  const { file, schedule, entities } = addition;
  const [shown, more] = useShowMore(entities, 8);
  return (
    <>
      <Facts facts={{ "Added to": file, Runs: schedule === null ? "Only when asked" : <code>{schedule}</code> }} />
      {shown.map(({ name, pattern, access }) => (
        <section key={name} className="plan" aria-label={name}>
          <header>
            <h3>{name}</h3>
            <span className="muted">{pattern}</span>
          </header>
          <Message text={access} />
        </section>
      ))}
      {more}
    </>
  );
}
