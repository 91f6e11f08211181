import { FreshetError } from "../../domain/errors.js";
import { counted } from "../../domain/phrases.js";
import { membersOf, OPEN_SECTIONS } from "../checker.js";
import { CONFIG_LIMITS } from "../limits.js";
import { ConfigError, type Problem } from "../problems.js";
import { withPlainBreaks } from "../saved-text.js";
import { YamlFile } from "../yaml-file.js";
import { borrowers, differences, rebindings, trespasses } from "./confinement.js";
import { describeMember, fieldOf, type Member, nounOf } from "./member.js";
import { Outline } from "./outline.js";
import { commentsOf } from "./secrets.js";
import { findSlot, type Slot, snippetOf } from "./slot.js";
import { Snippet } from "./snippet.js";
import { applied, isJson, type Splice, spliceOf } from "./splice.js";

const TRESPASS =
  "This alias reaches settings outside the transfers, where credentials are kept. Write the value out instead.";

/** A config with one member replaced, and nothing else changed but what `warnings` say. */
export interface EditedConfig {
  /** The whole file. */
  readonly text: string;
  readonly splice: Splice;
  readonly warnings: readonly Problem[];
  /** Turns a problem in `text` into one in the snippet, or at line 0 if it lies elsewhere. */
  place(problem: Problem): Problem;
}

/** One transfer or dataset as the text of its file has it. */
export class MemberSource {
  /** The whole file's value. */
  readonly #config: unknown;
  /** The member's settings as they are written, without their indentation. */
  readonly yaml: string;
  readonly #file: string;
  readonly #text: string;
  readonly #member: Member;
  readonly #outline: Outline;
  readonly #slot: Slot;

  /** Throws a `ConfigError` if `text` isn't valid YAML. Its settings may have problems. */
  constructor(file: string, text: string, member: Member) {
    [this.#file, this.#text, this.#member] = [file, text, member];
    this.#config = parse(file, text, notEditable);
    if (!this.#section().has(member.name)) {
      throw new FreshetError("usage", `There is no ${describeMember(member)}.`, `Check its name in ${file}.`);
    }
    this.#outline = new Outline(text);
    this.#slot = findSlot(text, this.#outline, member);
    this.yaml = snippetOf(text, this.#slot);
  }

  get entities(): string[] {
    return [...membersOf(membersOf(this.#section().get(this.#member.name)).get("entities")).keys()];
  }

  /** The values that sources, shares and the other sections take from this member's anchors. */
  get lent(): string {
    const own = this.#outline.lent().filter(({ owner }) => owner === fieldOf(this.#member));
    return own.map(({ node }) => String(node)).join("\n");
  }

  /** Throws a `ConfigError` if `yaml`, which must be `tidied`, isn't valid YAML or doesn't stay in its place. */
  draft(yaml: string): EditedConfig {
    const [file, member, before] = [this.#file, this.#member, this.#outline];
    const field = fieldOf(member);
    const earlier = before.anchors.filter(
      ({ node, owner }) => owner !== field && (node.range?.[0] ?? 0) < this.#slot.start,
    );
    const anchors = earlier.flatMap(({ node }) => node.anchor ?? []);
    const snippet = new Snippet(yaml, file, field, anchors);
    const refuse = (problems: readonly Problem[]): void => {
      if (problems.length > 0) throw new ConfigError(problems);
    };
    const general = (message: string): Problem => snippet.problem(field, message);

    if (membersOf(membersOf(snippet.value).get("entities")).size > CONFIG_LIMITS.editedEntities) {
      const most = counted(CONFIG_LIMITS.editedEntities, "entity", "entities");
      refuse([general(`A transfer with over ${most} can't be edited here. Split it, or edit the config file itself.`)]);
    }
    if (isJson(this.#text)) {
      const message = "The config is JSON, which has no comments. Remove this one.";
      refuse(commentsOf(yaml).map(({ start }) => snippet.problemAt(start, message)));
    }
    const splice = spliceOf(this.#text, this.#slot, snippet);
    const text = withPlainBreaks(applied(this.#text, splice));

    // Before any value is built from the draft, so that no message can depend on a credential.
    const after = new Outline(text);
    refuse(
      trespasses(after, field).flatMap((does, at) =>
        does ? snippet.problemAt(snippet.aliases[at] ?? 0, TRESPASS) : [],
      ),
    );
    refuse(rebindings(before, after, field).map(general));

    const config = parse(file, text, ({ message }) => `The file can't be parsed with this edit in it. ${message}`);
    const { sections, members } = differences(this.#config, config, member);
    const entitled = new Set(borrowers(after, field));
    if (sections.length > 0 || members.some((other) => !entitled.has(fieldOf(other)))) {
      const problem = `This edit would change settings outside the ${nounOf(member)}.`;
      refuse([general(`${problem} Make it in the config file itself.`)]);
    }

    const others = [...this.#section().keys()]
      .map((name) => fieldOf({ ...member, name }))
      .filter((other) => other.startsWith(`${field}.`));
    const place = (problem: Problem): Problem =>
      problem.file === file && isUnder(problem.field, field) && !others.some((other) => isUnder(problem.field, other))
        ? snippet.problem(problem.field, problem.message)
        : elsewhere(problem);
    const warnings = members.map((other) => elsewhere({ ...general(sharedChange(other)), field: "" }));
    return { text, splice, warnings, place };
  }

  #section(): Map<string, unknown> {
    return membersOf(membersOf(this.#config).get(this.#member.section));
  }
}

function sharedChange(borrower: Member): string {
  return `This also changes the ${describeMember(borrower)}, which uses an anchor from here. Check its status after saving.`;
}

function parse(file: string, text: string, describe: (problem: Problem) => string): unknown {
  return described(() => new YamlFile(file, file, withPlainBreaks(text)).value, describe);
}

export function notEditable({ file, line, message }: Problem): string {
  return `${file} can't be edited here until its line ${line} is fixed in the file itself. ${message}`;
}

/** Throws the problems of `read` as lying outside the snippet. */
export function described<Value>(read: () => Value, describe: (problem: Problem) => string): Value {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new ConfigError(error.problems.map((problem) => elsewhere({ ...problem, message: describe(problem) })));
  }
}

/** Of a source or a share only the name is given: a mistyped credential can be read as a setting's name. */
function elsewhere(problem: Problem): Problem {
  const isOpen = OPEN_SECTIONS.some((section) => problem.field.startsWith(section));
  const field = isOpen ? problem.field : problem.field.split(".", 2).join(".");
  return { ...problem, line: 0, column: 0, field };
}

function isUnder(field: string, outer: string): boolean {
  return `${field}.`.startsWith(`${outer}.`);
}
