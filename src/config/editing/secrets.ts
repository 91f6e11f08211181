import { Parser } from "yaml";
import { MASK, redacted, SHORTEST_SECRET } from "../../domain/redaction.js";
import { membersOf, OPEN_SECTIONS } from "../checker.js";
import type { Problem } from "../problems.js";
import { type Environment, substitute } from "../variables.js";

const SECRET_SETTING = /pass|secret|token|key(id)?$|externalId|^url$/i;
const URL_PASSWORD = /(?<=:\/\/[^\s:/@]{0,200}:)[^\s/]{1,500}(?=@)/g;
/** What looks like a credential though the config doesn't use it, such as one that was commented out. */
const LOOKALIKES = [
  URL_PASSWORD,
  /(?<=(?:password|passwd|secret|token|(?:access|api|private)[_-]?key(?:[_-]?id|pass)?)["']?[ \t]{0,9}[:=][ \t]{0,9})(?:"[^"]*"|'[^']*'|\S+)/gi,
  /(?<=hooks\.slack\.com\/)\S+/g,
];

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Keeps a config's credentials out of what the editor shows. */
export class Secrets {
  readonly #known: readonly string[];

  /**
   * `declared` are those that the connectors name. They can't for a config with a problem or an unset variable, so
   * the settings of the other sections, in each of the config's `files`, are also taken by their names.
   */
  constructor(files: readonly unknown[], environment: Environment, declared: readonly string[]) {
    const sections = files.flatMap((file) => [...membersOf(file)]).filter(([name]) => !OPEN_SECTIONS.includes(name));
    const found = sections.flatMap(([, section]) => credentialsIn(substitute(section, [], environment).value, false));
    const lines = [...declared, ...found].flatMap((secret) => secret.split("\n").map((line) => line.trim()));
    this.#known = [...new Set(lines)]
      .filter((line) => line.length >= SHORTEST_SECRET && !/^\$\{\w+\}$/.test(line))
      .sort((a, b) => b.length - a.length);
  }

  redact(text: string): string {
    return redacted(text, this.#known);
  }

  redactProblems(problems: readonly Problem[]): Problem[] {
    return problems.map((problem) => ({ ...problem, message: this.redact(problem.message) }));
  }

  /** A copy of plain data with every text redacted, but for codes. */
  redactAll<Data>(data: Data): Data {
    const clean = (key: string, part: unknown): unknown =>
      typeof part === "string" && key !== "code" ? this.redact(part) : part;
    return JSON.parse(JSON.stringify(data, clean)) as Data;
  }

  /** Hides the credentials in a snippet's comments. */
  mask(yaml: string): string {
    return withComments(yaml, (comment) => this.#masked(comment));
  }

  /** Gives back what `mask` hid in `original`, to comments that are unchanged. Never to a value, which would be shown. */
  unmask(yaml: string, original: string): string {
    const hidden = commentsOf(original)
      .map(({ start, end }) => original.slice(start, end))
      .map((comment) => ({ comment, shown: this.#masked(comment) }))
      .filter(({ comment, shown }) => comment !== shown);
    return withComments(yaml, (comment) => {
      const at = hidden.findIndex(({ shown }) => shown === comment);
      return at < 0 ? comment : (hidden.splice(at, 1)[0]?.comment ?? comment);
    });
  }

  #masked(comment: string): string {
    return LOOKALIKES.reduce((clean, pattern) => clean.replace(pattern, MASK), this.redact(comment));
  }
}

export function commentsOf(yaml: string): Span[] {
  const comments: Span[] = [];
  const tokens: unknown[] = [...new Parser().parse(yaml)];
  for (const token of tokens) {
    if (typeof token !== "object" || token === null) continue;
    const { type, offset = 0, source = "" } = token as { type?: string; offset?: number; source?: string };
    if (type === "comment") comments.push({ start: offset, end: offset + source.length });
    else for (const part of Object.values(token)) tokens.push(part);
  }
  return comments.sort((a, b) => a.start - b.start);
}

function withComments(yaml: string, change: (comment: string) => string): string {
  let [result, done] = ["", 0];
  for (const { start, end } of commentsOf(yaml)) {
    result += yaml.slice(done, start) + change(yaml.slice(start, end));
    done = end;
  }
  return result + yaml.slice(done);
}

function credentialsIn(value: unknown, secret: boolean): string[] {
  if (typeof value === "object" && value !== null) {
    return Object.entries(value).flatMap(([key, part]) => credentialsIn(part, SECRET_SETTING.test(key)));
  }
  return secret ? [String(value), ...(String(value).match(URL_PASSWORD) ?? [])] : [];
}
