import { isMap, isNode, isScalar, type YAMLMap } from "yaml";
import { FreshetError } from "../../domain/errors.js";
import { withPlainBreaks } from "../saved-text.js";
import { scalarText } from "../yaml-text.js";
import { describeMember, type Member } from "./member.js";
import { Outline, pairNamed } from "./outline.js";
import { endOfBlock, lineEnd, lineStart } from "./slot.js";
import { isJson, type Splice } from "./splice.js";

const USUAL_STEP = "  ";

/** Adds `name: {}` at the end of a member's section, in the file's style, and the section too if the file has none. */
export function emptyMemberSplice(written: string, member: Member): Splice {
  const text = withPlainBreaks(written);
  const lineBreak = /\r\n?|\n/.exec(written)?.[0] ?? "\n";
  const keyOf = isJson(text) ? JSON.stringify : scalarText;
  const entry = `${keyOf(member.name)}: {}`;
  const root = new Outline(text).document.contents;
  const marginAt = (node: unknown): string =>
    /^[ \t]*/.exec(text.slice(lineStart(text, isNode(node) ? node.range?.[0] : 0)))?.[0] ?? "";
  const linesAt = (at: number, lines: readonly string[]): Splice => ({
    start: at,
    end: at,
    text: (text[at - 1] === "\n" ? "" : lineBreak) + lines.map((line) => line + lineBreak).join(""),
  });
  const inFlow = (map: YAMLMap, added: string): Splice => {
    const last = map.items.at(-1);
    const node = last?.value ?? last?.key;
    const at = isNode(node) ? (node.range?.[1] ?? 0) : (map.range?.[0] ?? 0) + 1;
    const isOnLines = text.slice(map.range?.[0], at).includes("\n");
    return { start: at, end: at, text: last ? `,${isOnLines ? lineBreak + marginAt(last.key) : " "}${added}` : added };
  };
  if (!isMap(root)) throw notAddable(member);

  const heading = pairNamed(root, member.section);
  const margin = marginAt(root.items[0]?.key);
  if (!heading) {
    if (root.flow) return inFlow(root, `${keyOf(member.section)}: { ${entry} }`);
    return linesAt(endOfBlock(text, root, margin), [`${margin}${member.section}:`, margin + USUAL_STEP + entry]);
  }
  const section = heading.value;
  if (isMap(section) && !section.flow) {
    const own = marginAt(section.items[0]?.key);
    return linesAt(endOfBlock(text, section, own), [own + entry]);
  }
  const [from, to] = isNode(section) ? (section.range ?? [0, 0]) : [0, 0];
  if (isScalar(section) && from === to && !root.flow)
    return linesAt(lineEnd(text, isNode(heading.key) ? (heading.key.range?.[1] ?? 0) : 0), [
      margin + USUAL_STEP + entry,
    ]);
  if (!isMap(section)) throw notAddable(member);
  // The first member of `transfers: {}` takes the place of the brackets.
  if (!root.flow && /^\{\}[ \r]*\n?$/.test(text.slice(from, lineEnd(text, from))))
    return {
      start: text.slice(0, from).replace(/[ \t]+$/, "").length,
      end: to,
      text: lineBreak + margin + USUAL_STEP + entry,
    };
  return inFlow(section, entry);
}

export function notAddable(member: Member): FreshetError {
  return new FreshetError(
    "usage",
    `The ${describeMember(member)} can't be added here without changing what the file has under ${member.section}.`,
    "Add it in the config file itself.",
  );
}
