import type { ReactNode } from "react";
import { counted, sizeOf } from "../../domain/phrases.js";
import type { Access } from "../../index.js";
import { useAccesses } from "../api/queries.js";
import { type BadgeStyle, Status } from "../ui/badge.js";
import { Card } from "../ui/card.js";
import { Empty } from "../ui/empty.js";
import { SelectField } from "../ui/fields.js";
import { Loaded } from "../ui/loaded.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { Time } from "../ui/time.js";
import { useSearchParam } from "../ui/use-search-param.js";

const ACTIONS: Readonly<Record<Access["action"], string>> = {
  list: "List",
  version: "Version of",
  metadata: "Schema of",
  query: "Query of",
  file: "File of",
};

const refused = (label: string): BadgeStyle => ({ label, tone: "warning", icon: "warning" });
const OUTCOMES: Readonly<Record<Access["outcome"], BadgeStyle>> = {
  served: { label: "Served", tone: "success", icon: "check" },
  revoked: refused("Revoked"),
  expired: refused("Expired"),
  notFound: refused("Not found"),
  invalid: refused("Bad request"),
  failed: { label: "Failed", tone: "danger", icon: "error" },
};

const COLUMNS: readonly TableColumn<Access>[] = [
  { title: "When", cell: ({ at }) => <Time at={at} /> },
  { title: "Recipient", cell: ({ recipient }) => recipient },
  {
    title: "Request",
    kind: "wide",
    cell: ({ action, subject, version, files, bytes = 0 }) => (
      <>
        {ACTIONS[action]} {subject || "shares"}
        {files !== undefined && (
          <small>
            Version {version}, {counted(files, "file")}, {sizeOf(bytes)}
          </small>
        )}
      </>
    ),
  },
  { title: "Outcome", cell: ({ outcome }) => <Status {...OUTCOMES[outcome]} /> },
  { title: "From", cell: ({ address }) => address },
];

export function AccessLog({ names }: { names: readonly string[] }): ReactNode {
  const [recipient, setRecipient] = useSearchParam("recipient");
  const query = useAccesses(recipient);
  const [shown, more] = useShowMore(query.data ?? [], 20, query);
  const options = [...new Set(["", ...names, recipient])].map((name) => [name, name || "All"] as const);
  return (
    <Card title="Access log">
      <div className="toolbar">
        <SelectField label="Recipient" value={recipient} onChange={setRecipient} options={options} />
      </div>
      <Loaded query={query} label="Loading the access log">
        {() =>
          shown.length > 0 ? (
            <Table label="Access log" columns={COLUMNS} rows={shown} keyOf={({ id }) => id} />
          ) : (
            <Empty title="No requests yet" />
          )
        }
      </Loaded>
      {more}
    </Card>
  );
}
