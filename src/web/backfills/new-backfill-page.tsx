import { type ReactNode, useEffect, useState } from "react";
import { useLocation, useSearchParams } from "wouter";
import { isIdleRange } from "../../domain/slice-state.js";
import { requestBackfill } from "../api/request-backfill.js";
import { useAction } from "../api/use-action.js";
import { useDryRun } from "../api/use-dry-run.js";
import { summarizeDryRun } from "../decisions/dry-run-summary.js";
import { backfillPath, withQuery } from "../paths.js";
import { useAccess, useActivity } from "../shell/service.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { Card } from "../ui/card.js";
import { Empty } from "../ui/empty.js";
import { ErrorNotice } from "../ui/error-notice.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { useSettled } from "../ui/use-settled.js";
import { addressOf, valuesIn } from "./form-address.js";
import { ControlFields, ScopeFields } from "./form-fields.js";
import { type FormValues, requestOf } from "./form-values.js";
import { GateResult } from "./gate-result.js";

export function NewBackfillPage(): ReactNode {
  const { operates } = useAccess();
  return (
    <Page title="New backfill" parents={[["Backfills", "/backfills"]]}>
      {operates ? (
        <BackfillForm />
      ) : (
        <Callout tone="neutral">Only an operator or an admin can start a backfill.</Callout>
      )}
    </Page>
  );
}

function BackfillForm(): ReactNode {
  const { transfers } = useActivity();
  const [params] = useSearchParams();
  const [, navigate] = useLocation();
  const [values, setValues] = useState(() => valuesIn(params, transfers));
  const change = (some: Partial<FormValues>): void => setValues((all) => ({ ...all, ...some }));

  const settled = useSettled(values);
  useEffect(() => navigate(addressOf(settled), { replace: true }), [navigate, settled]);
  const body = requestOf(settled);
  const dryRun = useDryRun(settled.transfer, "backfills", typeof body === "string" ? null : body);
  const summary = summarizeDryRun(dryRun, settled.consent, { needsSource: true });
  const asked = (some: FormValues): string => JSON.stringify([some.transfer, requestOf(some)]);
  // By a later start, the source may have more.
  const idle =
    settled.at === "" && summary.plans.length > 0 && summary.plans.every(isIdleRange) && "There is nothing to load.";
  const waiting =
    typeof body === "string"
      ? "It isn't complete."
      : asked(settled) === asked(values)
        ? summary.waiting || idle
        : "Checking…";

  const review = (): void => {
    change({ consent: {} });
    dryRun.review();
  };

  const create = useAction(
    async () => {
      if (typeof body === "string") throw new Error(body);
      return requestBackfill(settled.transfer, {
        ...body,
        fingerprint: dryRun.fingerprint,
        description: values.description.trim() || undefined,
      });
    },
    ({ ids: [id, another] }) =>
      navigate(id && !another ? backfillPath(id) : withQuery("/backfills", { transfer: settled.transfer })),
  );

  return (
    <form
      className="columns"
      onSubmit={(event) => {
        event.preventDefault();
        if (!waiting && !create.isPending) create.mutate(undefined, { onError: () => void dryRun.query.refetch() });
      }}
    >
      <div className="stack">
        <ScopeFields values={values} change={change} />
        <ControlFields values={values} change={change} />
      </div>
      <div className="sticky">
        <Card title="The gate's verdict">
          <div className="card-body" aria-busy={waiting === "Checking…"}>
            {typeof body === "string" ? (
              <Empty title="No verdict yet">
                <p>{body}</p>
              </Empty>
            ) : (
              <Loaded query={dryRun.query} label="Checking">
                {() => <GateResult summary={summary} values={values} change={change} review={review} />}
              </Loaded>
            )}
            <ErrorNotice error={create.error} />
          </div>
          <footer className="card-footer">
            <span className="muted" role="status">
              {waiting}
            </span>
            <Button type="submit" variant="primary" disabled={Boolean(waiting)} busy={create.isPending}>
              {values.at ? "Schedule the backfill" : "Start the backfill"}
            </Button>
          </footer>
        </Card>
      </div>
    </form>
  );
}
