import { readFileSync, statSync } from "node:fs";
import {
  type Alias,
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  visit,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import { reworded } from "../domain/advice.js";
import { FreshetError, messageOf, systemCode } from "../domain/errors.js";
import { counted } from "../domain/phrases.js";
import { CONFIG_LIMITS } from "./limits.js";
import { ConfigError, fieldOf, type Problem } from "./problems.js";
import { savedText, withPlainBreaks } from "./saved-text.js";
import { nameOf, parseYaml } from "./yaml-document.js";
import { depthOf, excessOfTokens, expandAliases, TOO_DEEP } from "./yaml-size.js";

// The second wording is for a service that has been running on the file.
const CHECK_PATH = reworded({ message: "Check the --config path." }, "Check the file.");
const MAKE_ONE = reworded({ message: "Run `freshet init`, or name a config with --config." }, "Put it back.");

export type Path = readonly PropertyKey[];

const REPEATED_KEY = "This key appears twice in its mapping. Remove or rename one.";
const BARE_TAG = "A value that starts with ! is a tag in YAML. Put it in quotes.";

const ADVICE: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "This line is indented with a tab, which YAML doesn't allow. Use spaces.",
  BAD_DQ_ESCAPE: "In double quotes, a backslash starts an escape. Use single quotes.",
  RESOURCE_EXHAUSTION: TOO_DEEP,
  MULTIPLE_DOCS: "The file holds more than one YAML document. Remove the `---` between them.",
};

/** A parsed YAML file that can say on which line a value stands. */
export class YamlFile {
  readonly value: unknown;
  readonly #name: string;
  readonly #document: Document;
  readonly #lines = new LineCounter();
  readonly #anchored = new Map<Alias, Node | undefined>();
  readonly #pairs = new Map<YAMLMap, Map<string, Pair>>();

