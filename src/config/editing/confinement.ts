import { isDeepStrictEqual } from "node:util";
import { membersOf } from "../checker.js";
import { type EditableSection, fieldOf, type Member } from "./member.js";
import type { AliasLink, Outline, Placed } from "./outline.js";

/** For each alias of the member at `field`, in order: whether it brings in anything that is written or used beside credentials. */
export function trespasses(outline: Outline, field: string): boolean[] {
  const lent = outline.lent().filter(({ owner }) => owner !== field);
  const [lentNodes, holders] = [new Set(lent.map(({ node }) => node)), new Set(lent.flatMap(({ within }) => within))];
  const isPrivate = ({ node, isOpen, within }: Placed): boolean =>
    !isOpen || holders.has(node) || within.some((outer) => lentNodes.has(outer));
  const found = new Set(outline.reaching(isPrivate));
  return outline.links.filter(({ owner }) => owner === field).map((link) => found.has(link));
}

/** Why the aliases outside a member would point somewhere else after its edit: possibly at a credential. */
export function rebindings(before: Outline, after: Outline, field: string): string[] {
  const outside = (outline: Outline): AliasLink[] => outline.links.filter(({ owner }) => owner !== field);
  const were = outside(before);
  const messages = outside(after).flatMap(({ node, target }, at) => {
    const [was, is] = [were[at]?.target?.owner === field, target?.owner === field];
    if (was === is) return [];
    return was
      ? `The anchor &${node.source} is used elsewhere in the file. Keep it.`
      : `The anchor &${node.source} would take the place of one that is used elsewhere in the file. Rename it.`;
  });
  return [...new Set(messages)];
}

/** The fields of the members that take values from this one's anchors. */
export function borrowers(outline: Outline, field: string): string[] {
  return outline.reaching(({ owner }) => owner === field).flatMap(({ owner }) => owner ?? []);
}

/** What differs between two configs besides `edited`: the transfers, the others of its section, and whole sections. */
export function differences(
  before: unknown,
  after: unknown,
  edited: Member,
): { readonly sections: string[]; readonly members: Member[] } {
  const differing = (a: unknown, b: unknown): string[] => {
    const [was, is] = [membersOf(a), membersOf(b)];
    const names = new Set([...was.keys(), ...is.keys()]);
    return [...names].filter((name) => !isDeepStrictEqual(was.get(name), is.get(name)));
  };
  const byMember = [...new Set<EditableSection>(["transfers", edited.section])];
  const members = byMember.flatMap((section) =>
    differing(membersOf(before).get(section), membersOf(after).get(section)).map((name) => ({ section, name })),
  );
  return {
    sections: differing(before, after).filter((name) => !byMember.some((section) => section === name)),
    members: members.filter((member) => fieldOf(member) !== fieldOf(edited)),
  };
}
