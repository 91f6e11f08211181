import type { ChangeCounts, Delivered } from "../../domain/delivered.js";
import { counted } from "../../domain/phrases.js";
import type { TableColumn } from "../ui/table.js";
import { numberOf } from "../wording/amounts.js";

const TITLES: readonly (readonly [keyof ChangeCounts, string])[] = [
  ["added", "Added"],
  ["changed", "Changed"],
  ["removed", "Removed"],
];

/** Columns for what a customer saw change. A bare number counts rows. */
export function changeColumns<Row>(deliveredBy: (row: Row) => Delivered | undefined): TableColumn<Row>[] {
  return TITLES.map(([change, title]) => ({
    title,
    kind: "number",
    cell(row): string | undefined {
      const { rows, files } = deliveredBy(row) ?? {};
      return files ? counted(files[change], "file") : rows && numberOf(rows[change]);
    },
  }));
}
