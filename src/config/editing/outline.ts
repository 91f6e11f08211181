import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isPair,
  isScalar,
  type Node,
  type Pair,
  parseDocument,
  visit,
} from "yaml";
import { OPEN_SECTIONS } from "../checker.js";
import { withPlainBreaks } from "../saved-text.js";

/** A node, and the transfer that it is written in: undefined under sources, shares and the other sections. */
export interface Placed {
  readonly node: Node;
  readonly owner: string | undefined;
  /** Whether it is in a transfer, a dataset or the defaults. */
  readonly isOpen: boolean;
}

/** An alias, and the anchored node that it stands for. */
export interface Link extends Placed {
  readonly node: Alias;
  readonly target: Placed | undefined;
}

/** A config's syntax tree: where each transfer is written, and what each alias points at. */
export class Outline {
  readonly document: Document;
  /** In the order of the text, as are the links. */
  readonly anchors: Placed[] = [];
  readonly links: Link[] = [];
  /** The value of the top-level `transfers`. */
  readonly transfers: unknown;

  constructor(text: string) {
    this.document = parseDocument(withPlainBreaks(text), { keepSourceTokens: true, merge: true, logLevel: "error" });
    this.transfers = pairNamed(this.document.contents, "transfers")?.value;
    const latest = new Map<string, Placed>();
    visit(this.document, {
      Node: (_key, node, above) => {
        const [, , top, section, member] = above;
        const owner = section === this.transfers && isPair(member) ? nameOf(member) : undefined;
        const heading = isPair(top) ? (nameOf(top) ?? "") : "";
        const isOpen = heading === "transfers" ? owner !== undefined : OPEN_SECTIONS.includes(heading);
        if (isAlias(node)) this.links.push({ node, owner, isOpen, target: latest.get(node.source) });
        else if (node.anchor) {
          latest.set(node.anchor, { node, owner, isOpen });
          this.anchors.push({ node, owner, isOpen });
        }
      },
    });
  }

  /** The anchored nodes that the sections which aren't open take values from, at any remove. */
  lent(): Placed[] {
    const found = new Set<Placed>();
    // An anchor comes before its aliases, so one pass from the end follows every chain.
    for (const { node, isOpen, target } of this.links.toReversed()) {
      if (target && (!isOpen || [...found].some((one) => encloses(one.node, node)))) found.add(target);
    }
    return [...found];
  }

  /** The aliases that bring in a node that is `wanted`, at any remove. */
  reaching(wanted: (target: Placed) => boolean): Link[] {
    const found: Link[] = [];
    for (const link of this.links) {
      const { target } = link;
      if (target && (wanted(target) || found.some(({ node }) => encloses(target.node, node)))) found.push(link);
    }
    return found;
  }
}

export function pairNamed(map: unknown, name: string): Pair | undefined {
  return isMap(map) ? map.items.find((pair) => nameOf(pair) === name) : undefined;
}

/** A key as the config reads it: `007` is not 7. */
export function nameOf({ key }: Pair): string | undefined {
  if (!isScalar(key)) return undefined;
  return typeof key.value === "number" ? key.source : String(key.value);
}

export function encloses(outer: Node, inner: Node): boolean {
  const [[from, to], [at]] = [outer.range ?? [0, 0], inner.range ?? [0]];
  return from <= at && at < to;
}
