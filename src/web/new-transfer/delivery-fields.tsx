import type { ReactNode } from "react";
import type { Pattern } from "../../domain/definition.js";
import type { ConnectionKind, SourceInspection, TransferOptions } from "../../index.js";
import { Card } from "../ui/card.js";
import { Checkbox, SelectField } from "../ui/fields.js";
import { FilterFields } from "./filter-fields.js";
import { type FormProps, NO_COLUMN_CHOICES } from "./form-values.js";

const PATTERNS: Readonly<Record<Pattern, string>> = {
  mirror: "mirror: the same files as the source",
  append: "append: add what is new",
  merge: "merge: the latest row of each key",
  replaceGroups: "replaceGroups: the latest rows of each key",
  overwrite: "overwrite: replace it whole",
};

const FORMATS = [
  ["parquet", "Rows, as Parquet"],
  ["csv", "Rows, as CSV"],
  ["jsonl", "Rows, as JSON Lines"],
] as const;

interface Props extends FormProps {
  readonly ends: Readonly<Record<"source" | "share", ConnectionKind>>;
  readonly patterns: TransferOptions["patterns"];
  readonly found: SourceInspection["columns"];
}

/** The pattern, and all that is chosen from the columns. */
export function DeliveryFields({ values, change, ends: { source, share }, patterns, found }: Props): ReactNode {
  const { primaryKeys, cursor, select, filters } = values;
  const isCopy = source.holds === "files" && share.holds === "files" && values.format === "";
  // A column that has been chosen stays on show, whether or not it is found.
  const chosen = [...primaryKeys, cursor, ...(select ?? []), ...filters.map(({ column }) => column)].filter(Boolean);
  const columns = [...new Set([...found.map(({ name }) => name), ...chosen])];
  return (
    <Card title="What to deliver">
      <div className="card-body">
        <div className="stack form-grid">
          {share.holds === "files" && (
            <SelectField
              label="Deliver as"
              value={values.format}
              options={[["", source.holds === "files" ? "Copies of the files" : "The usual format"], ...FORMATS]}
              onChange={(format) =>
                change(
                  format === "" && source.holds === "files"
                    ? { ...NO_COLUMN_CHOICES, format }
                    : { format, pattern: isCopy ? "" : values.pattern },
                )
              }
            />
          )}
          <SelectField
            label="Pattern"
            value={values.pattern}
            options={[
              ["", "Automatic"],
              ...patterns[isCopy ? "copies" : source.holds].map((one) => [one, PATTERNS[one]] as const),
            ]}
            onChange={(pattern) => change({ pattern })}
          />
          {!isCopy && columns.length > 0 && (
            <SelectField
              label="Cursor"
              hint="The column that tells which row is newer."
              value={cursor}
              options={[["", "None"], ...columns.map((one) => [one, one] as const)]}
              onChange={(one) => change({ cursor: one })}
            />
          )}
        </div>
        {!isCopy && columns.length > 0 && (
          <>
            <ColumnBoxes
              legend="Keys"
              columns={columns}
              chosen={primaryKeys}
              onChange={(keys) => change({ primaryKeys: keys })}
            />
            <Checkbox
              label="Share every column"
              hint="Also those that the source gains later."
              value={select === null}
              onChange={(isEvery) => change({ select: isEvery ? null : columns })}
            />
            {select && (
              <ColumnBoxes
                legend="Columns to share"
                columns={columns}
                chosen={select}
                onChange={(some) => change({ select: some })}
              />
            )}
          </>
        )}
        {((!isCopy && columns.length > 0) || filters.length > 0) && (
          <FilterFields values={values} change={change} columns={columns} />
        )}
      </div>
    </Card>
  );
}

interface BoxesProps {
  readonly legend: string;
  readonly columns: readonly string[];
  readonly chosen: readonly string[];
  readonly onChange: (chosen: string[]) => void;
}

function ColumnBoxes({ legend, columns, chosen, onChange }: BoxesProps): ReactNode {
  const isChosen = new Set(chosen);
  return (
    <fieldset className="boxes">
      <legend>{legend}</legend>
      {columns.map((column) => (
        <Checkbox
          key={column}
          label={column}
          value={isChosen.has(column)}
          onChange={(ticked) => onChange(columns.filter((one) => (one === column ? ticked : isChosen.has(one))))}
        />
      ))}
    </fieldset>
  );
}
