import { type ReactNode, useState } from "react";
import { sizeOf } from "../../domain/phrases.js";
import type { Names } from "../../domain/run.js";
import type { DeliveredFile } from "../../index.js";
import { useDeliveredFiles } from "../api/queries.js";
import { UndoDialog } from "../decisions/undo-dialog.js";
import { useAccess } from "../shell/service.js";
import { Button } from "../ui/button.js";
import { Empty } from "../ui/empty.js";
import { SearchField } from "../ui/fields.js";
import { Loaded } from "../ui/loaded.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { useSettled } from "../ui/use-settled.js";
import { numberOf } from "../wording/amounts.js";
import { absoluteTime } from "../wording/times.js";

/** An entity's delivered files, each of which an operator may undo. */
export function FileList({ transfer, entity }: Names): ReactNode {
  const { operates } = useAccess();
  const [search, setSearch] = useState("");
  const query = useDeliveredFiles({ transfer, entity }, useSettled(search.trim()));
  const [shown, more] = useShowMore(query.data ?? [], 10, query);
  const [chosen, choose] = useState<string>();

  const columns: TableColumn<DeliveredFile>[] = [
    { title: "File", kind: "wide", cell: ({ key }) => key },
    { title: "Modified", cell: ({ modified }) => absoluteTime(modified) },
    { title: "Size", kind: "number", cell: ({ bytes }) => sizeOf(bytes) },
    { title: "Rows", kind: "number", cell: ({ rows }) => rows !== null && numberOf(rows) },
    {
      title: "Actions",
      kind: "actions",
      cell: ({ key }) =>
        operates && (
          <Button small variant="quiet" aria-haspopup="dialog" aria-label={`Undo ${key}`} onClick={() => choose(key)}>
            Undo
          </Button>
        ),
    },
  ];
  return (
    <>
      <div className="toolbar">
        <SearchField label="Search files" value={search} onChange={setSearch} />
      </div>
      <Loaded query={query} label="Loading files">
        {() =>
          shown.length > 0 ? (
            <Table label="Files" columns={columns} rows={shown} keyOf={({ key }) => key} />
          ) : (
            <Empty title={search ? "No file matches" : "No source file has been delivered"} />
          )
        }
      </Loaded>
      {more}
      {chosen !== undefined && (
        <UndoDialog transfer={transfer} entity={entity} file={chosen} onClose={() => choose(undefined)} />
      )}
    </>
  );
}
