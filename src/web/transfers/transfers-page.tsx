import type { ReactNode } from "react";
import { Link } from "wouter";
import { counted, sizeOf } from "../../domain/phrases.js";
import type { Run, TransferActivity } from "../../index.js";
import { useArchiveSize, useSourceCheck } from "../api/queries.js";
import { transferPath } from "../paths.js";
import { useAccess, useActivity } from "../shell/service.js";
import { Badge, Status } from "../ui/badge.js";
import { LinkButton } from "../ui/button.js";
import { Empty } from "../ui/empty.js";
import { Page } from "../ui/page.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { Time } from "../ui/time.js";
import { useSearchParam } from "../ui/use-search-param.js";
import { entitiesOf } from "../wording/amounts.js";
import { Leftovers } from "./leftovers.js";
import { ListFilters } from "./list-filters.js";
import { NextRun, SourceToShare } from "./next-run.js";
import { badgeOf, ConcernBadges } from "./standing.js";

const COLUMNS: readonly TableColumn<TransferActivity>[] = [
  {
    title: "Transfer",
    cell: ({ name, source, share, entities }) => (
      <>
        <Link className="row-title" href={transferPath(name)}>
          {name}
        </Link>
        <small>
          <SourceToShare source={source} share={share} /> · {entitiesOf(entities.length)}
          {stoppedAmong(entities)}
        </small>
      </>
    ),
  },
  { title: "Standing", cell: ({ standing }) => <Status {...badgeOf(standing)} /> },
  {
    title: "Last run",
    cell: ({ entities }) => {
      const run = latestRun(entities);
      return run ? <Time at={run.startedAt} /> : <span className="muted">Never</span>;
    },
  },
  { title: "Next run", cell: ({ schedule }) => <NextRun schedule={schedule} /> },
  {
    title: "Notes",
    kind: "wide",
    cell: ({ standing, entities }) => {
      const unfinished = entities.flatMap(({ backfills }) => backfills).length;
      return (
        <div className="badges">
          <ConcernBadges beside={standing} entities={entities} />
          {unfinished > 0 && <Badge tone="neutral" icon="rebuild" label={counted(unfinished, "unfinished backfill")} />}
        </div>
      );
    },
  },
];

function latestRun(entities: TransferActivity["entities"]): Run | undefined {
  return entities.flatMap(({ lastRun }) => lastRun ?? []).sort((a, b) => b.startedAt.localeCompare(a.startedAt))[0];
}

/** Where all are stopped, the standing says so. */
function stoppedAmong(entities: TransferActivity["entities"]): string {
  if (entities.every(({ stopped }) => stopped)) return "";
  const counts = ["disabled", "retired"].map((state) => [
    entities.filter(({ stopped }) => stopped === state).length,
    state,
  ]);
  return counts.map(([count, state]) => (count ? `, ${count} ${state}` : "")).join("");
}

export function TransfersPage(): ReactNode {
  const { transfers, leftovers } = useActivity();
  useSourceCheck();
  const [search] = useSearchParam("search");
  const [only] = useSearchParam("only");
  const troubled = transfers.filter(({ standing }) => standing.needsAttention);
  const found = (only ? troubled : transfers).filter(({ name, source, share, entities }) =>
    [name, source, share, ...entities.map((one) => one.name)].some((text) =>
      text.toLowerCase().includes(search.trim().toLowerCase()),
    ),
  );
  const [shown, more] = useShowMore(found, 100);
  const entityCount = transfers.reduce((sum, { entities }) => sum + entities.length, 0);

  const archive = useArchiveSize().data;
  const summary = (
    <>
      <span>{`${counted(transfers.length, "transfer")}, ${entitiesOf(entityCount)}`}</span>
      {archive && archive.files > 0 && <span>The archive holds {sizeOf(archive.bytes)}</span>}
    </>
  );
  const add = useAccess().editsConfig && (
    <LinkButton icon="plus" href="/new-transfer">
      New transfer
    </LinkButton>
  );

  return (
    <Page title="Transfers" summary={summary} actions={add}>
      <div className="card">
        <ListFilters searchLabel="Search transfers and entities" troubled={troubled.length} />
        {shown.length > 0 ? (
          <Table label="Transfers" columns={COLUMNS} rows={shown} keyOf={({ name }) => name} />
        ) : transfers.length === 0 ? (
          <Empty title="No transfers yet">
            <p>
              Add one under <code>transfers</code> in the config file. It appears here as soon as the file is saved.
            </p>
          </Empty>
        ) : (
          <Empty title={search ? "No transfer matches" : "Nothing needs attention"} />
        )}
        {more}
      </div>
      <Leftovers leftovers={leftovers} />
    </Page>
  );
}
