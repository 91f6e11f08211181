import { counted, quoted } from "../../domain/phrases.js";
import { foldName } from "../../domain/type-model.js";
import type { FileTable } from "./file-table.js";

/**
 * A warning that several files may share, with the first file's key and text. One stored in the state may be a plain
 * sentence.
 */
export type Warning =
  string | { readonly topic: string; readonly key: string; readonly text: string; readonly files: number };

/** The files' notes as one warning for each topic. Columns whose type was asked for raise none. */
export function warningsOf(tables: readonly FileTable[], asked: ReadonlyMap<string, unknown>): Warning[] {
  return joined(
    tables.flatMap(({ file, fields, notes }) => {
      const ofColumns = fields.flatMap(({ name, note }) => (note && !asked.has(foldName(name)) ? [note] : []));
      const all = [...notes, ...ofColumns];
      const firsts = all.filter((note) => all.find(({ topic }) => topic === note.topic) === note);
      return firsts.map(({ topic, text }) => ({ topic, key: file.key, text, files: 1 }));
    }),
  );
}

/** One sentence for each topic, however many units raised it. */
export function describeWarnings(warnings: readonly Warning[]): string[] {
  return joined(warnings).map((warning) => {
    if (typeof warning === "string") return warning;
    const others = warning.files > 1 ? ` (and ${counted(warning.files - 1, "other")})` : "";
    return `File ${quoted(warning.key)}${others}: ${warning.text}`;
  });
}

function joined(warnings: readonly Warning[]): Warning[] {
  const topics = new Map<string, Warning>();
  for (const warning of warnings) {
    const topic = typeof warning === "string" ? warning : warning.topic;
    const first = topics.get(topic);
    const isMore = typeof first === "object" && typeof warning === "object";
    topics.set(topic, isMore ? { ...first, files: first.files + warning.files } : warning);
  }
  return [...topics.values()];
}
