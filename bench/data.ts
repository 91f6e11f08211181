import { createCipheriv } from "node:crypto";
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { literal } from "../src/workbench/sql/sql.js";
import type { Lab } from "./lab.js";

export const KB = 1024;
export const MB = 1024 * KB;
const FILES_PER_FOLDER = 1000;

export const CSV_SET = { files: 50, rowsEach: 100_000 } as const;

/** The columns of the CSV set, as PostgreSQL declares them. */
export const ORDER_COLUMNS = `id bigint, order_id bigint, region text, amount numeric(18, 2), ordered_on date,
  updated_at timestamp, note text, is_deleted boolean`;

/** A folder of files whose bytes don't compress, and are the same on every run. */
export function randomFiles(lab: Lab, count: number, size: number): Promise<string> {
  return lab.once(`${count} files of ${size}`, async () => {
    const folder = await lab.newFolder();
    const noise = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16));
    const zeros = Buffer.alloc(Math.min(size, 8 * MB));
    for (let at = 0; at < count; at++) {
      const parent = join(folder, `part-${Math.floor(at / FILES_PER_FOLDER)}`);
      if (at % FILES_PER_FOLDER === 0) mkdirSync(parent);
      const file = openSync(join(parent, `file-${at}.bin`), "w");
      for (let left = size; left > 0; ) left -= writeSync(file, noise.update(zeros.subarray(0, left)));
      closeSync(file);
    }
    return folder;
  });
}

/**
 * A query for an order's row for each `n` of a relation. `id` is unique. One row in five updates an earlier `order_id`,
 * one in fifty is a deletion, one note in ten needs quotes, and one in twenty is NULL.
 */
export function ordersSql(numbers: string, daysLater = 0): string {
  const pick = (salt: number, among: number | string): string =>
    `CAST(hash(n, ${salt + daysLater}) % ${among} AS BIGINT)`;
  const word = (salt: number): string =>
    `['parcel', 'express', 'fragile', 'returned', 'gift', 'pallet', 'courier', 'weekend'][1 + ${pick(salt, 8)}]`;
  const moment = `TIMESTAMP '2025-01-01' + to_seconds(n) + to_days(${daysLater})`;
  return `SELECT n AS id, CASE WHEN n % 5 = 4 THEN ${pick(1, "CAST(n AS UBIGINT)")} ELSE n END AS order_id,
      ['EU', 'UK', 'US', 'APAC', 'LATAM'][1 + ${pick(2, 5)}] AS region,
      CAST(${pick(3, 10_000_000)} * 0.01 AS DECIMAL(18, 2)) AS amount,
      CAST(${moment} AS DATE) - CAST(${pick(4, 30)} AS INTEGER) AS ordered_on, ${moment} AS updated_at,
      CASE WHEN n % 20 > 0 THEN ${word(5)} || if(n % 10 = 3, ', ', ' ') || ${word(6)} || ' ref-' || ${pick(7, 10_000_000)} END AS note,
      ${pick(8, 50)} = 0 AS is_deleted
    FROM ${numbers} AS numbers(n)`;
}

export function writeCsv(lab: Lab, query: string, path: string): Promise<unknown> {
  return lab.run(lab.duckdb(":memory:", `COPY (${query}) TO ${literal(path)} (FORMAT csv)`));
}

export interface CsvSet {
  readonly files: number;
  readonly rowsEach: number;
  /** Adds the column `customer`, which shares the orders evenly among `c0`, `c1` and so on. */
  readonly customers?: number;
}

/** A folder of CSV files of orders. */
export function csvFiles(lab: Lab, { files, rowsEach, customers }: CsvSet): Promise<string> {
  const added = customers ? `, 'c' || order_id % ${customers} AS customer` : "";
  return lab.once(`${files} CSV files of ${rowsEach}${added}`, async () => {
    const folder = await lab.newFolder();
    const perBatch = Math.ceil(500_000 / rowsEach);
    for (let first = 0; first < files; first += perBatch) {
      const count = Math.min(perBatch, files - first);
      const whole = `${folder}.csv`;
      const orders = ordersSql(`range(${first * rowsEach}, ${(first + count) * rowsEach})`);
      await writeCsv(lab, `SELECT *${added} FROM (${orders})`, whole);
      const [header, ...lines] = readFileSync(whole, "utf8").split("\n");
      rmSync(whole);
      for (let at = 0; at < count; at++) {
        const own = lines.slice(at * rowsEach, (at + 1) * rowsEach);
        writeFileSync(
          join(folder, `orders-${String(first + at).padStart(5, "0")}.csv`),
          `${header}\n${own.join("\n")}\n`,
        );
      }
    }
    return folder;
  });
}
