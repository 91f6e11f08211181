import type { ReactNode } from "react";
import { Link } from "wouter";
import { textOf } from "../../domain/next-step.js";
import { type Names, namesKey } from "../../domain/run.js";
import type { Blocker, Failure } from "../../index.js";
import { backfillPath, entityPath } from "../paths.js";
import { type BadgeStyle, Status } from "../ui/badge.js";
import { Messages } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { customerName } from "./customers.js";

export interface Outcome extends Names {
  readonly mark: BadgeStyle;
  readonly blockers: readonly Blocker[];
  readonly error?: Failure;
  readonly notes?: readonly string[];
  readonly backfillId?: string | null;
}

interface Props {
  readonly label: string;
  readonly dataset: string;
  readonly outcomes: readonly Outcome[];
}

/** What a backfill comes to for each customer, and why. */
export function OutcomeTable({ label, dataset, outcomes }: Props): ReactNode {
  const [shown, more] = useShowMore(outcomes, 8);
  const columns: readonly TableColumn<Outcome>[] = [
    {
      title: "Customer",
      cell: (one) => (
        <Link className="row-title" href={one.backfillId ? backfillPath(one.backfillId) : entityPath(one)}>
          {customerName(one, dataset)}
        </Link>
      ),
    },
    { title: "Result", cell: ({ mark }) => <Status {...mark} /> },
    {
      title: "Details",
      kind: "wide",
      cell: ({ blockers, error, notes = [] }) => (
        <Messages texts={[...[...blockers, ...(error ? [error] : [])].map(textOf), ...notes]} />
      ),
    },
  ];
  return (
    <div className="card outcomes">
      <Table label={label} columns={columns} rows={shown} keyOf={namesKey} />
      {more}
    </div>
  );
}
