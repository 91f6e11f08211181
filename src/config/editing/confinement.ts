import { isDeepStrictEqual } from "node:util";
import { quoted } from "../../domain/phrases.js";
import { membersOf } from "../checker.js";
import { encloses, type Link, type Outline } from "./outline.js";

/** For each alias of a transfer, in order: whether it brings in anything that is written or used outside `transfers`. */
export function trespasses(outline: Outline, transfer: string): boolean[] {
  const lent = outline.reach(outline.linksOf(undefined)).filter(({ owner }) => owner !== transfer);
  const verdicts = new Map<unknown, boolean>();
  return outline.linksOf(transfer).map((link) => {
    const verdict =
      verdicts.get(link.target) ??
      outline
        .reach([link])
        .some(
          ({ node, owner }) =>
            owner === undefined || lent.some((one) => encloses(one.node, node) || encloses(node, one.node)),
        );
    verdicts.set(link.target, verdict);
    return verdict;
  });
}

/** Why the aliases outside a transfer would point somewhere else after its edit: possibly at a credential. */
export function rebindings(before: Outline, after: Outline, transfer: string): string[] {
  const outside = (outline: Outline): Link[] => outline.links.filter(({ owner }) => owner !== transfer);
  const were = outside(before);
  const messages = outside(after).flatMap(({ node, target }, at) => {
    const [was, is] = [were[at]?.target?.owner === transfer, target?.owner === transfer];
    if (was === is) return [];
    return was
      ? `The anchor &${node.source} is used elsewhere in the file. Keep it.`
      : `The anchor &${node.source} would take the place of one that is used elsewhere in the file. Rename it.`;
  });
  return [...new Set(messages)];
}

/** The other transfers that take values from this one's anchors. */
export function borrowers(outline: Outline, transfer: string): string[] {
  const owners = new Set(outline.links.flatMap(({ owner }) => (owner === transfer ? [] : (owner ?? []))));
  return [...owners].filter((one) => outline.reach(outline.linksOf(one)).some(({ owner }) => owner === transfer));
}

/** The top-level sections and the other transfers whose values differ between two configs. */
export function differences(
  before: unknown,
  after: unknown,
  transfer: string,
): { readonly sections: string[]; readonly transfers: string[] } {
  const differing = (a: unknown, b: unknown, but: string): string[] => {
    const [was, is] = [membersOf(a), membersOf(b)];
    const names = new Set([...was.keys(), ...is.keys()]);
    return [...names].filter((name) => name !== but && !isDeepStrictEqual(was.get(name), is.get(name)));
  };
  return {
    sections: differing(before, after, "transfers"),
    transfers: differing(membersOf(before).get("transfers"), membersOf(after).get("transfers"), transfer),
  };
}

export function sharedChange(borrower: string): string {
  return `This also changes the transfer ${quoted(borrower)}, which uses an anchor from here. Check its status after saving.`;
}
