import { extname } from "node:path/posix";
import type { FileOptions } from "../../../domain/file-options.js";
import { BadFileError } from "../bad-file.js";

/** JSON covers JSON Lines too: one scanner reads both. */
export type Format = "csv" | "json" | "parquet";

const BY_EXTENSION: ReadonlyMap<string, Format> = new Map([
  ["csv", "csv"],
  ["tsv", "csv"],
  ["json", "json"],
  ["jsonl", "json"],
  ["ndjson", "json"],
  ["parquet", "parquet"],
]);

/** How other kinds of file start, read as Latin-1 and with control bytes shown as `␀`. */
const FOREIGN: readonly (readonly [RegExp, string])[] = [
  [/^PK␀␀/, "a ZIP archive or an Excel workbook"],
  [/^\xd0\xcf␀\xe0/, "an Excel workbook"],
  [/^BZh\d1AY/, "bzip2 data"],
  [/^\xfd7zXZ/, "xz data"],
  [/^␀"M␀/, "LZ4 data"],
  [/^␀\x8b␀/, "gzip data inside compressed data"],
  [/^Obj␀/, "an Avro file"],
  [/^ORC[␀\n]/, "an ORC file"],
  [/^ARROW1/, "an Arrow file"],
  [/^PARE␀/, "an encrypted Parquet file"],
  [/^SQLite format 3/, "a SQLite database"],
  [/^%PDF-/, "a PDF"],
  [/^(\x89PNG|\xff\xd8\xff|GIF8[79]a)/, "an image"],
  [/^.{257}ustar[␀ ]/s, "a tar archive"],
  [/^(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)/i, "an HTML or XML page"],
  [/^version https:\/\/git-lfs/, "a Git LFS pointer"],
  [/^(\xff\xfe␀␀.␀␀␀|␀␀\xfe\xff)/s, "UTF-32 text"],
  [/^␀{4}/, "binary data"],
];

/** The setting decides. Without it, content that is plain to see outranks the extension. */
export function detectFormat(key: string, head: Buffer, setting: FileOptions["format"]): Format {
  const start = head.toString("latin1", 0, 512);
  const named = setting === "jsonl" ? "json" : (setting ?? BY_EXTENSION.get(extensionOf(key)));
  if (start.startsWith("PAR1\x15") || (start.startsWith("PAR1") && (named ?? "parquet") === "parquet")) {
    if (!setting || setting === "parquet") return "parquet";
    throw new BadFileError({ key }, `it is Parquet, but \`fileOptions.format\` is ${setting}`, "Remove that setting.");
  }
  const visible = start.replace(/[^\t\n\r -\xff]/g, "␀");
  const [, foreign] = FOREIGN.find(([pattern]) => pattern.test(visible)) ?? [];
  if (foreign || named === "parquet") {
    throw new BadFileError(
      { key },
      foreign ? `it is ${foreign}, not CSV, JSON or Parquet` : "it doesn't start as a Parquet file does",
      "Save it in a format that Freshet reads, or leave it out with `globs`.",
    );
  }
  if (setting && named) return named;
  // Without its mark and its zero bytes, UTF-16 starts as UTF-8 does.
  const text = start.replaceAll("\0", "").replace(/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/, "");
  if (/^\s*(\[\s*)?\{\s*"([^"\\]|\\.)*"\s*:/.test(text)) return "json";
  return named ?? (/^\s*(\[\s*[{\]]|\{\s*["}])/.test(text) ? "json" : "csv");
}

/** In lower case, and behind any that names a compression. */
export function extensionOf(key: string): string {
  return extname(key.toLowerCase().replace(/\.(gz|gzip|zst|zstd)$/i, "")).slice(1);
}
