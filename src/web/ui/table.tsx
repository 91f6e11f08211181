import type { ReactNode } from "react";

export interface TableColumn<Row> {
  readonly title: string;
  readonly cell: (row: Row) => ReactNode;
  /** The heading of an `actions` column is only for screen readers. */
  readonly kind?: "number" | "actions" | "wide";
}

interface Props<Row> {
  readonly label: string;
  readonly columns: readonly TableColumn<Row>[];
  readonly rows: readonly Row[];
  readonly keyOf: (row: Row) => string | number;
  readonly isCurrent?: (row: Row) => boolean;
}

/** On a narrow screen each row is stacked, and its cells are labelled by `data-title`. */
export function Table<Row>({ label, columns, rows, keyOf, isCurrent }: Props<Row>): ReactNode {
  return (
    <div className="table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" data-kind={kind}>
                <span className={kind === "actions" ? "unseen" : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)} aria-current={isCurrent?.(row) || undefined}>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} data-kind={kind} data-title={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
