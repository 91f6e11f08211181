import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

type Row = Record<string, unknown>;

/** A customer's loader for folders of changes in JSON Lines, keyed by `id`. It uses none of Freshet's code. */
export class ChangeLoader {
  readonly #path: string;
  readonly #readsManifests: boolean;
  readonly #table = new Map<unknown, Row>();
  #last: string | null = null;

  /** One that `readsManifests` checks every promise of the format. Any other upserts and deletes by `_op` alone. */
  constructor(path: string, readsManifests: boolean) {
    this.#path = path;
    this.#readsManifests = readsManifests;
  }

  folders(): string[] {
    return readdirSync(this.#path)
      .filter((name) => existsSync(join(this.#path, name, "_manifest")))
      .sort();
  }

  rowsOf(folder: string): Row[] {
    const parts = readdirSync(join(this.#path, folder)).filter((name) => name.endsWith(".jsonl"));
    const lines = parts.flatMap((name) => readFileSync(join(this.#path, folder, name), "utf8").split("\n"));
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  /** Applies the folders that it hasn't yet, and gives its table by `id`, without NULLs. */
  load(): Row[] {
    for (const folder of this.folders().filter((name) => name > (this.#last ?? ""))) {
      const rows = this.rowsOf(folder);
      if (this.#readsManifests) this.#follow(folder, rows);
      for (const { _op, ...row } of rows) {
        if (_op === "delete") this.#table.delete(row.id);
        else this.#table.set(row.id, withoutNulls(row));
      }
      this.#last = folder;
    }
    return [...this.#table.values()].sort((a, b) => Number(a.id) - Number(b.id));
  }

  #follow(folder: string, rows: readonly Row[]): void {
    const manifest = JSON.parse(readFileSync(join(this.#path, folder, "_manifest"), "utf8"));
    const bytes = readFileSync(join(this.#path, folder, "part-00000.jsonl"));
    const sha256 = createHash("sha256").update(bytes).digest("hex");
    expect(manifest).toMatchObject({
      primaryKeys: ["id"],
      parts: [{ rows: rows.length, bytes: bytes.length, sha256 }],
    });
    expect(new Set(rows.map(({ id }) => id)).size).toBe(rows.length);
    if (manifest.mode === "replace") this.#table.clear();
    else expect([manifest.mode, manifest.previous]).toEqual(["changes", this.#last]);
    for (const row of rows) {
      const { _op, ...values } = row;
      const held = this.#table.get(row.id);
      expect(Object.keys(row)).toEqual(manifest.columns.map(({ name }) => name));
      if (_op === "delete") expect(Object.keys(withoutNulls(values))).toEqual(["id"]);
      else {
        expect(_op).toBe(held ? "update" : "insert");
        expect(withoutNulls(values)).not.toEqual(held);
      }
      if (_op === "delete" && manifest.mode === "changes") expect(held).toBeDefined();
    }
  }
}

export function withoutNulls(row: Row): Row {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
}
