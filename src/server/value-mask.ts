import { foldName } from "../domain/type-model.js";

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const COLUMN = new RegExp(`(?:column|cursor|flag) (${QUOTED})`, "gi");
/** The words after which Freshet's messages about a column quote one of its values. */
const VALUE = new RegExp(`(: |\\b(?:has|holds|is|as|because|beside|error|spelling of) )${QUOTED}|${QUOTED}`, "g");
/** A bad file's line, or a part of it, which may have any column. */
const LINE = new RegExp(`( \\(|but found )${QUOTED}|${QUOTED}`, "g");
const HIDDEN = "[hidden]";

/** An answer whose messages quote no value of some columns, and no line of a file. */
export function withValuesMasked(answer: unknown, columns: readonly string[]): unknown {
  if (columns.length === 0) return answer;
  const names = columns.map((name) => foldName(JSON.stringify(name)).slice(0, -1));
  // A nested field is named by its path.
  const isGuarded = ([, name = ""]: RegExpMatchArray): boolean =>
    names.some((start) => ['"', ".", "["].some((next) => foldName(name).startsWith(start + next)));
  const hidden = (span: string, lead: string | undefined): string => (lead === undefined ? span : lead + HIDDEN);
  return JSON.parse(JSON.stringify(answer), (_key, value: unknown) => {
    if (typeof value !== "string") return value;
    const text = value.includes('File "') ? value.replace(LINE, hidden) : value;
    const at = [...text.matchAll(COLUMN)].find(isGuarded)?.index ?? text.length;
    return text.slice(0, at) + text.slice(at).replace(VALUE, hidden);
  });
}
