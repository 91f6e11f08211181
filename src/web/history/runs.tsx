import { type ReactNode, useState } from "react";
import { isAnyDelivered } from "../../domain/delivered.js";
import type { Run } from "../../index.js";
import { useRuns } from "../api/queries.js";
import { UndoDialog } from "../decisions/undo-dialog.js";
import { useAccess } from "../shell/service.js";
import { Status } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { DialogButton } from "../ui/dialog.js";
import { Empty } from "../ui/empty.js";
import { Loaded } from "../ui/loaded.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { elapsedOf } from "../wording/amounts.js";
import { absoluteTime } from "../wording/times.js";
import { changeColumns } from "./change-columns.js";
import { durationOf, kindOf, runMark } from "./describe.js";
import { RunChart } from "./run-chart.js";
import { RunDialog } from "./run-dialog.js";

export function RunList({ transfer, entity }: { transfer: string; entity: string | undefined }): ReactNode {
  const { operates } = useAccess();
  const query = useRuns(transfer, entity);
  const [shown, more] = useShowMore(query.data ?? [], 6, query);
  const [openId, open] = useState<string>();
  const opened = query.data?.find(({ id }) => id === openId);

  const columns: TableColumn<Run>[] = [
    { title: "Started", cell: ({ startedAt }) => absoluteTime(startedAt) },
    ...(entity === undefined ? [{ title: "Entity", cell: (run: Run) => run.entity }] : []),
    { title: "Status", cell: (run) => <Status {...runMark(run)} /> },
    { title: "Kind", cell: kindOf },
    { title: "By", cell: ({ actor }) => actor },
    ...changeColumns(({ delivered }: Run) => delivered),
    { title: "Took", kind: "number", cell: (run) => run.finishedAt && elapsedOf(durationOf(run) ?? 0) },
    {
      title: "Actions",
      kind: "actions",
      cell: (run) => (
        <>
          {operates && run.kind === "sync" && run.delivered && isAnyDelivered(run.delivered) && (
            <DialogButton
              small
              variant="quiet"
              dialog={(close) => <UndoDialog transfer={transfer} entity={run.entity} run={run.id} onClose={close} />}
            >
              Undo
            </DialogButton>
          )}
          <Button small variant="quiet" aria-haspopup="dialog" onClick={() => open(run.id)}>
            Log
          </Button>
        </>
      ),
    },
  ];
  return (
    <Loaded query={query} label="Loading runs">
      {(runs) =>
        runs.length === 0 ? (
          <Empty title="No runs yet">
            <p>The first run builds the share from all that the source holds.</p>
          </Empty>
        ) : (
          <>
            <RunChart runs={runs} />
            <Table label="Runs" columns={columns} rows={shown} keyOf={({ id }) => id} />
            {more}
            {opened && <RunDialog run={opened} onClose={() => open(undefined)} />}
          </>
        )
      }
    </Loaded>
  );
}
