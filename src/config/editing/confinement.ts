import { isDeepStrictEqual } from "node:util";
import { membersOf } from "../checker.js";
import type { AliasLink, Outline, Placed } from "./outline.js";

/** For each alias of a transfer, in order: whether it brings in anything that is written or used beside credentials. */
export function trespasses(outline: Outline, transfer: string): boolean[] {
  const lent = outline.lent().filter(({ owner }) => owner !== transfer);
  const [lentNodes, holders] = [new Set(lent.map(({ node }) => node)), new Set(lent.flatMap(({ within }) => within))];
  const isPrivate = ({ node, isOpen, within }: Placed): boolean =>
    !isOpen || holders.has(node) || within.some((outer) => lentNodes.has(outer));
  const found = new Set(outline.reaching(isPrivate));
  return outline.links.filter(({ owner }) => owner === transfer).map((link) => found.has(link));
}

/** Why the aliases outside a transfer would point somewhere else after its edit: possibly at a credential. */
export function rebindings(before: Outline, after: Outline, transfer: string): string[] {
  const outside = (outline: Outline): AliasLink[] => outline.links.filter(({ owner }) => owner !== transfer);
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

/** The transfers that take values from this one's anchors. */
export function borrowers(outline: Outline, transfer: string): string[] {
  return outline.reaching(({ owner }) => owner === transfer).flatMap(({ owner }) => owner ?? []);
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
