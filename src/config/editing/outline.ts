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

/** A node, and the transfer that it is written in: undefined under sources, shares and the other sections. */
export interface Placed {
  readonly node: Node;
  readonly owner: string | undefined;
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
        const [, , , section, member] = above;
        const owner = section === this.transfers && isPair(member) ? nameOf(member) : undefined;
        if (isAlias(node)) this.links.push({ node, owner, target: latest.get(node.source) });
        else if (node.anchor) {
          latest.set(node.anchor, { node, owner });
          this.anchors.push({ node, owner });
        }
      },
    });
  }

  /** The anchored nodes whose values `links` bring in, also by way of the aliases within those. */
  reach(links: readonly Link[]): Placed[] {
    const found = new Map<Node, Placed>();
    const pending = new Set(links);
    for (const { target } of pending) {
      if (!target || found.has(target.node)) continue;
      found.set(target.node, target);
      for (const link of this.links) if (encloses(target.node, link.node)) pending.add(link);
    }
    return [...found.values()];
  }

  /** The aliases written in one transfer, or with undefined those outside every transfer. */
  linksOf(owner: string | undefined): Link[] {
    return this.links.filter((link) => link.owner === owner);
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

/** A carriage return alone ends a line too, as when the config is loaded. No offset moves. */
export function withPlainBreaks(text: string): string {
  return text.replace(/\r(?!\n)/g, "\n");
}
