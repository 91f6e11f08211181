import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { textOf } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import { SAMPLE_ROWS } from "../../domain/sample.js";
import type { EntitySample, TransferActivity } from "../../index.js";
import { request } from "../api/client.js";
import { transferPath, withQuery } from "../paths.js";
import { useAccess } from "../shell/service.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { Card } from "../ui/card.js";
import { Empty } from "../ui/empty.js";
import { SelectField } from "../ui/fields.js";
import { Loaded } from "../ui/loaded.js";
import { Message } from "../ui/message.js";
import { Page } from "../ui/page.js";
import { useSearchParam } from "../ui/use-search-param.js";
import { RowsTable } from "./rows-table.js";

const SIZES = [SAMPLE_ROWS.usual, SAMPLE_ROWS.most].map(String);

export function CustomerPage({ transfer }: { transfer: TransferActivity }): ReactNode {
  const { seesRows } = useAccess();
  const { name, share, entities } = transfer;
  const [chosen, choose] = useSearchParam("entity");
  const [size, setSize] = useSearchParam("rows");
  const entity = (entities.find((one) => one.name === chosen) ?? entities[0])?.name;
  const rows = SIZES.includes(size) ? size : String(SAMPLE_ROWS.usual);
  return (
    <Page
      title="See as the customer"
      parents={[
        ["Transfers", "/"],
        [name, withQuery(transferPath(name), { entity })],
      ]}
      summary={`What the share ${share} holds now, read from the share itself.`}
    >
      {!seesRows && <Callout tone="neutral">Only an admin can see a share's rows.</Callout>}
      {seesRows && entity !== undefined && (
        <>
          <div className="sample-choices">
            <SelectField
              label="Entity"
              value={entity}
              options={entities.map((one) => [one.name, one.name])}
              onChange={choose}
            />
            <SelectField
              label="Show at most"
              value={rows}
              options={SIZES.map((one) => [one, one])}
              onChange={setSize}
            />
          </div>
          <SampleCard transfer={name} entity={entity} rows={rows} />
        </>
      )}
    </Page>
  );
}

function SampleCard({ transfer, entity, rows }: Record<"transfer" | "entity" | "rows", string>): ReactNode {
  const path = withQuery(transferPath(transfer, "/samples"), { entity, rows });
  const query = useQuery({
    queryKey: ["transfer", transfer, "sample", entity, rows],
    queryFn: ({ signal }) => request<{ samples: EntitySample[] }>("GET", path, undefined, signal),
    // No row stays in memory once it is off the screen.
    gcTime: 0,
  });
  const again = (
    <Button small icon="rebuild" busy={query.isFetching} onClick={() => query.refetch()}>
      Read again
    </Button>
  );
  return (
    <Card title={entity} actions={again}>
      <div className="card-body">
        <Loaded query={query} label="Reading the share">
          {({ samples: [sample] }) => sample && <SampleView sample={sample} />}
        </Loaded>
      </div>
    </Card>
  );
}

function SampleView({ sample }: { sample: EntitySample }): ReactNode {
  const { entity, holds, columns, rows, hasMore, files, message, error } = sample;
  if (error) {
    return (
      <Callout tone="danger" title="The share couldn't be read">
        <Message text={textOf(error)} />
      </Callout>
    );
  }
  if (message !== null) return <Empty title="Nothing to show">{message}</Empty>;
  const amount = counted(rows.length, holds === "files" ? "file" : "row");
  return (
    <>
      <p className="muted" role="status">
        {holds === "rows" && `${counted(columns.length, "column")}. `}
        {hasMore ? `The first ${amount}; there are more.` : `${amount}.`}
      </p>
      <RowsTable label={`The ${holds} of ${entity}`} columns={columns} rows={rows} />
      {files && <p className="muted sample-files">Read from {files.join(", ")}</p>}
    </>
  );
}
