import type { ReactNode } from "react";
import type { ColumnFilter } from "../../index.js";
import { Button } from "../ui/button.js";
import { LinesField, SelectField, TextField } from "../ui/fields.js";
import type { FilterValues, FormProps } from "./form-values.js";

const TESTS: readonly (readonly [ColumnFilter["test"], string])[] = [
  ["is", "is one of"],
  ["not", "is none of"],
  ["from", "is at least"],
  ["to", "is at most"],
  ["last", "is within the last"],
];

const isList = (test: ColumnFilter["test"]): boolean => test === "is" || test === "not";

/** The rows that the share gets: those that pass every filter. */
export function FilterFields({
  values: { filters },
  change,
  columns,
}: FormProps & { columns: readonly string[] }): ReactNode {
  const add = (): void => {
    const id = Math.max(0, ...filters.map((one) => one.id)) + 1;
    change({ filters: [...filters, { id, column: columns[0] ?? "", test: "is", lines: "" }] });
  };
  return (
    <>
      {filters.map((filter, at) => {
        const set = (some: Partial<FilterValues>): void =>
          change({ filters: filters.with(at, { ...filter, ...some }) });
        const typed = { value: filter.lines, onChange: (lines: string) => set({ lines }) };
        return (
          <fieldset key={filter.id} className="filter">
            <legend>Filter {at + 1}</legend>
            <SelectField
              label="Column"
              value={filter.column}
              options={columns.map((one) => [one, one] as const)}
              onChange={(column) => set({ column })}
            />
            <SelectField
              label="Test"
              value={filter.test}
              options={TESTS}
              onChange={(test) => set(isList(test) === isList(filter.test) ? { test } : { test, lines: "" })}
            />
            {isList(filter.test) ? (
              <LinesField label="Values" placeholder="One on each line" {...typed} />
            ) : (
              <TextField label="Value" placeholder={filter.test === "last" ? "90d" : ""} {...typed} />
            )}
            <div className="actions form-wide">
              <Button small variant="quiet" icon="cross" onClick={() => change({ filters: filters.toSpliced(at, 1) })}>
                Remove filter {at + 1}
              </Button>
            </div>
          </fieldset>
        );
      })}
      <div className="actions">
        <Button small icon="plus" onClick={add}>
          Add a filter
        </Button>
        {filters.length === 0 && <span className="muted">Without one, the share gets every row.</span>}
      </div>
    </>
  );
}