  /** `name` is how messages refer to the file. `draft` is read in place of what it holds. */
  constructor(path: string, name: string, draft?: string) {
    this.#name = name;
    const text = draft ?? readText(path, name);
    const early = excessOfTokens(text);
    if (early) {
      const line = text.slice(0, early.offset).split("\n").length;
      throw new ConfigError([{ file: name, line, column: 1, field: "", message: early.message }]);
    }
    this.#document = parseYaml(text, { lineCounter: this.#lines, merge: true });

    const faults = this.#faults(text);
    if (faults.length > 0) throw new ConfigError(faults);
    keepSpellings(this.#document);
    const excess = expandAliases(this.#document, this.#anchored);
    if (excess) throw new ConfigError([this.#problemAt(excess.offset, "", excess.message)]);

    try {
      this.value = this.#document.toJS();
    } catch (error) {
      const message = `The file's aliases can't be expanded (${messageOf(error)}). Write the values out.`;
      throw new ConfigError([this.#problemAt(0, "", message)]);
    }
  }

  /** Points at the key that `path` ends in, or at the nearest one above it that the file has. */
  problem(path: Path, message: string): Problem {
    let node: unknown = this.#document.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node) ? this.#pairs.get(node)?.get(String(step)) : undefined;
      node = isSeq(node) && typeof step === "number" ? node.items[step] : pair?.value;
      const anchor = pair?.key ?? node;
      if (!isNode(anchor)) break;
      offset = anchor.range?.[0] ?? offset;
    }
    return this.#problemAt(offset, fieldOf(path), message);
  }

  /** What keeps the file from being read as it was meant: the first fault of each line. */
  #faults(text: string): Problem[] {
    const faults = new Map<number, Problem>();
    const add = (offset: number | undefined, message: string | (() => string)): void => {
      const problem = this.#problemAt(offset ?? 0, "", "");
      if (faults.has(problem.line) || faults.size >= CONFIG_LIMITS.problems) return;
      faults.set(problem.line, { ...problem, message: typeof message === "string" ? message : message() });
    };
    const anchors = new Map<string, Node>();
    visit(this.#document, {
      Collection: (_key, node, above) => {
        if (depthOf(above) >= CONFIG_LIMITS.depth) {
          add(node.range?.[0], TOO_DEEP);
          return visit.SKIP;
        }
        if (node.anchor) anchors.set(node.anchor, node);
        if (isMap(node)) this.#index(node, (key) => add(key.range?.[0], REPEATED_KEY));
        return undefined;
      },
      Alias: (_key, alias, above) => {
        const anchored = anchors.get(alias.source);
        this.#anchored.set(alias, anchored);
        if (!anchored) add(alias.range?.[0], "A value that starts with * is an alias in YAML. Put it in quotes.");
        else if (above.includes(anchored)) add(alias.range?.[0], "This alias is inside its own anchor. Remove it.");
      },
      Scalar: (role, scalar) => {
        if (scalar.anchor) anchors.set(scalar.anchor, scalar);
        // `! tmp/**` is valid YAML for `tmp/**`, which would select what was meant to be excluded.
        if (scalar.tag === "!") add(scalar.range?.[0], BARE_TAG);
        if (scalar.source?.includes("\ufffd")) {
          add(scalar.range?.[0], "The file isn't valid text here. Save it as UTF-8.");
        }
        const most = role === "key" ? CONFIG_LIMITS.keyLength : CONFIG_LIMITS.valueLength;
        if ((scalar.source?.length ?? 0) > most) {
          add(scalar.range?.[0], `This is over ${counted(most, "character")} long. Shorten it, or close its quotes.`);
        }
      },
    });
    for (const error of [...this.#document.errors, ...this.#document.warnings]) {
      add(error.pos[0], () => syntaxAdvice(error, text));
    }
    return [...faults.values()];
  }

  #index(map: YAMLMap, onRepeat: (key: Node) => void): void {
    const pairs = new Map<string, Pair>();
    for (const pair of map.items) {
      const name = nameOf(pair);
      // A mapping may have several merge keys.
      if (name === undefined || !isScalar(pair.key) || typeof pair.key.value === "symbol") continue;
      if (pairs.has(name)) onRepeat(pair.key);
      else pairs.set(name, pair);
    }
    this.#pairs.set(map, pairs);
  }

  #problemAt(offset: number, field: string, message: string): Problem {
    const { line, col } = this.#lines.linePos(offset);
    return { file: this.#name, line: Math.max(line, 1), column: Math.max(col, 1), field, message };
  }
}

/** `version: 1.10`, `nullValues: [007, NULL]` and `where: {paid: True}` mean what they say, not 1.1, 7, nothing and true. */
function keepSpellings(document: Document): void {
  visit(document, {
    Scalar: (key, scalar, ancestors) => {
      const { value, source } = scalar;
      const respelled = typeof value === "number" && source !== String(value);
      const listedWord = typeof key === "number" && /^(null|true|false)$/i.test(source ?? "");
      const setting = ancestors.at(-3);
      const isSought = isPair(setting) && isScalar(setting.key) && setting.key.value === "where";
      if (respelled || listedWord || (isSought && typeof value === "boolean")) scalar.value = source;
    },
  });
}

function syntaxAdvice(error: YAMLError, text: string): string {
  const [at] = error.pos;
  const line = text.slice(text.lastIndexOf("\n", at - 1) + 1).split("\n", 1)[0] ?? "";
  if (/^ *\t/.test(line)) return ADVICE.TAB_AS_INDENT ?? error.message;
  if (line.includes("\u00a0")) {
    return "This line has a no-break space, as text copied from a web page does. Type a plain one.";
  }
  if (text[at] === "!") return BARE_TAG;
  if (text.slice(at - 1, at + 1) === "${") return "Inside { } or [ ], a variable must be in quotes. Put it in quotes.";
  const cause = error.message.replace(/(:| ").*$/s, "");
  return ADVICE[error.code] ?? `Not valid YAML (${cause}). Check this line's indentation, brackets and quotes.`;
}

function readText(path: string, name: string): string {
  let bytes: Buffer;
  try {
    if (statSync(path).size > CONFIG_LIMITS.bytes) {
      throw new FreshetError("config", `${name} is over 10 MB, too large for a config.`, CHECK_PATH);
    }
    bytes = readFileSync(path);
  } catch (error) {
    if (error instanceof FreshetError) throw error;
    throw systemCode(error) === "ENOENT"
      ? new FreshetError("config", `${name} doesn't exist.`, MAKE_ONE)
      : new FreshetError("config", `${name} can't be read (${messageOf(error)}).`, CHECK_PATH);
  }
  return withPlainBreaks(savedText(bytes));
}
