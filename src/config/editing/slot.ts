import { isAlias, isCollection, isMap, isNode, isScalar, type Node, visit } from "yaml";
import { FreshetError } from "../../domain/errors.js";
import { withPlainBreaks } from "../saved-text.js";
import { describeMember, type Member } from "./member.js";
import { type Outline, pairNamed } from "./outline.js";

/** The stretch of a config's text that holds one member's settings. Its name, and an anchor there, come before. */
export interface Slot {
  /** `below` its name, on whole lines; `beside` it, as in `sales: { … }`; or `enclosed` in a `transfers: { … }`. */
  readonly layout: "below" | "beside" | "enclosed";
  readonly start: number;
  readonly end: number;
  /** What the snippet's lines lose. Indentation is spaces, but between brackets it may be tabs. */
  readonly indent: string;
  /** That of the line with the member's name. */
  readonly nameIndent: string;
  /** That of one level. */
  readonly step: string;
}

export function findSlot(written: string, outline: Outline, member: Member): Slot {
  const text = withPlainBreaks(written);
  const heading = pairNamed(outline.document.contents, member.section);
  const section = heading?.value;
  const pair = pairNamed(section, member.name);
  const colon = pair?.srcToken?.sep?.find(({ type }) => type === "map-value-ind");
  if (!isMap(section) || !isNode(pair?.key) || !isNode(pair.value) || !colon) throw notWrittenOut(member);

  const { value } = pair;
  const [from, to] = value.range ?? [0, 0];
  const margin = section.flow ? /^[ \t]*/ : /^ */;
  const marginOf = (line: string): string => margin.exec(line)?.[0] ?? "";
  const marginAt = (key: unknown): string => marginOf(text.slice(lineStart(text, isNode(key) ? key.range?.[0] : 0)));
  const nameIndent = marginAt(pair.key);
  const step = nameIndent.slice(marginAt(heading?.key).length) || "  ";
  const slot = (layout: Slot["layout"], start: number, end: number): Slot => {
    const lines = linesOf(text.slice(start, end)).slice(layout === "below" ? 0 : 1);
    const margins = lines.filter(hasContent).map(marginOf);
    const [indent = nameIndent + step] = margins.sort((a, b) => a.length - b.length);
    return { layout, start, end, indent, nameIndent, step };
  };

  if (section.flow) return slot("enclosed", from, to);
  const below = lineEnd(text, colon.offset);
  const end = blockEnd(text, Math.max(below, lineEnd(text, contentEnd(value) - 1)), nameIndent.length);
  if (from === to || from >= below) return slot("below", below, end);
  if (isCollection(value) && !value.flow) throw notWrittenOut(member);
  return slot("beside", from, end);
}

/** The slot's text without its indentation, and with `\n` after every line. */
export function snippetOf(text: string, slot: Slot): string {
  return linesOf(text.slice(slot.start, slot.end))
    .map((line) => `${dedented(line, slot.indent)}\n`)
    .join("");
}

/** Each with its line break, if it has one. */
export function linesOf(text: string): string[] {
  return text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
}

/** Without its line break. A comment may have fewer spaces to lose than the settings around it. */
export function dedented(line: string, indent: string): string {
  let shared = 0;
  while (shared < indent.length && line[shared] === indent[shared]) shared++;
  return line.slice(shared).replace(/[\r\n]+$/, "");
}

export function hasContent(line: string): boolean {
  return /^[ \t]*[^ \t\r\n#]/.test(line);
}

export function lineStart(text: string, offset = 0): number {
  return offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
}

export function lineEnd(text: string, offset: number): number {
  return text.indexOf("\n", offset) + 1 || text.length;
}

/** Where the last entry of a mapping in block style ends, with its comments. `margin` is that of its keys. */
export function endOfBlock(text: string, map: Node, margin: string): number {
  return blockEnd(text, lineEnd(text, contentEnd(map) - 1), margin.length);
}

/** A block's own range can take in the comments that follow it. */
function contentEnd(value: Node): number {
  let end = 0;
  visit(value, {
    Node: (_key, node) => {
      const [from, to] = node.range ?? [0, 0];
      if (from < to && (isScalar(node) || isAlias(node) || node.flow)) end = Math.max(end, to);
    },
  });
  return end;
}

/** Comments after the last setting are the member's until one is indented no deeper than its name. */
function blockEnd(text: string, from: number, nameIndent: number): number {
  let end = from;
  let attached = true;
  for (let at = from; at < text.length; at = lineEnd(text, at)) {
    const line = text.slice(at, lineEnd(text, at));
    if (line.trim() === "") continue;
    const deeper = line.startsWith(" ".repeat(nameIndent + 1));
    if (hasContent(line) && !deeper) break;
    attached = hasContent(line) || (attached && deeper);
    if (attached) end = at + line.length;
  }
  return end;
}

function notWrittenOut(member: Member): FreshetError {
  return new FreshetError(
    "usage",
    `The ${describeMember(member)} isn't written as \`name: settings\` directly under ${member.section}, so it can't be edited here.`,
    "Edit the config file itself.",
  );
}
