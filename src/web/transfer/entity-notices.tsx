import type { ReactNode } from "react";
import { counted } from "../../domain/phrases.js";
import type { EntityActivity, EntityStatus } from "../../index.js";
import { backfillMark, scopeOf } from "../backfills/describe.js";
import { SliceProgressBar } from "../backfills/slice-progress.js";
import { BackfillDialog } from "../decisions/backfill-dialog.js";
import { isGuard } from "../decisions/guards.js";
import { RunAnywayDialog } from "../decisions/run-anyway-dialog.js";
import { backfillPath } from "../paths.js";
import { useAccess } from "../shell/service.js";
import { LinkButton } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { DialogButton } from "../ui/dialog.js";
import { Message, Messages } from "../ui/message.js";
import { withoutCommands } from "../wording/messages.js";

interface Props {
  readonly transfer: string;
  readonly entity: EntityActivity;
  readonly status: EntityStatus | undefined;
}

/** All that is wrong with an entity, unknown about it, or under way. */
export function EntityNotices({ transfer, entity, status }: Props): ReactNode {
  const { name, lastRun, failedRun, backfills, backfillBlockers } = entity;
  const { operates } = useAccess();
  const { warnings = [], skipped = [], error } = status ?? {};
  const unknown = [...(status?.unknown ?? []), ...(error ? [error.message] : [])];
  const troubledRun = lastRun?.error || lastRun?.blockers.length ? lastRun : failedRun;
  const whichRun = troubledRun === lastRun ? "The last run" : "The last ordinary run";
  const blockers = troubledRun?.blockers ?? [];
  const runAnyway = operates && blockers.some(isGuard) && (
    <DialogButton
      small
      dialog={(close) => (
        <RunAnywayDialog
          transfer={transfer}
          entity={name}
          blockers={blockers}
          fingerprint={status?.fingerprint}
          onClose={close}
        />
      )}
    >
      Run anyway
    </DialogButton>
  );
  const decide = operates && (
    <DialogButton small dialog={(close) => <BackfillDialog transfer={transfer} entity={name} onClose={close} />}>
      Decide
    </DialogButton>
  );
  return (
    <>
      {unknown.length > 0 && (
        <Callout tone="warning" icon="unknown" title="Unknown: not everything could be checked, so it may have changed">
          <Messages texts={unknown} />
        </Callout>
      )}
      {troubledRun?.error && (
        <Callout tone="danger" title={`${whichRun} failed`}>
          <Message text={troubledRun.error.message} />
        </Callout>
      )}
      {blockers.length > 0 && (
        <Callout tone="warning" icon="blocked" title={`${whichRun} was blocked`} actions={runAnyway}>
          <Messages texts={blockers.map(({ message }) => message)} />
        </Callout>
      )}
      {backfillBlockers.length > 0 && (
        <Callout tone="warning" icon="blocked" title="The backfill is blocked, so runs only sync" actions={decide}>
          <Messages texts={backfillBlockers.map(({ message }) => withoutCommands(message))} />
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
          <Message text={status.withdrawn.message} />
        </Callout>
      )}
      {warnings.length > 0 && (
        <Callout tone="neutral">
          <Messages texts={warnings} />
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
