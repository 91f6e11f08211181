import { type ReactNode, useState } from "react";
import { counted } from "../../domain/phrases.js";
import type { EntityActivity, EntityStatus, TransferActivity } from "../../index.js";
import { FlagButton } from "../decisions/flag-button.js";
import { useAccess } from "../shell/service.js";
import { badgeOf, ConcernBadges } from "../transfers/standing.js";
import { Badge, Status } from "../ui/badge.js";
import { Card } from "../ui/card.js";
import { Empty } from "../ui/empty.js";
import { SearchField } from "../ui/fields.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { Time } from "../ui/time.js";
import { LiveProgress } from "./live-progress.js";

const AT_FIRST = 8;

interface Props {
  readonly transfer: TransferActivity;
  readonly statuses: ReadonlyMap<string, EntityStatus>;
  readonly current: string | undefined;
  readonly choose: (entity: string) => void;
}

export function EntityTable({ transfer, statuses, current, choose }: Props): ReactNode {
  const { operates } = useAccess();
  const [search, setSearch] = useState("");
  const found = transfer.entities.filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()));
  const [shown, more] = useShowMore(found, AT_FIRST);

  const columns: TableColumn<EntityActivity>[] = [
    {
      title: "Entity",
      cell: ({ name }) => (
        <button type="button" className="link row-title" aria-pressed={name === current} onClick={() => choose(name)}>
          {name}
        </button>
      ),
    },
    {
      title: "Standing",
      cell: (entity) =>
        entity.running && entity.progress ? (
          <LiveProgress progress={entity.progress} />
        ) : (
          <Status {...badgeOf(entity.standing)} />
        ),
    },
    {
      title: "Last run",
      cell: ({ lastRun }) => (lastRun ? <Time at={lastRun.startedAt} /> : <span className="muted">Never</span>),
    },
    {
      title: "Notes",
      kind: "wide",
      cell: (entity) => {
        const gaps = statuses.get(entity.name)?.gaps.length ?? 0;
        return (
          <div className="badges">
            <ConcernBadges beside={entity.standing} entities={[entity]} />
            {gaps > 0 && <Badge tone="neutral" icon="ring" label={counted(gaps, "gap")} />}
          </div>
        );
      },
    },
  ];
  const actions: TableColumn<EntityActivity> = {
    title: "Actions",
    kind: "actions",
    cell: ({ name, onNextRun, stopped }) =>
      (onNextRun || !stopped) && <FlagButton transfer={transfer.name} entity={name} flagged={onNextRun} />,
  };

  return (
    <Card
      title="Entities"
      actions={
        transfer.entities.length > AT_FIRST && (
          <SearchField label="Search entities" value={search} onChange={setSearch} />
        )
      }
    >
      {shown.length > 0 ? (
        <Table
          label="Entities"
          columns={operates ? [...columns, actions] : columns}
          rows={shown}
          keyOf={({ name }) => name}
          isCurrent={({ name }) => name === current && transfer.entities.length > 1}
        />
      ) : (
        <Empty title="No entity matches" />
      )}
      {more}
    </Card>
  );
}
