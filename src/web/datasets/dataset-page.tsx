import type { ReactNode } from "react";
import { Link } from "wouter";
import { namesKey } from "../../domain/run.js";
import type { DatasetListing } from "../../index.js";
import { datasetPath, entityPath } from "../paths.js";
import { useAccess, useActivity } from "../shell/service.js";
import { ListFilters } from "../transfers/list-filters.js";
import { badgeOf, ConcernBadges } from "../transfers/standing.js";
import { Status } from "../ui/badge.js";
import { LinkButton } from "../ui/button.js";
import { DialogButton } from "../ui/dialog.js";
import { Empty } from "../ui/empty.js";
import { Page } from "../ui/page.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { Time } from "../ui/time.js";
import { useSearchParam } from "../ui/use-search-param.js";
import { DatasetBackfillDialog } from "./backfill-dialog.js";
import { type Customer, customerCount, customersOf } from "./customers.js";
import { StandingCounts } from "./datasets-page.js";

const columnsFor = (dataset: string): readonly TableColumn<Customer>[] => [
  {
    title: "Transfer",
    cell: (one) => (
      <>
        <Link className="row-title" href={entityPath(one)}>
          {one.transfer}
        </Link>
        {one.entity !== dataset && <small>As {one.entity}</small>}
        {one.use !== dataset && <small>Through the dataset {one.use}</small>}
      </>
    ),
  },
  { title: "Share", cell: ({ share }) => share },
  { title: "Standing", cell: ({ activity }) => <Status {...badgeOf(activity.standing)} /> },
  {
    title: "Last run",
    cell: ({ activity: { lastRun } }) =>
      lastRun ? <Time at={lastRun.startedAt} /> : <span className="muted">Never</span>,
  },
  {
    title: "Notes",
    kind: "wide",
    cell: ({ activity }) => (
      <div className="badges">
        <ConcernBadges beside={activity.standing} entities={[activity]} />
      </div>
    ),
  },
];

export function DatasetPage({ dataset }: { dataset: DatasetListing }): ReactNode {
  const { name, use, entities } = dataset;
  const { operates, readsDatasets, editsConfig } = useAccess();
  const customers = customersOf(dataset, useActivity().transfers);
  const [search] = useSearchParam("search");
  const [only] = useSearchParam("only");
  const troubled = customers.filter(({ activity }) => activity.standing.needsAttention);
  const found = (only ? troubled : customers).filter(({ transfer, share, entity }) =>
    [transfer, share, entity].some((text) => text.toLowerCase().includes(search.trim().toLowerCase())),
  );
  const [shown, more] = useShowMore(found, 100);

  const summary = (
    <>
      <span>Goes to {customerCount(entities)}</span>
      {use !== null && <span>Uses the dataset {use}</span>}
      <StandingCounts customers={customers} />
    </>
  );
  const actions = (
    <>
      {readsDatasets && (
        <LinkButton icon="edit" href={datasetPath(name, "/edit")}>
          {editsConfig ? "Edit" : "YAML"}
        </LinkButton>
      )}
      {operates && customers.length > 0 && (
        <DialogButton icon="rebuild" dialog={(close) => <DatasetBackfillDialog dataset={dataset} onClose={close} />}>
          Backfill all
        </DialogButton>
      )}
    </>
  );
  return (
    <Page title={name} parents={[["Datasets", "/datasets"]]} summary={summary} actions={actions}>
      <div className="card">
        <ListFilters searchLabel="Search transfers and shares" troubled={troubled.length} />
        {shown.length > 0 ? (
          <Table label="Customers" columns={columnsFor(name)} rows={shown} keyOf={namesKey} />
        ) : customers.length === 0 ? (
          <Empty title="No entity uses this dataset" />
        ) : (
          <Empty title={search ? "No customer matches" : "Nothing needs attention"} />
        )}
        {more}
      </div>
    </Page>
  );
}
