import type { ReactNode } from "react";
import { Link } from "wouter";
import { counted } from "../../domain/phrases.js";
import { describeSlices } from "../../domain/slices.js";
import type { BackfillDetail } from "../../index.js";
import { hasStatus } from "../api/client.js";
import { useBackfill } from "../api/queries.js";
import { entityPath } from "../paths.js";
import { NotFound } from "../shell/not-found.js";
import { useAccess, useActivity } from "../shell/service.js";
import { AdviceMessage } from "../steps/advice-message.js";
import { LiveProgress } from "../transfer/live-progress.js";
import { Badge } from "../ui/badge.js";
import { Callout } from "../ui/callout.js";
import { Card } from "../ui/card.js";
import { Facts } from "../ui/facts.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { capitalised } from "../wording/messages.js";
import { absoluteTime } from "../wording/times.js";
import { BackfillActions } from "./backfill-actions.js";
import { backfillMark, scopeOf } from "./describe.js";
import { FrozenConfig } from "./frozen-config.js";
import { SliceTable } from "./slice-table.js";

export function BackfillPage({ id }: { id: string }): ReactNode {
  const query = useBackfill(id);
  if (hasStatus(query.error, 404)) return <NotFound what="backfill" />;
  return (
    <Loaded query={query} label="Loading the backfill">
      {(backfill) => <Detail backfill={backfill} />}
    </Loaded>
  );
}

function Detail({ backfill }: { backfill: BackfillDetail }): ReactNode {
  const { operates } = useAccess();
  const { transfer, entity, status, message } = backfill;
  const entities = useActivity().transfers.find(({ name }) => name === transfer)?.entities;
  const progress = status === "running" && entities?.find(({ name }) => name === entity)?.progress;
  return (
    <Page
      title={`Backfill of ${transfer}.${entity}`}
      parents={[["Backfills", "/backfills"]]}
      badges={<Badge {...backfillMark(backfill)} />}
      summary={backfill.description}
      actions={operates && <BackfillActions backfill={backfill} />}
    >
      {message && (
        <Callout tone={status === "failed" ? "danger" : "neutral"}>
          {/* The page's own buttons resume, cancel and retry it. */}
          <AdviceMessage
            advice={{ ...backfill, message }}
            names={backfill}
            except={["resume", "cancel", "retry", "show"]}
          />
        </Callout>
      )}
      <div className="columns">
        <Card title="Details" actions={progress && <LiveProgress progress={progress} />}>
          <div className="card-body">
            <Facts layout="down" facts={factsOf(backfill)} />
          </div>
        </Card>
        <FrozenConfig backfill={backfill} />
      </div>
      {backfill.slices.length > 0 && <SliceTable backfill={backfill} />}
    </Page>
  );
}

function factsOf(backfill: BackfillDetail): Record<string, ReactNode> {
  const { mode, sequential, order, maxActive, changed, overrides } = backfill;
  const time = (iso: string | null): string | null => iso && absoluteTime(iso);
  const ignored = [backfill.ignoreOverlap && "overlap", backfill.ignoreSchedule && "the schedule"].filter(Boolean);
  const set = Object.entries(overrides).map(([key, value]) => `${key}=${value}`);
  return {
    What: scopeOf(backfill),
    Entity: <Link href={entityPath(backfill)}>{`${backfill.transfer}.${backfill.entity}`}</Link>,
    Id: <code>{backfill.id}</code>,
    By: backfill.author,
    Created: time(backfill.createdAt),
    "To start": time(backfill.startAt),
    Started: time(backfill.startedAt),
    Finished: time(backfill.finishedAt),
    Deleted: time(backfill.deletedAt),
    Pace:
      mode === "range" &&
      (sequential ? "Sequential" : `${capitalised(order)} first, ${counted(maxActive, "slice")} at a time`),
    Reprocess: mode === "range" && backfill.reprocess,
    Overrides: set.length > 0 && <code>{set.join(" ")}</code>,
    Ignores: ignored.length > 0 && ignored.join(" and "),
    Changed: changed === null ? "Any of the data" : changed && (describeSlices(changed) || "Nothing"),
    Schema: backfill.schemaChanged === true && "Changed",
  };
}
