import type { ReactNode } from "react";
import { counted } from "../../domain/phrases.js";
import type { Cell, SampleColumn } from "../../index.js";

interface Props {
  readonly label: string;
  readonly columns: readonly SampleColumn[];
  readonly rows: readonly (readonly Cell[])[];
  /** The same rows as they were. A value that differs is shown above the new one. */
  readonly before?: readonly (readonly Cell[])[];
}

/** Rows of data. Unlike `Table`, it keeps its columns on a narrow screen, and scrolls. */
export function RowsTable({ label, columns, rows, before }: Props): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard can scroll only what has the focus.
    <section className="rows" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(({ name, type }) => (
              <th key={name} scope="col">
                {name}
                {type !== null && <small>{type}</small>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {[...rows.entries()].map(([line, row]) => (
            <tr key={line}>
              {columns.map(({ name }, at) => (
                <td key={name}>
                  <Compared cell={row[at] ?? null} earlier={before?.[line]?.[at]} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

function Compared({ cell, earlier }: { cell: Cell; earlier: Cell | undefined }): ReactNode {
  if (earlier === undefined || JSON.stringify(earlier) === JSON.stringify(cell)) return <Value cell={cell} />;
  return (
    <>
      <del>
        <span className="unseen">Was </span>
        <Value cell={earlier} />
      </del>
      <ins>
        <span className="unseen">Becomes </span>
        <Value cell={cell} />
      </ins>
    </>
  );
}

function Value({ cell }: { cell: Cell }): ReactNode {
  if (cell === null || cell === "") return <i>{cell === null ? "NULL" : "empty"}</i>;
  if (typeof cell === "string") return <span className="value">{cell}</span>;
  return (
    <span className="value">
      {cell.start}
      <i>… {counted(cell.length, "character")} in all</i>
    </span>
  );
}
