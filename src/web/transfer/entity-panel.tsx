import type { ReactNode } from "react";
import type { EntityActivity, EntityStatus } from "../../index.js";
import { useCalendar } from "../api/queries.js";
import { SliceCalendar } from "../calendar/slice-calendar.js";
import { RollbackDialog } from "../decisions/rollback-dialog.js";
import { VerifyDialog } from "../decisions/verify-dialog.js";
import { customerPath, newBackfillPath } from "../paths.js";
import { useAccess } from "../shell/service.js";
import { badgeOf } from "../transfers/standing.js";
import { Status } from "../ui/badge.js";
import { LinkButton } from "../ui/button.js";
import { Card } from "../ui/card.js";
import { DialogButton } from "../ui/dialog.js";
import { Facts } from "../ui/facts.js";
import { Loaded } from "../ui/loaded.js";
import { Message } from "../ui/message.js";
import { Time } from "../ui/time.js";
import { numberOf, periodOf } from "../wording/amounts.js";
import { EntityNotices } from "./entity-notices.js";
import { GapList } from "./gaps.js";
import { KeptOutList } from "./kept-out.js";

interface Props {
  readonly transfer: string;
  readonly entity: EntityActivity;
  readonly status: EntityStatus | undefined;
}

const PROOFS = { sync: "a sync", backfill: "a full backfill", verify: "Verify" } as const;

function Proof({ proof }: { proof: EntityStatus["provedEqual"] | undefined }): ReactNode {
  if (!proof) return "Not on record";
  return (
    <>
      <Time at={proof.at} />, by {PROOFS[proof.by]}
    </>
  );
}

export function EntityPanel({ transfer, entity, status }: Props): ReactNode {
  const { operates, seesRows } = useAccess();
  const names = { transfer, entity: entity.name };
  const calendar = useCalendar(transfer, entity.name);
  const { live, previous, definition } = status ?? {};
  const { lastDataAt, dueBy } = entity.freshness;

  const actions = operates && (
    <>
      {seesRows && (
        <LinkButton small href={customerPath(names)}>
          See as the customer
        </LinkButton>
      )}
      {!entity.stopped && (
        <LinkButton small href={newBackfillPath(names)}>
          Backfill a range
        </LinkButton>
      )}
      <DialogButton
        small
        disabled={!live}
        dialog={(close) => <VerifyDialog {...names} fingerprint={status?.fingerprint} onClose={close} />}
      >
        Verify
      </DialogButton>
      <DialogButton
        small
        icon="undo"
        disabled={!previous || entity.stopped !== null}
        title={previous ? undefined : "There is no previous generation"}
        dialog={(close) => <RollbackDialog {...names} onClose={close} />}
      >
        Roll back
      </DialogButton>
    </>
  );
  return (
    <Card title={entity.name} badge={<Status {...badgeOf(entity.standing)} />} actions={actions}>
      <div className="card-body">
        <EntityNotices transfer={transfer} entity={entity} status={status} />
        <Message text={entity.standing.nextRun.message} />
        {definition && (
          <Facts
            facts={{
              Pattern: definition.pattern,
              Rows: live && live.rows !== null && numberOf(live.rows),
              Files: live && live.files > 0 && numberOf(live.files),
              "Source TTL": calendar.data?.ttl != null && periodOf(calendar.data.ttl),
              Built: live && <Time at={live.since} />,
              "Last success": entity.lastSuccessAt && <Time at={entity.lastSuccessAt} />,
              "Last proved equal to the source": live && <Proof proof={status?.provedEqual} />,
              "Last new data": lastDataAt && <Time at={lastDataAt} />,
              "Counts as overdue": dueBy && <Time at={dueBy} />,
              "Rollback ends": previous && <Time at={previous.until} />,
            }}
          />
        )}
        <Loaded query={calendar} label="Loading the calendar">
          {(data) => data && <SliceCalendar calendar={data} />}
        </Loaded>
        {status && <GapList transfer={transfer} status={status} />}
        {status && <KeptOutList {...names} undone={status.undone} />}
      </div>
    </Card>
  );
}
