import { quoted } from "../../domain/phrases.js";

const NOUNS = { transfers: "transfer", datasets: "dataset" } as const;

export type EditableSection = keyof typeof NOUNS;

/** A transfer or a dataset, which are the parts of a config that can be edited one at a time. */
export interface Member {
  readonly section: EditableSection;
  readonly name: string;
}

export function isEditable(section: string): section is EditableSection {
  return Object.hasOwn(NOUNS, section);
}

/** As in `transfers.sales`. Two members are the same if this is. */
export function fieldOf({ section, name }: Member): string {
  return `${section}.${name}`;
}

export function nounOf({ section }: Member): string {
  return NOUNS[section];
}

/** As in `transfer "sales"`. */
export function describeMember(member: Member): string {
  return `${nounOf(member)} ${quoted(member.name)}`;
}
