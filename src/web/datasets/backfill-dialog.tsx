import { type ReactNode, useState } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import { listed } from "../../domain/phrases.js";
import type { DatasetBackfill, DatasetListing, Preview } from "../../index.js";
import { useAction } from "../api/use-action.js";
import { ExpiredChoice, GuardFields } from "../decisions/consent-fields.js";
import { choiceOf } from "../decisions/dry-run-summary.js";
import { GUARDS } from "../decisions/guards.js";
import { WhenChoice } from "../decisions/when-choice.js";
import { useActivity } from "../shell/service.js";
import type { BadgeStyle } from "../ui/badge.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Checkbox, Choice } from "../ui/fields.js";
import { Loaded } from "../ui/loaded.js";
import { FLAGGED, STATUS_BADGES } from "../ui/status-badges.js";
import { customerCount, customerName, customersOf } from "./customers.js";
import { type Outcome, OutcomeTable } from "./outcome-table.js";
import { PlanTotals } from "./plan-totals.js";
import { asksOfExpired, type PlanOptions, useDatasetPlans } from "./use-dataset-plans.js";

const WOULD_FAIL: BadgeStyle = { ...STATUS_BADGES.failed, label: "Would fail" };
const STARTING: BadgeStyle = { ...STATUS_BADGES.succeeded, label: "Starting" };

/** One confirmation of a full backfill for a dataset's customers, and then the result for each. */
export function DatasetBackfillDialog({ dataset, onClose }: Closable & { dataset: DatasetListing }): ReactNode {
  const { name } = dataset;
  const { transfers } = useActivity();
  // The customers are those of the moment that it opened.
  const [customers] = useState(() => customersOf(dataset, transfers));
  const active = customers.filter(({ activity }) => !activity.stopped);
  const stopped = customers.filter(({ activity }) => activity.stopped);
  const [mode, setMode] = useState<PlanOptions["mode"]>("next-run");
  const [readsRows, setReadsRows] = useState(false);
  const [consent, setConsent] = useState<ConsentOptions>({});
  const [which, setWhich] = useState<"recommended" | "all">("recommended");
  const planning = useDatasetPlans(name, active, { mode, quick: !readsRows, consent });

  const all = planning.plans ?? [];
  // A plan that failed can't tell whether it is recommended, so it is shown either way.
  const recommended = all.filter(({ recommendation, error }) => recommendation || error);
  const hasChoice = recommended.some(({ recommendation }) => recommendation) && recommended.length < all.length;
  const plans = hasChoice && which === "recommended" ? recommended : all;
  const going = plans.filter(({ blockers, error }) => blockers.length === 0 && !error);
  const held = plans.filter((one) => !going.includes(one));
  const leftOut = held.map((one): Outcome => ({ ...one, mark: one.error ? WOULD_FAIL : STATUS_BADGES.blocked }));
  const expiring = plans.filter((one) => asksOfExpired(one) || choiceOf(planning.consentOf(one)));
  const namesOf = (some: readonly Pick<Preview, "transfer" | "entity">[]): string =>
    listed(some.map((one) => customerName(one, name)));
  const guards = GUARDS.flatMap(({ code, option }) => {
    const asking = plans.filter(
      (one) => planning.consentOf(one)[option] || one.blockers.some((is) => is.code === code),
    );
    return asking.length > 0 ? { code, message: `For ${namesOf(asking)}.` } : [];
  });
  const choice = choiceOf(consent);

  const action = useAction(async () => {
    const results = await planning.submit(going);
    const done = results.filter(({ status }) => status === "succeeded");
    const others = results.filter(({ status }) => status !== "succeeded");
    const outcomeOf = (one: DatasetBackfill): Outcome => ({
      ...one,
      mark: one.status !== "succeeded" ? STATUS_BADGES[one.status] : mode === "full" ? STARTING : FLAGGED,
      // A stored backfill's warnings are its plan's.
      notes: mode === "full" ? [] : one.warnings,
    });
    const verb = mode === "full" ? "The backfill is starting for" : "The next run will backfill";
    const undone = [...others, ...held];
    const summary = [
      ...(done.length > 0 ? [`${verb} ${customerCount(done)}.`] : []),
      ...(undone.length > 0 ? [`Not for ${customerCount(undone)}.`] : []),
    ];
    return { summary: summary.join(" "), outcomes: [...others.map(outcomeOf), ...leftOut, ...done.map(outcomeOf)] };
  });

  const title = `Backfill ${name}`;
  if (action.data) {
    return (
      <Dialog key="results" wide title={title} summary={action.data.summary} onClose={onClose}>
        <OutcomeTable label="Results" dataset={name} outcomes={action.data.outcomes} />
      </Dialog>
    );
  }

  const waiting =
    (planning.error !== null && "It couldn't be planned.") ||
    (planning.isPlanning && "Checking…") ||
    (expiring.length > 0 && !choice && "Choose to keep or drop the expired data.") ||
    (going.length === 0 && "None can go ahead.");
  const label = `${mode === "full" ? "Start" : "Flag"} ${going.length > 0 ? customerCount(going) : "them"}`;
  return (
    <Dialog
      wide
      title={title}
      summary="Each customer's copy is rebuilt. Consumers read the old data until the new is published."
      confirm={{ label, action, danger: choice === "drop", waiting }}
      onClose={onClose}
    >
      <fieldset className="stack" disabled={action.isPending}>
        <Loaded
          query={{ data: planning.plans, error: planning.error, refetch: planning.refetch }}
          label={`Working out what it would do: ${planning.progress} of ${active.length}`}
        >
          {() => (
            <>
              {hasChoice && (
                <div className="field-row">
                  <span aria-hidden="true">Which</span>
                  <Choice
                    label="Which"
                    look="segments"
                    value={which}
                    onChange={setWhich}
                    options={[
                      ["recommended", `Recommended (${recommended.length})`],
                      ["all", `All (${all.length})`],
                    ]}
                  />
                </div>
              )}
              {going.length > 0 && <PlanTotals plans={going} />}
              {(expiring.length > 0 || choice) && (
                <ExpiredChoice
                  legend={`What should happen to the expired data${expiring.length > 0 ? ` of ${namesOf(expiring)}` : ""}?`}
                  consent={consent}
                  onChange={setConsent}
                />
              )}
              <GuardFields blockers={guards} consent={consent} onChange={setConsent} />
              {held.length > 0 && (
                <section className="plan">
                  <h3>Left out as things are: {customerCount(held)}</h3>
                  <OutcomeTable label="Left out" dataset={name} outcomes={leftOut} />
                </section>
              )}
              {stopped.length > 0 && <p className="muted">Disabled or retired, and so left out: {namesOf(stopped)}.</p>}
            </>
          )}
        </Loaded>
        <Checkbox
          label="Read the rows for this plan"
          hint="It takes longer. Without it, a backfill may still stop for what only its rows show, such as a share that would shrink."
          value={readsRows}
          onChange={setReadsRows}
        />
        <WhenChoice mode={mode} onChange={setMode} />
      </fieldset>
      {action.isPending && (
        <p className="muted" role="status">
          {planning.progress} of {going.length} done…
        </p>
      )}
    </Dialog>
  );
}
