import Sqlite from "better-sqlite3";
import { expect } from "vitest";
import { intercepting } from "./share-faults.js";

/**
 * Reads a customer's table `orders` after each commit to it, and gives a function that checks every receipt against
 * those readings. `shares` has each transfer's share. Call it before the project's first run.
 */
export function auditReceipts(project, shares = { sales: project.share }): () => Promise<void> {
  const readings = new Map(Object.keys(shares).map((transfer) => [transfer, []]));
  project.connectors = intercepting(
    async (name, call, args) => {
      const result = await call();
      const [{ target }, { mark } = {}] =
        name === "publish" ? [args[0], args[0]] : name === "apply" ? [args[0], args[2]] : [{}];
      if (target !== "orders" || mark === undefined) return result;
      const transfer = transferOf(project, mark);
      const keys = project.config.transfers[transfer].entities.orders.primaryKeys ?? [];
      readings.get(transfer).push({ mark, keys, ...seen(await shares[transfer].read("orders")) });
      return result;
    },
    "share",
    project.connectors,
  );

  return async () => {
    for (const [transfer, tables] of readings) {
      const { receipts } = await project.engine().receipts({ transfers: [transfer] });
      expect(
        receipts.map(({ commit, rows, rowsAfter }) => ({ commit, ...rows, rowsAfter })),
        transfer,
      ).toEqual(
        tables.map((table, at) => ({
          commit: table.mark,
          ...difference(tables[at - 1], table),
          rowsAfter: table.rows.length,
        })),
      );
      const sum = receipts.reduce((total, { rows }) => total + rows.added - rows.removed, 0);
      expect(sum, transfer).toBe((await shares[transfer].read("orders")).rows.length);
      // Equal rows have one checksum, by whatever commits they came about, and other rows have another.
      const contents = tables.map(({ rows }) => rows.map(textOf).sort().join());
      const checksums = receipts.map(({ checksum }) => checksum);
      expect(
        checksums.map((one) => checksums.indexOf(one)),
        transfer,
      ).toEqual(contents.map((one) => contents.indexOf(one)));
    }
  };
}

function transferOf(project, intent: string): string {
  const state = new Sqlite(project.path(".freshet/state.db"));
  const sql = "SELECT transfer FROM intents JOIN entities ON entities.id = entity WHERE intents.id = ?";
  const { transfer } = state.prepare(sql).get(intent);
  state.close();
  return transfer;
}

/** A row is an object of its values that aren't NULL, and that Freshet didn't add. */
function seen({ columns, rows }) {
  const isOwn = ([name, value]) => value !== null && !/^_freshet_/i.test(name);
  return {
    columns,
    rows: rows.map((row) => Object.fromEntries(columns.map((name, at) => [name, row[at]]).filter(isOwn))),
  };
}

function textOf(row): string {
  return JSON.stringify(
    Object.entries(row)
      .map(([name, value]) => [name, String(value)])
      .sort(),
  );
}

function difference(before = { columns: [], rows: [] }, after) {
  const [gone, come] = [lacking(before.rows, after.rows, textOf), lacking(after.rows, before.rows, textOf)];
  const { keys } = after;
  const isKeyed = keys.length > 0 && keys.every((key) => before.columns.includes(key) && after.columns.includes(key));
  const added = isKeyed ? lacking(come, gone, (row) => keys.map((key) => row[key]).join()).length : come.length;
  const changed = come.length - added;
  return { added, changed, removed: gone.length - changed };
}

/** The rows that are left once each of `others` has cancelled one that is like it. */
function lacking(rows, others, likeness) {
  const left = others.map(likeness);
  return rows.filter((row) => !left.includes(likeness(row)) || !left.splice(left.indexOf(likeness(row)), 1));
}
