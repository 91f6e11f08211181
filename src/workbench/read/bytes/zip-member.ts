import type { FileNote } from "../../../domain/file-profile.js";
import { selectionOf } from "../../../domain/globs.js";
import { listed, quoted } from "../../../domain/phrases.js";
import { BadFileError } from "../bad-file.js";

/** What macOS and Windows add to a folder. */
const SYSTEM_FILE = /(^|\/)(__MACOSX\/|\._[^/]*$|\.DS_Store$|Thumbs\.db$|desktop\.ini$)/i;
/** What is sent along with data to describe it. */
const DOCUMENT = /(^|\/)((read_?me|licen[cs]e)(\.txt)?|_SUCCESS)$|\.(md|pdf|docx?|html?|md5|sha\d*|crc)$/i;
/** Members that only an office document has, which is a zip file too. */
const OFFICE_PARTS = ["[Content_Types].xml", "xl/workbook.xml", "content.xml"];

const ONLY_ONE = " Only that one is read, so parts of one table must be unzipped, or zipped one by one.";

export function isOfficeDocument(names: readonly string[]): boolean {
  return OFFICE_PARTS.some((part) => names.includes(part));
}

/** The one member that holds a zip file's data. Undefined if the zip file is empty. */
export function chooseMember(key: string, names: readonly string[], glob: string | undefined): string | undefined {
  const files = names.filter((name) => !SYSTEM_FILE.test(name));
  if (files.length === 0) return undefined;
  const isWanted = glob === undefined ? (name: string): boolean => !DOCUMENT.test(name) : matcherOf(glob);
  const chosen = files.filter(isWanted);
  if (chosen.length === 1) return chosen[0];
  const matching = glob === undefined ? "may hold data" : `${chosen.length > 0 ? "match" : "matches"} ${quoted(glob)}`;
  throw new BadFileError(
    { key },
    chosen.length > 0
      ? `several of its members ${matching}: ${listed(chosen)}`
      : `none of its members ${glob === undefined ? "holds data" : matching}: ${listed(files)}`,
    `Set \`fileOptions.member\` to a name or a glob that matches one.${chosen.length > 1 ? ONLY_ONE : ""}`,
  );
}

/** Names the members that were taken for documents. One of them may be data after all. */
export function documentsNote(names: readonly string[], member: string): FileNote | undefined {
  const ignored = names.filter((name) => name !== member && !SYSTEM_FILE.test(name));
  if (ignored.length === 0) return undefined;
  const text = `Only its member ${quoted(member)} is read, and not ${listed(ignored)}. Set \`fileOptions.member\` to confirm that, or to read another.`;
  return { topic: "zipped documents", text };
}

/** A glob matches a member's whole name, or its name without the folders. */
function matcherOf(glob: string): (name: string) => boolean {
  const { selects } = selectionOf([glob]);
  return (name) => name === glob || selects(name) || selects(name.slice(name.lastIndexOf("/") + 1));
}
