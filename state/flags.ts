import type { Flag } from "../src/domain/run-spec.js";
import type { Database } from "./database.js";

export class Flags {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(entity: number): Flag | undefined {
    const row = this.#database.get<Omit<Flag, "consent"> & { consent: string | null }>(
      "SELECT id, consent, description FROM flags WHERE entity = ?",
      entity,
    );
    return row && { ...row, consent: row.consent === null ? undefined : JSON.parse(row.consent) };
  }

  set(entity: number, { id, consent, description }: Flag): void {
    const stored = consent === undefined ? null : JSON.stringify(consent);
    this.#database.run("INSERT OR REPLACE INTO flags VALUES (?, ?, ?, ?)", entity, id, stored, description);
  }

  useUp(entity: number, flag: string | null, labels: readonly string[]): void {
    this.#database.run("DELETE FROM flags WHERE entity = ? AND id = ?", entity, flag);
    for (const label of labels) this.#database.run("INSERT OR IGNORE INTO used_labels VALUES (?, ?)", entity, label);
  }

  isUsed(entity: number, label: string): boolean {
    return this.#database.get("SELECT 1 FROM used_labels WHERE entity = ? AND label = ?", entity, label) !== undefined;
  }

  rearm(entity: number, label: string): void {
    if (!this.isUsed(entity, label)) return;
    this.#database.run("DELETE FROM used_labels WHERE entity = ? AND label = ?", entity, label);
  }
}
