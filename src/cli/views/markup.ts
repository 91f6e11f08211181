import { quoted } from "../../domain/phrases.js";

/** How a report is written. Whatever these are given stays text, on one line. */
export interface Markup {
  heading(text: string): string[];
  /** Users' text in it is `quoted`. */
  sentence(text: string): string;
  name(text: string): string;
  command(text: string): string;
  /** Takes what the others give. */
  item(head: string, details: readonly string[]): string[];
}

const WIDTH = 110;

const oneLine = (text: string): string => text.replace(/\r\n?|[\n\u2028\u2029]/g, "\\n");
const delimited = (name: string): string => (/^[\p{L}\p{N}_-]+$/u.test(name) ? name : quoted(name));

export const PLAIN: Markup = {
  heading: (text) => [text],
  sentence: oneLine,
  name: delimited,
  command: (text) => `\`${oneLine(text)}\``,
  item: (head, details) => [`  - ${head}`, ...details.flatMap(wrapped).map((line) => `      ${line}`)],
};

/** Users' text goes in code spans, the one place where a forge makes no link, mention or emoji of it. */
export const MARKDOWN: Markup = {
  heading: (text) => [`### ${text}`, ""],
  sentence: (text) =>
    oneLine(text)
      .split(/((?:"(?:[^"\\]|\\.)*")+)/)
      .map((part, at) => (at % 2 === 1 ? code(part) : escaped(part)))
      .join(""),
  name: code,
  command: code,
  item: (head, details) => [`- ${head}`, ...details.map((detail) => `  - ${detail}`)],
};

/** Breaks a long list after its commas. */
function wrapped(list: string): string[] {
  const lines: string[] = [];
  for (const part of list.match(/(?:"(?:[^"\\]|\\.)*"|`[^`]*`|[^,])+,?|,/g) ?? []) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + part.length <= WIDTH) lines[lines.length - 1] = last + part;
    else lines.push(last === undefined ? part : ` ${part}`);
  }
  return lines;
}

function code(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longest + 1);
  const gap = longest > 0 || text === "" ? " " : "";
  return fence + gap + oneLine(text) + gap + fence;
}

function escaped(text: string): string {
  return text.replace(/[\\`*_[\]<>&|~#$!@]/g, "\\$&");
}
