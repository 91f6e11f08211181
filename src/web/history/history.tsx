import { type ReactNode, useState } from "react";
import { Card } from "../ui/card.js";
import { Checkbox, Choice } from "../ui/fields.js";
import { useSearchParam } from "../ui/use-search-param.js";
import { Events } from "./events.js";
import { FileList } from "./files.js";
import { ReceiptList } from "./receipts.js";
import { RunList } from "./runs.js";

interface Props {
  readonly transfer: string;
  readonly entity: string;
  /** Whether the transfer has other entities. */
  readonly several: boolean;
}

const VIEWS = [
  ["", "Runs"],
  ["receipts", "Receipts"],
  ["files", "Source files"],
  ["events", "Events"],
] as const;

export function HistoryView({ transfer, entity, several }: Props): ReactNode {
  const [view, setView] = useSearchParam("history");
  const [wantsAll, setAll] = useState(false);
  const offersAll = several && view !== "files";
  const all = offersAll && wantsAll;
  const List = view === "receipts" ? ReceiptList : view === "events" ? Events : RunList;
  const actions = (
    <>
      {offersAll && <Checkbox label="All entities" value={all} onChange={setAll} />}
      <Choice label="History" look="segments" value={view} onChange={setView} options={VIEWS} />
    </>
  );
  return (
    <Card title={`History of ${all ? transfer : entity}`} actions={actions}>
      {view === "files" ? (
        <FileList key={entity} transfer={transfer} entity={entity} />
      ) : (
        <List key={all ? "" : entity} transfer={transfer} entity={all ? undefined : entity} />
      )}
    </Card>
  );
}
