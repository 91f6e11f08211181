import { type AST, RegExpParser } from "@eslint-community/regexpp";

/**
 * JavaScript's `RegExp` is many times faster, so it is used whenever it could backtrack through at most this many
 * paths.
 */
const MOST_NATIVE_WAYS = 1e6;
const MOST_REPEATS = 100;

/** One step of a match. A `choice` tries its steps in order. */
type RegexStep = { readonly id: number } & (
  | { readonly kind: "character"; readonly accepts: RegExp; readonly next: RegexStep }
  | { readonly kind: "edge"; readonly holds: RegExp; readonly next: RegexStep }
  | { readonly kind: "lookahead"; readonly body: RegexStep; readonly negate: boolean; readonly next: RegexStep }
  | { readonly kind: "mark"; readonly name: string; readonly next: RegexStep }
  | { readonly kind: "choice"; readonly options: RegexStep[] }
  | { readonly kind: "done" }
);

/** Where named groups began and ended on the way to a step, the latest first. */
interface GroupBounds {
  readonly name: string;
  readonly at: number;
  readonly earlier: GroupBounds | undefined;
}

export interface RegexMatch {
  readonly start: number;
  readonly end: number;
  readonly groups: Readonly<Record<string, string | undefined>>;
}

/**
 * A regular expression made from a user's pattern, with the `s` flag. It matches as a `RegExp` does, but never tries
 * one step twice at one position, so no pattern takes exponential time.
 */
export class BoundedRegex {
  readonly #native: RegExp;
  readonly #first: RegexStep;
  #steps = 0;
  /** `#branches` and `#loops` together bound the number of paths that a backtracking matcher can try. */
  #branches = 1;
  #loops = 0;

  /** Throws a `SyntaxError` for a backreference, or a lookbehind of more than one character. */
  constructor(source: string) {
    this.#native = new RegExp(source, "gs");
    const { alternatives } = new RegExpParser().parsePattern(source);
    // A pattern without an anchor is tried at every position, which costs as much as one more loop.
    if (!source.startsWith("^")) this.#loops++;
    this.#first = this.#either(alternatives, { id: this.#steps++, kind: "done" });
  }

  test(text: string): boolean {
    this.#native.lastIndex = 0;
    return this.#isCheap(text) ? this.#native.test(text) : this.find(text, 0) !== undefined;
  }

