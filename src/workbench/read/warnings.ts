import { foldName } from "../../domain/column-type.js";
import { counted, quoted } from "../../domain/phrases.js";
import type { Table } from "./table.js";

/** One warning for each topic, in the words of its first file. Columns whose type was asked for raise none. */
export function warningsOf(tables: readonly Table[], asked: ReadonlyMap<string, unknown>): string[] {
  const topics = new Map<string, { readonly key: string; readonly text: string; readonly files: Set<Table> }>();
  for (const table of tables) {
    const ofColumns = table.fields.flatMap(({ name, note }) => (note && !asked.has(foldName(name)) ? [note] : []));
    for (const { topic, text } of [...table.notes, ...ofColumns]) {
      const entry = topics.get(topic) ?? { key: table.file.key, text, files: new Set() };
      topics.set(topic, entry);
      entry.files.add(table);
    }
  }
  return [...topics.values()].map(({ key, text, files }) => {
    const others = files.size > 1 ? ` (and ${counted(files.size - 1, "other")})` : "";
    return `File ${quoted(key)}${others}: ${text}`;
  });
}
