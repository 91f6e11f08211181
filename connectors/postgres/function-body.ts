import { foldField } from "../../src/domain/type-model.js";

const PART = String.raw`"(?:[^"]|"")+"|[\p{L}_][\p{L}\p{N}_$]*`;
const TOKEN = new RegExp(
  String.raw`--.*|/\*[^]*?(?:\*/|$)|'(?<string>(?:[^']|'')*)'|(?:(?<schema>${PART})\s*\.\s*)?(?<name>${PART})(?<call>\s*\()?`,
  "gu",
);

export interface NameInBody {
  readonly schema: string | null;
  readonly name: string;
  readonly isCall: boolean;
}

/**
 * The names in the body of a function, for which the catalog records no dependencies. Not all of them are objects.
 * Names inside strings count only in a body that can EXECUTE a string.
 */
export function mentionsIn(body: string): NameInBody[] {
  const runsStrings = /\bexecute\b/i.test(body);
  return [...body.matchAll(TOKEN)].flatMap(({ groups: { string, schema, name, call } = {} }) => {
    if (name === undefined) return runsStrings && string ? mentionsIn(string) : [];
    return { schema: schema === undefined ? null : spelled(schema), name: spelled(name), isCall: call !== undefined };
  });
}

function spelled(part: string): string {
  return part.startsWith('"') ? part.slice(1, -1).replaceAll('""', '"') : foldField(part);
}
