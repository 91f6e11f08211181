import { StringDecoder } from "node:string_decoder";
import type { FileOptions } from "../../domain/file-options.js";

// Reads back the start of a CSV or JSON part that `writeParts` wrote. Each value keeps the file's own spelling.

const FIRST_TRY = 1 << 16;
/** How many characters are read at most. Rows that end beyond that are left out. */
const MOST_READ = 1 << 24;

type Values = (string | null)[];

export interface PartStart {
  /** Undefined if the file doesn't name its columns. */
  readonly names: readonly string[] | undefined;
  readonly rows: readonly Values[];
}

/** The first `limit` rows in a part's bytes, which are no longer compressed. */
export async function partStart(bytes: AsyncIterable<Buffer>, options: FileOptions, limit: number): Promise<PartStart> {
  const parse = options.format === "csv" ? csvStart : jsonStart;
  const decoder = new StringDecoder();
  let [text, nextTry] = ["", FIRST_TRY];
  for await (const chunk of bytes) {
    text += decoder.write(chunk);
    if (text.length < nextTry) continue;
    const start = parse(text, limit, options);
    if (start.rows.length === limit || text.length >= MOST_READ) return start;
    nextTry = Math.min(MOST_READ, text.length * 2);
  }
  return parse(text, limit, options);
}

function csvStart(text: string, limit: number, options: FileOptions): PartStart {
  const { header = true, delimiter = ",", quote = '"', nullValues: [nullValue = ""] = [] } = options;
  const escaping = options.escape || quote;
  const lines: Values[] = [];
  let [line, field, isQuoted, wasQuoted]: [Values, string, boolean, boolean] = [[], "", false, false];
  for (let at = 0; at < text.length && lines.length < limit + Number(header); at++) {
    const [letter, next] = [text.charAt(at), text.charAt(at + 1)];
    if (isQuoted && letter === escaping && (next === quote || next === escaping)) field += text.charAt(++at);
    else if (letter === quote) [isQuoted, wasQuoted] = [!isQuoted, true];
    else if (isQuoted || (letter !== "\n" && !text.startsWith(delimiter, at))) field += letter;
    else {
      line.push(!wasQuoted && field === nullValue ? null : field);
      [field, wasQuoted] = ["", false];
      if (letter === "\n") lines.push(line.splice(0));
      else at += delimiter.length - 1;
    }
  }
  return { names: header ? lines.shift()?.map((name) => name ?? nullValue) : undefined, rows: lines };
}

/** JSON has a row on each line, and an array has a line for each bracket. */
function jsonStart(text: string, limit: number): PartStart {
  const lines = text.slice(0, text.lastIndexOf("\n") + 1).split("\n", limit + 1);
  const records = lines
    .filter((line) => line.startsWith("{"))
    .slice(0, limit)
    .map(membersIn);
  const names = [...new Set(records.flatMap((record) => [...record.keys()]))];
  const rows = records.map((record) => names.map((name) => record.get(name) ?? null));
  return { names: records.length > 0 ? names : undefined, rows };
}

/** An object's members. Only strings are decoded, since parsing a number would round it. */
function membersIn(line: string): Map<string, string | null> {
  const members = new Map<string, string | null>();
  const decoded = (json: string): string | null => (json === "null" || json.startsWith('"') ? JSON.parse(json) : json);
  let [name, from, depth, isQuoted] = ["", 1, 0, false];
  for (let at = 1; at < line.length && depth >= 0; at++) {
    const letter = line.charAt(at);
    if (isQuoted && letter === "\\") at++;
    else if (letter === '"') isQuoted = !isQuoted;
    else if (isQuoted) continue;
    else if ("[{".includes(letter)) depth++;
    else if ("]}".includes(letter) ? depth-- === 0 : depth === 0 && ":,".includes(letter)) {
      const part = decoded(line.slice(from, at).trim());
      if (letter === ":") name = part ?? "";
      else members.set(name, part);
      from = at + 1;
    }
  }
  return members;
}
