import type { ReactNode } from "react";
import { Link } from "wouter";
import { groupBy } from "../../domain/grouping.js";
import type { DatasetListing } from "../../index.js";
import { datasetPath } from "../paths.js";
import { useActivity } from "../shell/service.js";
import { badgeOf } from "../transfers/standing.js";
import { Status } from "../ui/badge.js";
import { Empty } from "../ui/empty.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { numberOf } from "../wording/amounts.js";
import { type Customer, customerCount, customersOf } from "./customers.js";
import { useDatasets } from "./with-dataset.js";

type Row = DatasetListing & { readonly customers: readonly Customer[] };

const COLUMNS: readonly TableColumn<Row>[] = [
  {
    title: "Dataset",
    cell: ({ name, use }) => (
      <>
        <Link className="row-title" href={datasetPath(name)}>
          {name}
        </Link>
        {use !== null && <small>Uses {use}</small>}
      </>
    ),
  },
  { title: "Goes to", cell: ({ entities }) => (entities.length > 0 ? customerCount(entities) : "No one") },
  { title: "Standings", kind: "wide", cell: ({ customers }) => <StandingCounts customers={customers} /> },
];

export function DatasetsPage(): ReactNode {
  return (
    <Page title="Datasets" summary="Settings that are written once, and go to many customers.">
      <div className="card">
        <Loaded query={useDatasets()} label="Loading datasets">
          {(datasets) => <DatasetTable datasets={datasets} />}
        </Loaded>
      </div>
    </Page>
  );
}

function DatasetTable({ datasets }: { datasets: readonly DatasetListing[] }): ReactNode {
  const { transfers } = useActivity();
  const [shown, more] = useShowMore(datasets, 50);
  if (datasets.length === 0) {
    return (
      <Empty title="No datasets">
        <p>
          A dataset is written under <code>datasets</code> in the config file, and an entity takes its settings with{" "}
          <code>use</code>.
        </p>
      </Empty>
    );
  }
  const rows = shown.map((dataset) => ({ ...dataset, customers: customersOf(dataset, transfers) }));
  return (
    <>
      <Table label="Datasets" columns={COLUMNS} rows={rows} keyOf={({ name }) => name} />
      {more}
    </>
  );
}

/** How many have each standing, those that need attention first. */
export function StandingCounts({ customers }: { customers: readonly Customer[] }): ReactNode {
  const standings = customers
    .map(({ activity }) => activity.standing)
    .sort((a, b) => Number(b.needsAttention) - Number(a.needsAttention));
  return (
    <div className="badges counts">
      {[...groupBy(standings, ({ label }) => label)].map(
        ([label, [first, ...others]]) =>
          first && <Status key={label} {...badgeOf(first)} label={`${label} (${numberOf(others.length + 1)})`} />,
      )}
    </div>
  );
}
