import { isMap, isScalar, Scalar, visit } from "yaml";
import { parseYaml } from "../yaml-document.js";
import { commentsOf, type Span } from "./secrets.js";
import { dedented, hasContent, linesOf, type Slot } from "./slot.js";
import type { Snippet } from "./snippet.js";

/** Text to stand in place of `start` to `end`. */
export interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

export function applied(text: string, splice: Splice): string {
  return text.slice(0, splice.start) + splice.text + text.slice(splice.end);
}

/** Lays a snippet out in its slot as it was typed, or where block style can't stand, in the file's own style. */
export function spliceOf(text: string, slot: Slot, snippet: Snippet): Splice {
  const { start, end, layout, indent, nameIndent, step } = slot;
  const old = text.slice(start, end);
  const lineBreak = /\r\n?|\n/.exec(old + text)?.[0] ?? "\n";
  const oldLines = linesOf(old);
  // Where line breaks are mixed, an edited line keeps its own.
  const breakAt = (line: number): string => /[\r\n]+$/.exec(oldLines[line] ?? "")?.[0] ?? lineBreak;
  const deeper = indent.length > nameIndent.length ? indent : nameIndent + step;
  const laidOut = (yaml: string, margin: string): string =>
    indented(yaml, margin, breakAt, margin === indent ? oldLines.slice(layout === "below" ? 0 : 1) : []);
  // Brackets may close level with the member's name, but what they hold must be deeper.
  const hanging = (yaml: string): string => {
    const [, ...inner] = linesOf(yaml).filter(hasContent);
    const fits = inner.every((line, at) => /^[ \t]/.test(line) || (at === inner.length - 1 && line.startsWith("}")));
    return laidOut(yaml, fits && indent === nameIndent ? indent : deeper).trimStart();
  };

  if (layout === "enclosed") {
    const flow = isJson(text)
      ? asJson(snippet, /[\r\n]/.test(old) ? step : "")
      : withCommentsInside(asFlow(snippet.text, step), step);
    // A comment after an alias would swallow the comma or bracket that follows.
    const open = commentsOf(flow).some((comment) => comment.end >= flow.trimEnd().length);
    return { start, end, text: hanging(flow).trimEnd() + (open ? lineBreak + deeper : "") };
  }

  const ended = (body: string): string => (/[\r\n]/.test(text.charAt(end - 1)) ? body : body.replace(/\r?\n$|\r$/, ""));
  if (layout === "beside" && /^[{*]/.test(snippet.text)) return { start, end, text: ended(hanging(snippet.text)) };
  const body = ended(laidOut(snippet.text, deeper));
  if (/[\r\n]/.test(text.charAt(start - 1))) return { start, end, text: body };
  return { start: text.slice(0, start).trimEnd().length, end, text: lineBreak + body };
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** A line that was there before keeps its bytes: a comment at the margin stays there. */
function indented(
  yaml: string,
  indent: string,
  breakAt: (line: number) => string,
  oldLines: readonly string[],
): string {
  const kept = new Map<string, string[]>();
  for (const line of oldLines.filter((one) => /[\r\n]$/.test(one)).reverse()) {
    const shown = dedented(line, indent);
    kept
      .set(shown, kept.get(shown) ?? [])
      .get(shown)
      ?.push(line);
  }
  return linesOf(yaml)
    .map((line) => dedented(line, ""))
    .map((line, at) => kept.get(line)?.pop() ?? (line === "" ? "" : indent) + line + breakAt(at))
    .join("");
}

function asJson(snippet: Snippet, step: string): string {
  return isJson(snippet.text) ? snippet.text : JSON.stringify(snippet.value, null, step);
}

/** In an enclosed slot, what is outside the brackets wouldn't be read back as the member's. */
function withCommentsInside(flow: string, step: string): string {
  const { contents } = parseYaml(flow);
  if (!isMap(contents)) return flow;
  const [from, to] = contents.range;
  const comments = commentsOf(flow);
  const lines = (spans: readonly Span[]): string =>
    spans.length === 0 ? "" : `${spans.map(({ start, end }) => `\n${step}${flow.slice(start, end)}`).join("")}\n`;
  const [head, tail] = [
    lines(comments.filter(({ end }) => end <= from)),
    lines(comments.filter(({ start }) => start >= to)),
  ];
  const inner = flow.slice(from + 1, to - 1);
  const opened = head === "" ? inner : head + step + inner.trimStart();
  return `${contents.anchor ? `&${contents.anchor} ` : ""}{${tail === "" ? opened : opened.trimEnd() + tail}}`;
}

function asFlow(yaml: string, step: string): string {
  const document = parseYaml(yaml);
  if (!isMap(document.contents) || document.contents.flow) return yaml;
  visit(document, {
    Collection: (_key, node) => {
      node.flow = true;
    },
    Pair: (_key, { value }) => {
      if (isScalar(value) && value.value === null) value.source = "null";
    },
    Scalar: (_key, scalar) => {
      // The config reads `version: 007` by its spelling, which writing it as a number would lose.
      if (typeof scalar.value === "number" && scalar.source !== String(scalar.value)) scalar.value = scalar.source;
      if (typeof scalar.value === "string" && scalar.value.includes("\n")) scalar.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ indent: step.length, verifyAliasOrder: false, doubleQuotedAsJSON: true, lineWidth: 0 });
}
