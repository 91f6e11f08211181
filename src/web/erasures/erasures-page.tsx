import { type ReactNode, useState } from "react";
import type { ErasureRecord } from "../../index.js";
import { useErasures } from "../api/queries.js";
import { NotFound } from "../shell/not-found.js";
import { useAccess } from "../shell/service.js";
import { type BadgeStyle, Status } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { Dialog, DialogButton } from "../ui/dialog.js";
import { Empty } from "../ui/empty.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { numberOf } from "../wording/amounts.js";
import { absoluteTime } from "../wording/times.js";
import { EraseDialog } from "./erase-dialog.js";
import { ErasurePlaces } from "./erasure-places.js";

function outcomeOf({ finishedAt, places }: ErasureRecord): BadgeStyle {
  if (finishedAt === null) return { label: "Unfinished", tone: "warning", icon: "clock" };
  if (places.some(({ status }) => status === "unreached" || status === "noMatch"))
    return { label: "Rows may remain", tone: "danger", icon: "error" };
  return { label: "Finished", tone: "success", icon: "check" };
}

export function ErasuresPage(): ReactNode {
  return useAccess().erases ? <Erasures /> : <NotFound what="page" />;
}

function Erasures(): ReactNode {
  const query = useErasures();
  const [shown, more] = useShowMore(query.data ?? [], 20);
  const [openId, open] = useState<string>();
  const opened = query.data?.find(({ id }) => id === openId);

  const columns: TableColumn<ErasureRecord>[] = [
    { title: "Asked", cell: ({ at }) => absoluteTime(at) },
    { title: "By", cell: ({ by }) => by },
    {
      title: "Matched by",
      kind: "wide",
      cell: ({ columns, transfers, entities }) => (
        <>
          {columns.join(", ")}
          <small>{[transfers.join(", ") || "All transfers", entities.join(", ")].filter(Boolean).join(": ")}</small>
        </>
      ),
    },
    { title: "Outcome", cell: (erasure) => <Status {...outcomeOf(erasure)} /> },
    {
      title: "Share rows",
      kind: "number",
      cell: ({ places }) => numberOf(places.reduce((sum, { rows }) => sum + rows, 0)),
    },
    {
      title: "Actions",
      kind: "actions",
      cell: ({ id }) => (
        <Button small variant="quiet" aria-haspopup="dialog" onClick={() => open(id)}>
          Record
        </Button>
      ),
    },
  ];
  const erase = (
    <DialogButton
      variant="primary"
      dialog={(close) => (
        <EraseDialog
          onErased={(id) => {
            close();
            open(id);
          }}
          onClose={close}
        />
      )}
    >
      Erase rows
    </DialogButton>
  );
  return (
    <Page title="Erasures" summary="Rows that are removed for good, and kept out" actions={erase}>
      <div className="card">
        <Loaded query={query} label="Loading erasures">
          {() =>
            shown.length > 0 ? (
              <Table label="Erasures" columns={columns} rows={shown} keyOf={({ id }) => id} />
            ) : (
              <Empty title="No erasures">
                <p>Each leaves a record here, of where the rows were. It never has the values.</p>
              </Empty>
            )
          }
        </Loaded>
        {more}
      </div>
      {opened && (
        <Dialog
          wide
          title={`Erasure by ${opened.columns.join(", ")}`}
          summary={`${opened.id}, ${absoluteTime(opened.at)}, by ${opened.by}`}
          onClose={() => open(undefined)}
        >
          <Status {...outcomeOf(opened)} />
          <ErasurePlaces erasure={opened} />
        </Dialog>
      )}
    </Page>
  );
}
