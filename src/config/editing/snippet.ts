import { isMap, isNode, isSeq, LineCounter, visit } from "yaml";
import { membersOf } from "../checker.js";
import { ConfigError, type Problem } from "../problems.js";
import { nameOf, parseYaml } from "../yaml-document.js";
import { YamlFile } from "../yaml-file.js";

/** The lines and columns that come before a snippet in the document that it is checked in. */
const MARGIN = 2;

/** One member's YAML, known to be well formed by itself: it leaves no bracket or quote open. */
export class Snippet {
  readonly text: string;
  /** An alias to an anchor outside the snippet stands as an empty mapping. */
  readonly value: unknown;
  /** The offset of each alias, in order. */
  readonly aliases: number[] = [];
  readonly #file: string;
  readonly #lines = new LineCounter();
  readonly #offsets = new Map<string, number>();

  /** `field` is where it stands, and `anchors` are those that it may refer to. Throws a `ConfigError` whose lines count within `text`. */
  constructor(text: string, file: string, field: string, anchors: readonly string[]) {
    this.text = text;
    this.#file = file;
    const placeholders = [...new Set(anchors)].map((anchor) => `&${anchor} {}`).join(", ");
    const body = text.split("\n").map((line) => " ".repeat(MARGIN) + line);
    try {
      const { value } = new YamlFile(
        file,
        file,
        `anchors: [${placeholders}]\nsnippet:\n${body.slice(0, -1).join("\n")}\n`,
      );
      this.value = membersOf(value).get("snippet");
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      const within = (count: number, most: number): number => Math.max(1, Math.min(count - MARGIN, most));
      throw new ConfigError(
        error.problems.map((problem) => ({
          ...problem,
          line: within(problem.line, body.length - 1),
          column: within(problem.column, Infinity),
        })),
      );
    }
    const document = parseYaml(text, { lineCounter: this.#lines });
    visit(document, { Alias: (_key, { range }) => void this.aliases.push(range?.[0] ?? 0) });
    this.#index(document.contents, field, 0);
  }

  /** Points at `field`, or at the nearest one above it that the snippet has. */
  problem(field: string, message: string): Problem {
    const glued = field.endsWith("…") && [...this.#offsets.keys()].find((one) => one.startsWith(field.slice(0, -1)));
    let nearest = glued || field;
    while (nearest !== "" && !this.#offsets.has(nearest))
      nearest = nearest.slice(0, Math.max(0, nearest.lastIndexOf("."), nearest.lastIndexOf("[")));
    return { ...this.problemAt(this.#offsets.get(nearest) ?? 0, message), field };
  }

  problemAt(offset: number, message: string): Problem {
    const { line, col } = this.#lines.linePos(offset);
    return { file: this.#file, line: Math.max(line, 1), column: Math.max(col, 1), field: "", message };
  }

  #index(node: unknown, field: string, offset: number): void {
    this.#offsets.set(field, offset);
    const startOf = (part: unknown): number => (isNode(part) ? part.range?.[0] : undefined) ?? offset;
    if (isMap(node)) {
      for (const pair of node.items) this.#index(pair.value, `${field}.${nameOf(pair)}`, startOf(pair.key));
    } else if (isSeq(node)) {
      for (const [at, item] of node.items.entries()) this.#index(item, `${field}[${at}]`, startOf(item));
    }
  }
}

/** Text as it would be read back from a file: well-formed, with `\n` after each line, and no blank ones last. */
export function tidied(yaml: string): string {
  const lines = new TextDecoder().decode(Buffer.from(yaml)).split(/\r\n?|\n/);
  // Under `|+`, blank lines at the end are part of the value.
  if (/[|>]\d?\+/.test(yaml)) lines.length -= lines.at(-1) === "" ? 1 : 0;
  else lines.length = lines.findLastIndex((line) => line.trim() !== "") + 1;
  return lines.map((line) => `${line}\n`).join("");
}
