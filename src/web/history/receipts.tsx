import { type ReactNode, useState } from "react";
import { counted } from "../../domain/phrases.js";
import { describeEntitlement, receiptsCsv } from "../../domain/receipts-csv.js";
import { describeSlices } from "../../domain/slices.js";
import type { Receipt } from "../../index.js";
import { request } from "../api/client.js";
import { useReceipts } from "../api/queries.js";
import { type Query, transferPath, withQuery } from "../paths.js";
import { ActionButton } from "../ui/action-button.js";
import { download } from "../ui/download.js";
import { Empty } from "../ui/empty.js";
import { TextField } from "../ui/fields.js";
import { Loaded } from "../ui/loaded.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { useSettled } from "../ui/use-settled.js";
import { numberOf } from "../wording/amounts.js";
import { capitalised } from "../wording/messages.js";
import { absoluteTime } from "../wording/times.js";
import { changeColumns } from "./change-columns.js";

/** What the customer got and when, newest first. */
export function ReceiptList({ transfer, entity }: { transfer: string; entity: string | undefined }): ReactNode {
  const [from, setFrom] = useState("");
  const [to, setTo] = useState("");
  const query = useReceipts(transfer, { entity, from: useSettled(from), to: useSettled(to) });
  const [shown, more] = useShowMore(query.data ?? [], 10, query);
  const save = async (): Promise<void> => {
    const receipts = await allReceipts(transfer, { entity, from, to });
    download(`${["receipts", transfer, entity ?? []].flat().join("-")}.csv`, "text/csv", receiptsCsv(receipts));
  };

  const columns: TableColumn<Receipt>[] = [
    { title: "Delivered", cell: ({ at }) => absoluteTime(at) },
    ...(entity === undefined ? [{ title: "Entity", cell: (receipt: Receipt) => receipt.entity }] : []),
    {
      title: "Kind",
      kind: "wide",
      cell: ({ kind, slices, entitlement }) => (
        <>
          {capitalised(kind)}
          <small>{[describeSlices(slices), describeEntitlement(entitlement)].filter(Boolean).join(" · ")}</small>
        </>
      ),
    },
    ...changeColumns((receipt: Receipt) => receipt),
    {
      title: "Afterwards",
      kind: "number",
      cell: ({ rowsAfter, filesAfter }) =>
        filesAfter === undefined ? numberOf(rowsAfter) : counted(filesAfter, "file"),
    },
    { title: "Checksum", cell: ({ checksum }) => checksum && <code>{checksum}</code> },
  ];
  return (
    <>
      <div className="toolbar toolbar-fields">
        <TextField label="From" type="date" value={from} onChange={setFrom} />
        <TextField label="To" type="date" value={to} onChange={setTo} />
        <ActionButton act={save} done="The receipts are downloaded." disabled={shown.length === 0}>
          Download CSV
        </ActionButton>
      </div>
      <Loaded query={query} label="Loading receipts">
        {() =>
          shown.length > 0 ? (
            <Table label="Receipts" columns={columns} rows={shown} keyOf={({ id }) => id} />
          ) : (
            <Empty title={from || to ? "Nothing was delivered on those days" : "Nothing has been delivered yet"} />
          )
        }
      </Loaded>
      {more}
    </>
  );
}

/** Every page, oldest first. */
async function allReceipts(transfer: string, query: Query): Promise<Receipt[]> {
  const all: Receipt[] = [];
  for (let after: string | null = ""; after !== null; ) {
    const path = withQuery(transferPath(transfer, "/receipts"), { ...query, after, limit: 1000 });
    const page: { receipts: Receipt[]; next: string | null } = await request("GET", path);
    all.push(...page.receipts);
    after = page.next;
  }
  return all;
}
