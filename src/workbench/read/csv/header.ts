import type { SampleRow } from "./sample.js";

type CellKind = "empty" | "number" | "date" | "boolean" | "word";

const MAX_DETAIL_ROWS = 20;

/** A rough guess at a cell's type, good only for telling a header from data. */
export function kindOf(cell: string | undefined): CellKind {
  const text = cell?.trim() ?? "";
  if (text === "") return "empty";
  if (/^[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?$/i.test(text)) return "number";
  if (/^\d{1,4}[-/:]\d\d?[-/:]\d/.test(text)) return "date";
  return /^(true|false)$/i.test(text) ? "boolean" : "word";
}

/** Whether the first row holds values: it has numbers or dates, and is like the rows below it in every column. */
export function startsWithData(rows: readonly SampleRow[]): boolean {
  const [first, ...body] = rows;
  const typed = first?.cells.filter((cell) => !["word", "empty"].includes(kindOf(cell))) ?? [];
  if (!first || typed.length === 0 || standsOut(first, body)) return false;
  const areYears = typed.every((cell) => /^\s*(19|20)\d\d\s*$/.test(cell)) && new Set(typed).size === typed.length;
  const yearsBelow = body.some(({ cells }) =>
    /^\s*(19|20)\d\d\s*$/.test(cells[first.cells.indexOf(typed[0] ?? "")] ?? ""),
  );
  return !areYears || yearsBelow;
}

/** Whether some cell of a row is of another kind than the typed values below it. */
export function standsOut(row: SampleRow, body: readonly SampleRow[]): boolean {
  return row.cells.some((cell, at) => {
    const kind = kindOf(cell);
    if (kind === "empty" || /^(n\/?a|nan|null|none|\\N)$/i.test(cell)) return false;
    const below = body.map(({ cells }) => kindOf(cells[at])).filter((each) => each !== "empty");
    return below.length > 0 && !below.includes(kind) && below.some((each) => each !== "word");
  });
}

/** How many rows are above the table's header. It is `certain` if more than their width shows that. */
export interface Preamble {
  readonly rows: number;
  readonly certain: boolean;
}

/** Finds comments, titles and blocks of `label, value` above the table. */
export function findPreamble(rows: readonly SampleRow[]): Preamble {
  const width = usualWidth(rows);
  const comments = rows.findIndex((row, at) => !isComment(row, rows[at + 1], width));
  if (comments < 0) return { rows: 0, certain: true };
  const plain = { rows: comments, certain: true };
  if (width < 2) return plain;

  const isTitle = ({ cells }: SampleRow): boolean => filled(cells) <= 1 && cells[0]?.trim() !== "";
  const isDetail = (row: SampleRow): boolean => filled(row.cells) <= 2 && filled(row.cells) < width;
  const pastDetails = rows.findIndex((row, at) => at >= comments && !isDetail(row));
  const setApart = rows[pastDetails]?.afterBlank && pastDetails - comments <= MAX_DETAIL_ROWS;
  const at = setApart ? pastDetails : rows.findIndex((row, index) => index >= comments && !isTitle(row));
  const header = rows[at];
  if (!header || at === comments || header.cells.length !== width || startsWithData(rows.slice(at))) return plain;

  const above = rows.slice(comments, at);
  // Rows as wide as the table are a sparse header and its data, unless they read as a title does.
  const asWide = above.some(({ cells }) => cells.length === width);
  if (asWide && above.some(({ cells }) => kindOf(cells[0]) !== "word" && filled(cells) > 0)) return plain;
  const certain = header.afterBlank || standsOut(header, rows.slice(at + 1));
  if (asWide && !certain && (width < 3 || filled(header.cells) < width)) return plain;
  return { rows: at, certain: certain || asWide };
}

/** A `#` starts some headers too, such as `#,name` and `# id,name`. */
function isComment({ cells }: SampleRow, next: SampleRow | undefined, width: number): boolean {
  if (!cells[0]?.startsWith("#") || !next) return false;
  if (width < 2) return /^#+ .*:/.test(cells[0]);
  return cells.length !== width || filled(cells) === 1 || /^#+ .*: /.test(cells[0]);
}

function filled(cells: readonly string[]): number {
  return cells.filter((cell) => cell.trim() !== "").length;
}

/** The commonest width in the later half of the rows. A tie goes to the greater width. */
function usualWidth(rows: readonly SampleRow[]): number {
  const counts = new Map<number, number>();
  const body = rows.filter(({ cells }, at) => !cells[0]?.startsWith("#") || at === rows.length - 1);
  for (const { cells } of body.slice(body.length >> 1)) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  return [...counts].sort(([a, countA], [b, countB]) => countB - countA || b - a)[0]?.[0] ?? 0;
}
