import { type ReactNode, useState } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import { isDrift } from "../../domain/drift.js";
import { type StepConsent, textOf } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import { describeRange, type SliceRange } from "../../domain/slices.js";
import { ABOUT_UNDECIDED } from "../../domain/verdicts.js";
import { adviceIn } from "../../domain/warnings.js";
import type { Difference, Verification } from "../../index.js";
import { request } from "../api/client.js";
import type { Shown } from "../api/types.js";
import { useAction } from "../api/use-action.js";
import { transferPath } from "../paths.js";
import { AdviceMessage } from "../steps/advice-message.js";
import { Callout } from "../ui/callout.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Checkbox } from "../ui/fields.js";
import { Messages } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { toast } from "../ui/toasts.js";
import { numberOf } from "../wording/amounts.js";
import { capitalised } from "../wording/messages.js";
import { Blockers } from "./blockers.js";
import { ExpiredChoice, GuardFields } from "./consent-fields.js";
import { choiceOf } from "./dry-run-summary.js";
import { isGuard } from "./guards.js";
import { RepairPlan } from "./repair-plan.js";
import { useFirstSeen } from "./use-first-seen.js";

export function VerifyDialog({
  transfer,
  entity,
  range,
  repair: asked,
  fingerprint: shown,
  onClose,
}: Names & Closable & Shown & { range?: SliceRange; repair?: boolean }): ReactNode {
  const fingerprint = useFirstSeen(shown);
  const [repair, setRepair] = useState(asked ?? false);
  const [consent, setConsent] = useState<ConsentOptions>({});
  const subject = range ? `${describeRange(range)} of ${entity}` : entity;
  const action = useAction(async () => {
    const body = { entities: [entity], ...range, repair, fingerprint, ...consent };
    const path = transferPath(transfer, "/verifications");
    const [result] = (await request<{ verifications: Verification[] }>("POST", path, body)).verifications;
    // A repair ends the recommendation, and the banner takes this dialog with it.
    if (asked && result?.drift === false) toast(`${subject} ${result.repair ? "was repaired" : "needed no repair"}.`);
    return result;
  });
  const result = action.data;
  const blockers = result?.blockers ?? [];
  const offered: StepConsent = Object.assign({}, ...(result?.differences ?? []).flatMap(({ steps = [] }) => steps));
  return (
    <Dialog
      wide={Boolean(result?.differences?.length)}
      title={`Verify ${subject}`}
      confirm={{ label: repair ? "Verify and repair" : "Verify", action }}
      closeLabel="Close"
      onClose={onClose}
    >
      <p>This reads the source and the share, and compares them. Syncs of this entity wait until it is done.</p>
      <Checkbox label="Repair what differs" hint="Only that is loaded again." value={repair} onChange={setRepair} />
      {repair && !result?.repair && <RepairPlan transfer={transfer} entity={entity} range={range} />}
      {(blockers.some(({ code }) => code === "loss") || offered.acceptLoss || choiceOf(consent)) && (
        <ExpiredChoice legend="What should happen to the expired data?" consent={consent} onChange={setConsent} />
      )}
      <GuardFields blockers={blockers} offered={offered} consent={consent} onChange={setConsent} />
      <Blockers blockers={blockers.filter((one) => !isGuard(one))} />
      {result && <Findings result={result} />}
    </Dialog>
  );
}

const COLUMNS: readonly TableColumn<Difference>[] = [
  { title: "Difference", cell: ({ kind }) => capitalised(kind) },
  { title: "Slice", cell: ({ slice }) => slice },
  {
    title: "File",
    kind: "wide",
    cell: ({ file, obstacle, text }) => (
      <>
        {file}
        {obstacle && <small>{text ?? obstacle}</small>}
      </>
    ),
  },
  { title: "Rows", kind: "number", cell: ({ rows }) => rows !== null && numberOf(rows) },
];

function Findings({ result }: { result: Verification }): ReactNode {
  const { error, drift, counts, summary, repair, range, differences = [] } = result;
  const [shown, more] = useShowMore(differences.filter(isDrift), 8);
  const good = repair ? "Repaired: the share matches the source" : "The share matches the source";
  const undecided = counts?.undecided ? [ABOUT_UNDECIDED] : [];
  const bad = drift
    ? "The share doesn't match the source"
    : counts?.undecided
      ? "The share may not match the source"
      : undefined;
  return (
    <>
      {error && (
        <Callout tone="danger">
          <AdviceMessage advice={error} names={result} />
        </Callout>
      )}
      {drift !== undefined && (
        <div role="status">
          <Callout
            tone={bad ? "warning" : "success"}
            title={`${bad ?? good}${range ? ` in ${describeRange(range)}` : ""}`}
          >
            <Messages
              texts={[...(summary ? [`Found: ${summary}.`] : []), ...undecided, ...adviceIn(result).map(textOf)]}
            />
          </Callout>
        </div>
      )}
      {shown.length > 0 && (
        <Table label="Differences" columns={COLUMNS} rows={shown} keyOf={(one) => JSON.stringify(one)} />
      )}
      {more}
    </>
  );
}
