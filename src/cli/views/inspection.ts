import { Document, Scalar, visit } from "yaml";
import { counted, quoted, sizeOf } from "../../domain/phrases.js";
import type { Inspection, SourceInspection } from "../../index.js";
import { table } from "./text.js";

const WIDEST_CELL = 40;
/** Characters that reorder text or break a line, and are no control characters. */
const INVISIBLE = /[\p{Bidi_Control}\u2028\u2029]/gu;

export function inspectionView({ file, layout, rowCount, columns, rows, warnings, settings }: Inspection): string[] {
  const heading = `${quoted(file)}: ${counted(rowCount, "row")}, ${counted(columns.length, "column")}.`;
  if (columns.length === 0) return [heading];
  const names = columns.map(({ name }) => visible(name));
  const cells = rows.map((row) => row.map((value) => (value === null ? "NULL" : cell(value))));
  const types = columns.map(({ type }, at) => [names[at] ?? "", visible(type ?? "no values")]);
  const yaml = yamlOf(settings);
  return [
    heading,
    "",
    ...table(
      ["LAYOUT", "VALUE"],
      Object.entries(layout).map(([name, value]) => [name, visible(JSON.stringify(value))]),
    ),
    "",
    ...table(["COLUMN", "TYPE"], types),
    ...(rows.length > 0 ? ["", ...table(names, cells)] : []),
    ...(warnings.length > 0 ? ["", ...warnings.map((warning) => `Warning: ${visible(warning)}`)] : []),
    "",
    "To read every file this way, add to the entity:",
    "",
    ...yaml.trimEnd().split("\n").map(visible),
  ];
}

export function sourceInspectionView({ locations, files, sample, columns }: SourceInspection): string[] {
  const list = (title: string): string[] =>
    table(
      [title],
      locations.map((one) => [visible(one)]),
    );
  if (!files) {
    const types = columns.map(({ name, type }) => [visible(name), visible(type ?? "")]);
    if (types.length > 0) return table(["COLUMN", "TYPE"], types);
    return locations.length > 0 ? list("TABLE OR VIEW") : ["No table or view was found."];
  }
  return [
    `${files.isPartial ? "At least " : ""}${counted(files.count, "file")}, ${sizeOf(files.bytes)}.`,
    ...(locations.length > 0 ? ["", ...list("FOLDER")] : []),
    ...(sample ? ["", ...inspectionView(sample)] : []),
  ];
}

/** Only double quotes give an escape its meaning, so every string that needs one has them. */
function yamlOf(settings: Inspection["settings"]): string {
  const document = new Document(settings);
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "string" && /[\p{C}\p{Zl}\p{Zp}]/u.test(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
}

/** Text that could be taken for NULL or for padding is quoted. */
function cell(value: string): string {
  const short = value.length > WIDEST_CELL ? `${[...value.slice(0, WIDEST_CELL + 1)].slice(0, -1).join("")}…` : value;
  return visible(/^(NULL|)$|^\s|\s$/.test(short) ? quoted(short) : short);
}

function visible(text: string): string {
  return text.replace(INVISIBLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
