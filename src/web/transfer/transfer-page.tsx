import { type ReactNode, useState } from "react";
import type { TransferActivity } from "../../index.js";
import { useStatus } from "../api/queries.js";
import { HistoryView } from "../history/history.js";
import { NextRun, SourceToShare } from "../transfers/next-run.js";
import { badgeOf } from "../transfers/standing.js";
import { Badge } from "../ui/badge.js";
import { ErrorNotice } from "../ui/error-notice.js";
import { Page } from "../ui/page.js";
import { useSearchParam } from "../ui/use-search-param.js";
import { Banners } from "./banners.js";
import { EntityPanel } from "./entity-panel.js";
import { EntityTable } from "./entity-table.js";
import { TransferActions } from "./transfer-actions.js";

export function TransferPage({ transfer }: { transfer: TransferActivity }): ReactNode {
  const { name, entities, schedule } = transfer;
  const status = useStatus(name);
  const statuses = new Map(status.data?.entities.map((one) => [one.name, one]));
  const [chosen, choose] = useSearchParam("entity");
  // Settled once, so that the panel doesn't move to another entity while someone is working in it.
  const [first] = useState(() => entities.find(({ standing }) => standing.needsAttention)?.name);
  const entity = entities.find((one) => one.name === (chosen || first)) ?? entities[0];

  const summary = (
    <>
      <SourceToShare source={transfer.source} share={transfer.share} />
      {schedule && (
        <span>
          <code>{schedule.cron}</code> {transfer.timezone}
        </span>
      )}
      <span>
        {schedule?.nextRun && "Next run "}
        <NextRun schedule={schedule} />
      </span>
    </>
  );
  return (
    <Page
      title={name}
      parents={[["Transfers", "/"]]}
      badges={<Badge {...badgeOf(transfer.standing)} />}
      summary={summary}
      actions={<TransferActions transfer={transfer} />}
    >
      <ErrorNotice error={status.error} retry={status.refetch} />
      <Banners transfer={transfer} statuses={status.data?.entities} />
      <EntityTable transfer={transfer} statuses={statuses} current={entity?.name} choose={choose} />
      {entity && (
        <>
          <EntityPanel key={entity.name} transfer={name} entity={entity} status={statuses.get(entity.name)} />
          <HistoryView transfer={name} entity={entity.name} several={entities.length > 1} />
        </>
      )}
    </Page>
  );
}
