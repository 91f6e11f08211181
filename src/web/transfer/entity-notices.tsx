import type { ReactNode } from "react";
import { counted } from "../../domain/phrases.js";
import { hasConcern } from "../../domain/standing.js";
import { adviceIn } from "../../domain/warnings.js";
import type { EntityActivity, EntityStatus } from "../../index.js";
import { backfillMark, scopeOf } from "../backfills/describe.js";
import { SliceProgressBar } from "../backfills/slice-progress.js";
import { backfillPath } from "../paths.js";
import { AdviceMessage, AdviceMessages } from "../steps/advice-message.js";
import { LinkButton } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { Message, Messages } from "../ui/message.js";
import { ConcernNotices } from "./concern-notices.js";

interface Props {
  readonly transfer: string;
  readonly entity: EntityActivity;
  readonly status: EntityStatus | undefined;
}

/** All that is wrong with an entity, unknown about it, or under way. */
export function EntityNotices({ transfer, entity, status }: Props): ReactNode {
  const { name, standing, backfills } = entity;
  const names = { transfer, entity: name };
  const { skipped = [] } = status ?? {};
  const warnings = status ? adviceIn(status) : [];
  // A check that is only slow, or that can't read a view's text, leaves something unknown that is no concern.
  const unknown =
    status && !hasConcern(standing, "unreachable")
      ? [...adviceIn(status, status.unknown), ...(status.error ? [status.error] : [])]
      : [];
  return (
    <>
      <ConcernNotices transfer={transfer} entity={entity} />
      {unknown.length > 0 && (
        <Callout tone="neutral" icon="unknown" title="Not everything is known">
          <AdviceMessages all={unknown} names={names} />
        </Callout>
      )}
      {standing.consent && (
        <Callout tone="accent" icon="flag" title="Flagged with consent">
          <Message text={standing.consent.message} />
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
