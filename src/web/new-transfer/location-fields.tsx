import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { textOf } from "../../domain/next-step.js";
import { counted, quoted, sizeOf } from "../../domain/phrases.js";
import type { ConnectionKind, SourceInspection } from "../../index.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { Card } from "../ui/card.js";
import { LinesField, TextField } from "../ui/fields.js";
import { Loaded } from "../ui/loaded.js";
import { Message, Messages } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { type FormProps, NO_COLUMN_CHOICES, suggestedEntity } from "./form-values.js";

interface Props extends FormProps {
  readonly source: ConnectionKind;
  readonly inspection: UseQueryResult<SourceInspection>;
}

/** Where in the source the data is, and what is found there. */
export function LocationFields({ values, change, source, inspection }: Props): ReactNode {
  const holdsTables = source.holds === "tables";
  const moveTo = (location: string): void => change({ ...NO_COLUMN_CHOICES, location });
  return (
    <Card title="What to read">
      <div className="card-body">
        <div className="stack form-grid">
          <TextField
            label={holdsTables ? "Table or view" : "Folder"}
            hint={holdsTables ? "As name or schema.name." : "Within the source. Empty for all of it."}
            spellCheck={false}
            value={values.location}
            onChange={moveTo}
          />
          <TextField
            label="Entity"
            hint="Its name in the share."
            placeholder={suggestedEntity(values, holdsTables)}
            value={values.entity}
            onChange={(entity) => change({ entity })}
          />
          {!holdsTables && (
            <div className="form-wide">
              <LinesField
                label="Globs"
                hint="Optional, one on each line. One that starts with ! leaves files out."
                placeholder="**/*.csv"
                value={values.globs}
                onChange={(globs) => change({ globs })}
              />
            </div>
          )}
        </div>
        <Loaded query={inspection} label="Looking at the source">
          {(found) => <Found found={found} typed={values.location} moveTo={moveTo} />}
        </Loaded>
      </div>
    </Card>
  );
}

function Found(props: { found: SourceInspection; typed: string; moveTo: (location: string) => void }): ReactNode {
  const { locations, files, sample, columns, error } = props.found;
  // Tables are offered until one has been found, and narrow down as a name is typed.
  const offered = files
    ? locations
    : locations.filter((one) => columns.length === 0 && one.toLowerCase().includes(props.typed.toLowerCase()));
  const [shown, more] = useShowMore(offered, 12);
  return (
    <>
      {shown.length > 0 && (
        <div>
          <ul className="names" aria-label={files ? "Folders" : "Tables and views"}>
            {shown.map((location) => (
              <li key={location}>
                <Button small onClick={() => props.moveTo(location)}>
                  {location}
                </Button>
              </li>
            ))}
          </ul>
          {more}
        </div>
      )}
      {error && (
        <Callout tone="warning">
          <Message text={textOf(error)} />
        </Callout>
      )}
      {files && (
        <p role="status">
          {files.isPartial && "At least "}
          {counted(files.count, "file")}, {sizeOf(files.bytes)}.
          {sample && ` The columns are those of ${quoted(sample.file)}, which has ${counted(sample.rowCount, "row")}.`}
        </p>
      )}
      {columns.length > 0 && <ColumnTable found={props.found} />}
      {sample && sample.warnings.length > 0 && (
        <Callout tone="neutral">
          <Messages texts={sample.warnings} />
        </Callout>
      )}
    </>
  );
}

const SHOWN_VALUES = 3;
const LONGEST_VALUE = 40;

function ColumnTable({ found: { columns, sample } }: { found: SourceInspection }): ReactNode {
  const rows = columns.map((column, at) => ({ ...column, at }));
  const [shown, more] = useShowMore(rows, 12);
  const brief = (value: string | null | undefined): string =>
    value == null ? "NULL" : value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}…` : value;
  const firstValues: TableColumn<(typeof rows)[number]> = {
    title: "First values",
    kind: "wide",
    cell: ({ at }) =>
      sample?.rows
        .slice(0, SHOWN_VALUES)
        .map((row) => brief(row[at]))
        .join(", "),
  };
  return (
    <div className="card">
      <Table
        label="Columns found"
        columns={[
          { title: "Column", cell: ({ name }) => name },
          { title: "Type", cell: ({ type }) => <span className="muted">{type ?? "No values"}</span> },
          ...(sample ? [firstValues] : []),
        ]}
        rows={shown}
        keyOf={({ at }) => at}
      />
      {more}
    </div>
  );
}
