import { type Alias, type Document, isAlias, isMap, isNode, isPair, type Node, type Pair, visit } from "yaml";
import { OPEN_SECTIONS } from "../checker.js";
import { withPlainBreaks } from "../saved-text.js";
import { nameOf, parseYaml } from "../yaml-document.js";
import { fieldOf, isEditable } from "./member.js";

export interface Placed {
  readonly node: Node;
  /** The field of the transfer or dataset that it is written in. Undefined in the other sections. */
  readonly owner: string | undefined;
  /** Whether it is in a transfer, a dataset or the defaults. */
  readonly isOpen: boolean;
  /** The anchored nodes that it is written in, with itself if it is one. */
  readonly within: readonly Node[];
}

/** An alias, and the anchored node that it stands for. */
export interface AliasLink extends Placed {
  readonly node: Alias;
  readonly target: Placed | undefined;
}

/** A config's syntax tree: where each member is written, and what each alias points at. */
export class Outline {
  readonly document: Document;
  /** In the order of the text, as are the links. */
  readonly anchors: Placed[] = [];
  readonly links: AliasLink[] = [];

  constructor(text: string) {
    this.document = parseYaml(withPlainBreaks(text), { keepSourceTokens: true, merge: true });
    const latest = new Map<string, Placed>();
    visit(this.document, {
      Node: (_key, node, above) => {
        const [, , top, section, member] = above;
        const heading = isPair(top) ? (nameOf(top) ?? "") : "";
        const name = isMap(section) && isPair(member) ? nameOf(member) : undefined;
        const owner = isEditable(heading) && name !== undefined ? fieldOf({ section: heading, name }) : undefined;
        const isOpen = heading === "transfers" ? owner !== undefined : OPEN_SECTIONS.includes(heading);
        if (!isAlias(node) && !node.anchor) return;
        const within = [...above, node].filter((one): one is Node => isNode(one) && one.anchor !== undefined);
        const placed = { owner, isOpen, within };
        if (isAlias(node)) this.links.push({ ...placed, node, target: latest.get(node.source) });
        else if (node.anchor) {
          latest.set(node.anchor, { ...placed, node });
          this.anchors.push({ ...placed, node });
        }
      },
    });
  }

  /** The anchored nodes that the sections which aren't open take values from, at any remove. */
  lent(): Placed[] {
    const found = new Map<Node, Placed>();
    // An anchor comes before its aliases, so one pass from the end follows every chain.
    for (const { within, isOpen, target } of this.links.toReversed()) {
      if (target && (!isOpen || within.some((node) => found.has(node)))) found.set(target.node, target);
    }
    return [...found.values()];
  }

  /** The aliases that bring in a node that is `wanted`, at any remove. */
  reaching(wanted: (target: Placed) => boolean): AliasLink[] {
    const carriers = new Set<Node>();
    return this.links.filter(({ target, within }) => {
      if (!target || !(wanted(target) || carriers.has(target.node))) return false;
      for (const node of within) carriers.add(node);
      return true;
    });
  }
}

export function pairNamed(map: unknown, name: string): Pair | undefined {
  return isMap(map) ? map.items.find((pair) => nameOf(pair) === name) : undefined;
}