  /** The first match that starts at `from` or later. */
  find(text: string, from: number): RegexMatch | undefined {
    if (this.#isCheap(text)) {
      this.#native.lastIndex = from;
      const found = this.#native.exec(text);
      return found ? { start: found.index, end: this.#native.lastIndex, groups: { ...found.groups } } : undefined;
    }
    const search = new RegexSearch(text, false);
    for (let start = from; start <= text.length; start++) {
      const found = search.run(this.#first, start);
      if (found) return { start, end: found.end, groups: groupsOf(text, found.marks) };
    }
    return undefined;
  }

  /** False only if no longer text that begins with `prefix` matches from its start. */
  mayContinue(prefix: string): boolean {
    return new RegexSearch(prefix, true).run(this.#first, 0) !== undefined;
  }

  #isCheap({ length }: string): boolean {
    let ways = this.#branches;
    for (let loop = 1; loop <= this.#loops && ways <= MOST_NATIVE_WAYS; loop++) ways *= (length + loop) / loop;
    return ways <= MOST_NATIVE_WAYS;
  }

  #either(alternatives: readonly AST.Alternative[], next: RegexStep): RegexStep {
    this.#branches *= alternatives.length;
    const options = alternatives.map(({ elements }) =>
      elements.reduceRight((rest, one) => this.#step(one, rest), next),
    );
    return { id: this.#steps++, kind: "choice", options };
  }

  #step(node: AST.Element, next: RegexStep): RegexStep {
    const id = this.#steps++;
    switch (node.type) {
      case "Group":
        return this.#either(node.alternatives, next);
      case "CapturingGroup": {
        const { name } = node;
        if (name === null) return this.#either(node.alternatives, next);
        const end: RegexStep = { id: this.#steps++, kind: "mark", name, next };
        return { id, kind: "mark", name, next: this.#either(node.alternatives, end) };
      }
      case "Quantifier":
        return this.#repeated(node, next);
      case "Assertion":
        if (node.kind === "lookahead") {
          const body = this.#either(node.alternatives, { id: this.#steps++, kind: "done" });
          return { id, kind: "lookahead", body, negate: node.negate, next };
        }
        if (node.kind === "lookbehind" && !/^\(\?<[=!]\\?\w\)$/.test(node.raw)) break;
        return { id, kind: "edge", holds: new RegExp(node.raw, "ys"), next };
      case "Backreference":
        break;
      default: {
        const source = node.type === "Character" ? `\\u${node.value.toString(16).padStart(4, "0")}` : node.raw;
        return { id, kind: "character", accepts: new RegExp(source, "ys"), next };
      }
    }
    throw new SyntaxError(`${node.raw} can't be matched in bounded time`);
  }

  #repeated({ element, min, max, greedy, raw }: AST.Quantifier, next: RegexStep): RegexStep {
    const isLoop = max === Number.POSITIVE_INFINITY;
    const copies = isLoop ? min : max;
    // Copies of a group could multiply without bound.
    if (copies > MOST_REPEATS || (copies > 1 && "alternatives" in element)) throw new SyntaxError(`${raw} is too long`);
    const ordered = (more: RegexStep): RegexStep[] => (greedy ? [more, next] : [next, more]);
    if (isLoop) {
      const loop: RegexStep = { id: this.#steps++, kind: "choice", options: [] };
      const body = this.#step(element, loop);
      loop.options.push(...ordered(body));
      this.#loops++;
      if (!isOneCharacter(element)) this.#branches = Number.POSITIVE_INFINITY;
      let first = min > 0 ? body : loop;
      for (let copy = 1; copy < min; copy++) first = this.#step(element, first);
      return first;
    }
    this.#branches *= max - min + 1;
    let first = next;
    for (let copy = max; copy > 0; copy--) {
      const more = this.#step(element, first);
      first = copy > min ? { id: this.#steps++, kind: "choice", options: ordered(more) } : more;
    }
    return first;
  }
}

/** Whether a node consumes exactly one character, in only one way. It may first look ahead by a fixed length. */
function isOneCharacter(node: AST.Element): boolean {
  if (node.type !== "Group" && node.type !== "CapturingGroup") return node.type.startsWith("Character");
  const [only, other] = node.alternatives;
  const taking = only?.elements.filter(({ type, raw }) => type !== "Assertion" || /[*+]/.test(raw)) ?? [];
  return !other && taking.length === 1 && taking.every(isOneCharacter);
}

/** The attempts on one text. With `isPrefix`, needing a character beyond its end counts as a match. */
class RegexSearch {
  readonly #text: string;
  readonly #isPrefix: boolean;
  /** For each starting step, the pairs of choice and position that are known not to lead to a match. */
  readonly #tried = new Map<RegexStep, Set<number>>();
  readonly #lookaheads = new Map<number, boolean>();

  constructor(text: string, isPrefix: boolean) {
    [this.#text, this.#isPrefix] = [text, isPrefix];
  }

  run(first: RegexStep, start: number): { readonly end: number; readonly marks: GroupBounds | undefined } | undefined {
    const text = this.#text;
    const tried = this.#tried.get(first) ?? new Set();
    this.#tried.set(first, tried);
    const stack: [RegexStep, number, GroupBounds | undefined][] = [[first, start, undefined]];
    for (let top = stack.pop(); top; top = stack.pop()) {
      const [step, at, marks] = top;
      if (step.kind === "choice") {
        if (tried.size === tried.add(this.#place(step, at)).size) continue;
        for (const option of step.options.toReversed()) stack.push([option, at, marks]);
      } else if (this.#isPrefix ? step.kind === "character" && at === text.length : step.kind === "done") {
        this.#tried.delete(first);
        return { end: at, marks };
      } else if (step.kind === "character") {
        if (matchesAt(step.accepts, text, at)) stack.push([step.next, at + 1, marks]);
      } else if (step.kind === "mark") {
        stack.push([step.next, at, { name: step.name, at, earlier: marks }]);
      } else if (step.kind !== "done" && this.#holds(step, at)) stack.push([step.next, at, marks]);
    }
    return undefined;
  }

  #holds(step: RegexStep & { readonly kind: "edge" | "lookahead" }, at: number): boolean {
    // The text after a prefix is unknown, so any assertion about it may pass.
    if (step.kind === "edge")
      return (this.#isPrefix && at === this.#text.length) || matchesAt(step.holds, this.#text, at);
    if (this.#isPrefix) return true;
    const place = this.#place(step, at);
    const matches = this.#lookaheads.get(place) ?? this.run(step.body, at) !== undefined;
    this.#lookaheads.set(place, matches);
    return matches !== step.negate;
  }

  #place({ id }: RegexStep, at: number): number {
    return id * (this.#text.length + 1) + at;
  }
}

function matchesAt(sticky: RegExp, text: string, at: number): boolean {
  sticky.lastIndex = at;
  return sticky.test(text);
}

function groupsOf(text: string, marks: GroupBounds | undefined): Record<string, string> {
  const places = new Map<string, number[]>();
  for (let mark = marks; mark; mark = mark.earlier) places.set(mark.name, [...(places.get(mark.name) ?? []), mark.at]);
  return Object.fromEntries([...places].map(([name, [end, start]]) => [name, text.slice(start, end)]));
}
