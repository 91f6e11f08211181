import type { Database } from "./database.js";

/** A column that may quote the data. It holds a message, or JSON with messages: anywhere, or only in the fields `only`. */
interface MessageColumn {
  readonly table: string;
  readonly column: string;
  readonly holds: "text" | "json";
  readonly only?: readonly string[];
}

const MESSAGE_COLUMNS: readonly MessageColumn[] = [
  { table: "runs", column: "run", holds: "json" },
  { table: "events", column: "occurrence", holds: "json" },
  { table: "logs", column: "line", holds: "json" },
  { table: "outbox", column: "alert", holds: "json" },
  { table: "slices", column: "detail", holds: "json" },
  { table: "notes", column: "value", holds: "json", only: ["message", "text"] },
  { table: "texts", column: "text", holds: "json", only: ["text"] },
  { table: "backfills", column: "message", holds: "text" },
  { table: "backfills", column: "alert_text", holds: "text" },
  { table: "backfills", column: "advice", holds: "json" },
  { table: "ledger", column: "skipped", holds: "text" },
];

/** The messages that the state keeps: errors, warnings, log lines and notes on files. */
export class Messages {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Passes each of them through `mask`. */
  rewrite(mask: (message: string) => string): void {
    for (const { table, column, holds, only } of MESSAGE_COLUMNS) {
      const rewritten = (text: string): string => (holds === "text" ? mask(text) : maskedJson(text, mask, only));
      const changes = new Map<string, string>();
      for (const { text } of this.#database.each<{ text: string }>(
        `SELECT ${column} AS text FROM ${table} WHERE ${column} LIKE '% %'`,
      )) {
        const clean = rewritten(text);
        if (clean !== text) changes.set(text, clean);
      }
      if (changes.size === 0) continue;
      // A text must be unique, and two may differ in nothing but what is masked. JSON allows trailing spaces.
      const taken = new Set<string>();
      const unique = (text: string): string =>
        taken.has(text) || this.#database.get("SELECT 1 FROM texts WHERE text = ?", text) ? unique(`${text} `) : text;
      this.#database.transaction(() => {
        if (table === "texts")
          for (const [text, clean] of changes) taken.add(String(changes.set(text, unique(clean)).get(text)));
        const sql = `UPDATE ${table} SET ${column} = change.clean
          FROM (SELECT value ->> 0 AS was, value ->> 1 AS clean FROM json_each(?)) AS change WHERE ${table}.${column} = change.was`;
        this.#database.run(sql, JSON.stringify([...changes]));
      });
    }
  }
}

/** A text without a space is a name, an id or a code, and no message. */
function maskedJson(json: string, mask: (message: string) => string, only: MessageColumn["only"]): string {
  if (!/^[[{]/.test(json)) return json;
  let isChanged = false;
  const masked: unknown = JSON.parse(json, (field, value: unknown) => {
    if (typeof value !== "string" || !value.includes(" ") || only?.includes(field) === false) return value;
    const clean = mask(value);
    isChanged ||= clean !== value;
    return clean;
  });
  return isChanged ? JSON.stringify(masked) : json;
}
