import type { ChangeCounts, Delivered } from "../src/domain/delivered.js";
import type { Balance, Receipt } from "../src/domain/receipt.js";
import type { Database } from "./database.js";

/** A receipt as it is stored. Its entity gives it its names, which a rename changes. */
export type NewReceipt = Omit<Receipt, "id" | "transfer" | "entity" | "at"> & { readonly at: number };

/** The receipts of an entity from an instant on, and before another. */
export interface ReceiptSpan {
  readonly entity: number;
  readonly from: number;
  readonly before: number;
}

export interface ReceiptPage {
  /** Which come first. Default: `oldest`. */
  readonly order?: "oldest" | "newest";
  /** The id of the last receipt on the page before. */
  readonly after?: number;
  /** Default: all. */
  readonly limit?: number;
}

/** The receipts of every entity. None is ever deleted. */
export class Receipts {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Stores a receipt, and brings its run's counts up to date, since the run's process may have died. */
  add(entity: number, { place, at, run, entitlement, ...rest }: NewReceipt): void {
    const settings = JSON.stringify(entitlement);
    this.#database.run("INSERT OR IGNORE INTO receipt_entitlements (settings) VALUES (?)", settings);
    this.#database.run(
      `INSERT INTO receipts (entity, place, at, run, receipt, entitlement)
       VALUES (@entity, @place, @at, @run, @receipt, (SELECT id FROM receipt_entitlements WHERE settings = @settings))`,
      { entity, place, at: Math.floor(at), run, receipt: JSON.stringify(rest), settings },
    );
    if (run === null) return;
    const sql = "UPDATE runs SET run = json_set(run, '$.delivered', json(?)) WHERE id = ?";
    this.#database.run(sql, JSON.stringify(this.deliveredBy(run)), run);
  }

  /** What a place held after its last receipt in rows, or in files. */
  balance(entity: number, place: string, unit: keyof Delivered): (Balance & Pick<Receipt, "commit">) | undefined {
    return this.#database.get(
      `SELECT receipt ->> '$.${unit}After' AS count, receipt ->> '$.checksum' AS checksum, receipt ->> '$.commit' AS "commit"
       FROM receipts WHERE entity = ? AND place = ? AND receipt -> '$.files' IS ${unit === "files" ? "NOT " : ""}NULL
       ORDER BY id DESC LIMIT 1`,
      entity,
      place,
    );
  }

  /** The sum of a run's receipts. Undefined if it has none. */
  deliveredBy(run: string): Delivered | undefined {
    const sumOf = (unit: keyof Delivered): ChangeCounts | undefined =>
      this.#database.get(
        `SELECT ${["added", "changed", "removed"].map((count) => `sum(receipt ->> '$.${unit}.${count}') AS ${count}`).join(", ")}
         FROM receipts WHERE run = ? AND receipt -> '$.${unit}' IS NOT NULL GROUP BY run`,
        run,
      );
    const rows = sumOf("rows");
    const files = rows && sumOf("files");
    return rows && { rows, ...(files && { files }) };
  }

  list(spans: readonly ReceiptSpan[], { order = "oldest", after, limit }: ReceiptPage): Receipt[] {
    const [beyond, direction, start] = order === "oldest" ? [">", "ASC", 0] : ["<", "DESC", Number.MAX_SAFE_INTEGER];
    type Row = Pick<Receipt, "id" | "transfer" | "entity" | "place" | "run"> &
      Readonly<{ at: number; receipt: string; settings: string }>;
    return this.#database
      .all<Row>(
        `SELECT receipts.id, transfer, name AS entity, at, place, run, receipt, settings
         FROM receipts JOIN entities ON entities.id = receipts.entity
         JOIN receipt_entitlements ON receipt_entitlements.id = entitlement
         WHERE receipts.id IN (
           SELECT own.id FROM json_each(?) AS span JOIN receipts AS own ON own.entity = span.value ->> 'entity'
           WHERE own.id ${beyond} ? AND own.at >= span.value ->> 'from' AND own.at < span.value ->> 'before' ORDER BY own.id ${direction} LIMIT ?)
         ORDER BY receipts.id ${direction}`,
        JSON.stringify(spans),
        after ?? start,
        limit ?? -1,
      )
      .map(({ receipt, settings, ...row }) => ({
        ...row,
        at: new Date(row.at).toISOString(),
        ...(JSON.parse(receipt) as Omit<NewReceipt, "place" | "at" | "run" | "entitlement">),
        entitlement: JSON.parse(settings) as Receipt["entitlement"],
      }));
  }

  /** Follows a share that has been moved. */
  move(entity: number, from: string, to: string): void {
    this.#database.run("UPDATE receipts SET place = ? WHERE entity = ? AND place = ?", to, entity, from);
  }
}
