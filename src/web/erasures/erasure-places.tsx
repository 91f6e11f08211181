import type { ReactNode } from "react";
import { textOf } from "../../domain/next-step.js";
import { labelOf } from "../../domain/run.js";
import { adviceIn } from "../../domain/warnings.js";
import type { ErasedPlace, ErasureRecord } from "../../index.js";
import { type BadgeStyle, Status } from "../ui/badge.js";
import { Callout } from "../ui/callout.js";
import { Messages } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { numberOf } from "../wording/amounts.js";

const OUTCOMES: Readonly<Record<ErasedPlace["status"], BadgeStyle>> = {
  erased: { label: "Erased", tone: "success", icon: "check" },
  lacksColumn: { label: "No such column", tone: "neutral", icon: "dash" },
  noMatch: { label: "No match", tone: "danger", icon: "error" },
  unreached: { label: "Not reached", tone: "danger", icon: "error" },
  pending: { label: "Pending", tone: "warning", icon: "clock" },
};
const WOULD_ERASE: BadgeStyle = { label: "Would erase", tone: "accent", icon: "check" };

/** What an erasure did at each place, or in a dry run would, and what it can't reach. */
export function ErasurePlaces({ erasure, dryRun }: { erasure: ErasureRecord; dryRun?: boolean }): ReactNode {
  const { places, keptFor, unreached, waitsFor } = erasure;
  const [shown, more] = useShowMore(places, 10);
  const columns: TableColumn<ErasedPlace>[] = [
    {
      title: "Entity",
      kind: "wide",
      cell: (place) => (
        <>
          {labelOf(place)}
          <small>{place.place}</small>
          <Messages texts={adviceIn(place, place.notes).map(textOf)} />
        </>
      ),
    },
    {
      title: "Outcome",
      cell: ({ status }) => <Status {...(dryRun && status === "erased" ? WOULD_ERASE : OUTCOMES[status])} />,
    },
    { title: "Share rows", kind: "number", cell: ({ rows }) => numberOf(rows) },
    { title: "Archive rows", kind: "number", cell: ({ archivedRows }) => numberOf(archivedRows) },
  ];
  const kept = keptFor.length > 0 ? [`The archive keeps the rows for others: ${keptFor.join(", ")}.`] : [];
  return (
    <>
      {waitsFor && !dryRun && (
        <Callout tone="warning" title="Unfinished">
          <Messages texts={adviceIn(erasure, [waitsFor]).map(textOf)} />
        </Callout>
      )}
      <div className="card">
        <Table label="Places" columns={columns} rows={shown} keyOf={(one) => `${labelOf(one)} ${one.place}`} />
        {more}
      </div>
      <Callout tone="neutral" title="Out of reach">
        <Messages texts={[...kept, ...unreached]} />
      </Callout>
    </>
  );
}
