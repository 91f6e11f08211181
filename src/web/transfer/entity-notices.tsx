import type { ReactNode } from "react";
import { stepFor } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import { adviceIn } from "../../domain/warnings.js";
import type { EntityActivity, EntityStatus } from "../../index.js";
import { backfillMark, scopeOf } from "../backfills/describe.js";
import { SliceProgressBar } from "../backfills/slice-progress.js";
import { backfillPath } from "../paths.js";
import { AdviceMessage, AdviceMessages } from "../steps/advice-message.js";
import { openStep } from "../steps/open-step.js";
import { RunAdvice } from "../steps/run-advice.js";
import { LinkButton } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { Message, Messages } from "../ui/message.js";

interface Props {
  readonly transfer: string;
  readonly entity: EntityActivity;
  readonly status: EntityStatus | undefined;
}

/** All that is wrong with an entity, unknown about it, or under way. */
export function EntityNotices({ transfer, entity, status }: Props): ReactNode {
  const { name, lastRun, failedRun, backfills, backfillBlockers } = entity;
  const names = { transfer, entity: name };
  const { skipped = [], error } = status ?? {};
  const warnings = status ? adviceIn(status) : [];
  const unknown = [...(status ? adviceIn(status, status.unknown) : []), ...(error ? [error] : [])];
  const troubledRun = lastRun?.error || lastRun?.blockers.length ? lastRun : failedRun;
  const whichRun = troubledRun === lastRun ? "The last run" : "The last ordinary run";
  const blockers = troubledRun?.blockers ?? [];
  return (
    <>
      {unknown.length > 0 && (
        <Callout tone="warning" icon="unknown" title="Unknown: not everything could be checked, so it may have changed">
          <AdviceMessages all={unknown} names={names} />
        </Callout>
      )}
      {troubledRun?.error && (
        <Callout tone="danger" title={`${whichRun} failed`}>
          <RunAdvice run={troubledRun} all={[troubledRun.error]} />
        </Callout>
      )}
      {troubledRun && blockers.length > 0 && (
        <Callout tone="warning" icon="blocked" title={`${whichRun} was blocked`}>
          <RunAdvice run={troubledRun} all={blockers} />
        </Callout>
      )}
      {backfillBlockers.length > 0 && (
        <Callout tone="warning" icon="blocked" title="The backfill is blocked, so runs only sync">
          <AdviceMessages
            all={backfillBlockers}
            amend={() => openStep(stepFor(names, { action: "backfill", mode: "next-run" }))}
          />
        </Callout>
      )}
      {status?.freshness.message && (
        <Callout tone="warning" title="No new data">
          <Message text={status.freshness.message} />
        </Callout>
      )}
      {status?.undecided && (
        <Callout tone="warning" title="Some rows may have been deleted">
          <Message text={status.undecided.message} />
        </Callout>
      )}
      {status && status.improvements.length > 0 && (
        <Callout tone="neutral" title="A backfill would read the source better">
          <Messages texts={status.improvements} />
        </Callout>
      )}
      {status?.withdrawn && (
        <Callout tone="neutral">
          <AdviceMessage advice={status.withdrawn} />
        </Callout>
      )}
      {warnings.length > 0 && (
        <Callout tone="neutral">
          <AdviceMessages all={warnings} names={names} />
        </Callout>
      )}
      {skipped.length > 0 && (
        <Callout tone="warning">
          <details>
            <summary>{counted(skipped.length, "file")} skipped</summary>
            <Messages texts={skipped.map(({ message }) => message)} />
          </details>
        </Callout>
      )}
      {backfills.map((backfill) => (
        <Callout
          key={backfill.id}
          tone="accent"
          icon={backfillMark(backfill).icon}
          title={`Backfill ${backfillMark(backfill).label.toLowerCase()}: ${scopeOf(backfill)}`}
          actions={
            <LinkButton small href={backfillPath(backfill.id)}>
              Open
            </LinkButton>
          }
        >
          {backfill.status !== "scheduled" && <SliceProgressBar backfill={backfill} />}
        </Callout>
      ))}
    </>
  );
}
