import type { ReactNode } from "react";
import { Link } from "wouter";
import { BACKFILL_STATUSES } from "../../domain/backfill.js";
import type { BackfillSummary } from "../../index.js";
import { useBackfills } from "../api/queries.js";
import { backfillPath, newBackfillPath } from "../paths.js";
import { useAccess, useActivity } from "../shell/service.js";
import { Status } from "../ui/badge.js";
import { LinkButton } from "../ui/button.js";
import { Empty } from "../ui/empty.js";
import { SearchField, SelectField } from "../ui/fields.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { useShowMore } from "../ui/show-more.js";
import { STATUS_BADGES } from "../ui/status-badges.js";
import { Table, type TableColumn } from "../ui/table.js";
import { Time } from "../ui/time.js";
import { useSearchParam } from "../ui/use-search-param.js";
import { useSettled } from "../ui/use-settled.js";
import { absoluteTime } from "../wording/times.js";
import { backfillMark, scopeOf } from "./describe.js";
import { SliceProgressBar } from "./slice-progress.js";

const COLUMNS: readonly TableColumn<BackfillSummary>[] = [
  {
    title: "Backfill",
    kind: "wide",
    cell: ({ id, transfer, entity, description }) => (
      <>
        <Link className="row-title" href={backfillPath(id)}>
          {transfer}.{entity}
        </Link>
        <small className="clamped" title={description ?? undefined}>
          {description ?? id}
        </small>
      </>
    ),
  },
  { title: "What", cell: scopeOf },
  {
    title: "Status",
    cell: (backfill) => (
      <>
        <Status {...backfillMark(backfill)} />
        {backfill.status === "scheduled" && backfill.startAt && <small>{absoluteTime(backfill.startAt)}</small>}
      </>
    ),
  },
  { title: "Slices", cell: (backfill) => <SliceProgressBar backfill={backfill} /> },
  { title: "By", cell: ({ author }) => author },
  { title: "Created", cell: ({ createdAt }) => <Time at={createdAt} /> },
];

export function BackfillsPage(): ReactNode {
  const { operates } = useAccess();
  const { transfers } = useActivity();
  const [search, setSearch] = useSearchParam("search");
  const [transfer, setTransfer] = useSearchParam("transfer");
  const [status, setStatus] = useSearchParam("status");
  const query = useBackfills({ search: useSettled(search).trim(), transfer, status });
  const [shown, more] = useShowMore(query.data ?? [], 40, query);

  const create = operates && (
    <LinkButton variant="primary" icon="plus" href={newBackfillPath({ transfer })}>
      New backfill
    </LinkButton>
  );
  return (
    <Page title="Backfills" summary="Every rebuild, with the definition that it ran under" actions={create}>
      <div className="card">
        <div className="toolbar">
          <SearchField label="Search by description, author or id" value={search} onChange={setSearch} />
          <SelectField
            label="Transfer"
            value={transfer}
            onChange={setTransfer}
            options={[["", "All"], ...transfers.map(({ name }) => [name, name] as const)]}
          />
          <SelectField
            label="Status"
            value={status}
            onChange={setStatus}
            options={[["", "Any"], ...BACKFILL_STATUSES.map((one) => [one, STATUS_BADGES[one].label] as const)]}
          />
        </div>
        <Loaded query={query} label="Loading backfills">
          {() =>
            shown.length > 0 ? (
              <Table label="Backfills" columns={COLUMNS} rows={shown} keyOf={({ id }) => id} />
            ) : search || transfer || status ? (
              <Empty title="No backfill matches" />
            ) : (
              <Empty title="No backfills yet">
                <p>An entity's first run is one, so they appear here once a transfer has run.</p>
              </Empty>
            )
          }
        </Loaded>
        {more}
      </div>
    </Page>
  );
}
