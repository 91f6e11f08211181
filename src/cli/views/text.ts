import stringWidth from "string-width";
import type { Names } from "../../domain/run.js";

export type Cell = string | number | null;

/** Users' text can't move the cursor or change the terminal. Only line breaks stay. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Columns under a heading. Numbers are aligned to the right. */
export function table(heading: readonly string[], rows: readonly (readonly Cell[])[]): string[] {
  const show = (cell: Cell): string =>
    typeof cell === "number" ? cell.toLocaleString("en-US") : printable(cell ?? "-").replaceAll("\n", "\\n");
  const texts = [heading, ...rows].map((row) => row.map(show));
  const widths = heading.map((_, at) => texts.reduce((most, row) => Math.max(most, stringWidth(row[at] ?? "")), 0));
  const numeric = heading.map((_, at) => rows.some((row) => typeof row[at] === "number"));
  const pad = (text: string, at: number): string => {
    const gap = " ".repeat((widths[at] ?? 0) - stringWidth(text));
    return numeric[at] ? gap + text : text + gap;
  };
  return texts.map((row) => row.map(pad).join("  ").trimEnd());
}

/** What there is to say of one entity, under its name. Nothing for no lines. */
export function notes({ transfer, entity }: Names, lines: readonly string[]): string[] {
  if (lines.length === 0) return [];
  return ["", `${transfer}.${entity}`, ...lines.flatMap((line) => line.split("\n")).map((line) => `  ${line}`)];
}
