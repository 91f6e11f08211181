// Counts what `differenceBetween` would give, from a few hashes of each row in place of its values.

import { sqlType } from "../../domain/column-type.js";
import type { ChangeCounts } from "../../domain/delivered.js";
import { type Balance, checksumText } from "../../domain/receipt.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { identifier } from "../sql/sql.js";
import { type Cell, checksumHash, contentHash, isCovered, keepsHashes } from "./checksum.js";
import { comparedColumns, sharedKeys } from "./difference.js";
import type { Rows } from "./rows.js";

/** What a caller groups rows by, such as their file. */
export type Label = string | bigint;

/** How the two sides of a change are hashed, so that they can be compared. */
export interface HashBasis {
  readonly compared: readonly Column[];
  readonly keys: readonly Column[];
  /** Rows with the same `checksumHash` are the same, so they need no second hash. */
  readonly isByChecksum: boolean;
}

export function hashBasis(had: readonly Column[], has: readonly Column[], keys: readonly string[]): HashBasis {
  const sides = { had: { columns: had }, has: { columns: has } };
  const compared = comparedColumns(sides);
  return { compared, keys: sharedKeys(sides, keys), isByChecksum: compared.every(isCovered) && keepsHashes(had, has) };
}

/** A query for the hashes of some rows in their `columns`. `label` is SQL, and may name other columns of `from`. */
export function hashedRows({ columns, from }: Rows, label: string, basis?: HashBasis): string {
  const cellOf = ({ name, type }: Column): Cell[] => {
    const own = columnNamed(columns, name);
    return own ? [{ name, type, sql: `CAST(${identifier(own.name)} AS ${sqlType(type)})` }] : [];
  };
  const hashes = [`${checksumHash(columns)} AS _freshet_checksum`, `${label} AS _freshet_label`];
  if (basis && !basis.isByChecksum) hashes.push(`${contentHash(basis.compared.flatMap(cellOf))} AS _freshet_content`);
  if (basis?.keys.length) hashes.push(`${contentHash(basis.keys.flatMap(cellOf))} AS _freshet_key`);
  return `SELECT ${hashes.join(", ")} FROM ${from}`;
}

/** Adds up `hashedRows`, and lists their labels. */
export async function totalOf(bench: Workbench, hashed: string): Promise<Balance & { readonly labels: Label[] }> {
  const groups = await bench.query<{ label: Label | null; n: bigint; sum: bigint }>(
    `SELECT _freshet_label AS label, count(*) AS n, sum(_freshet_checksum) AS sum FROM (${hashed}) GROUP BY 1`,
  );
  return {
    count: groups.reduce((count, { n }) => count + Number(n), 0),
    checksum: checksumText(groups.reduce((total, { sum }) => total + sum, 0n)),
    labels: groups.flatMap(({ label }) => label ?? []),
  };
}

/** Compares two sets of `hashedRows`, which it reads twice. `labels` are those of the rows that differ. */
export async function compareHashed(
  bench: Workbench,
  { had, has }: Readonly<Record<"had" | "has", string>>,
  { keys, isByChecksum }: HashBasis,
): Promise<{ readonly counts: ChangeCounts; readonly labels: Label[] }> {
  const content = isByChecksum ? "_freshet_checksum" : "_freshet_content";
  const key = keys.length > 0 ? "_freshet_key" : content;
  const side = (hashed: string, sign: number): string =>
    `SELECT ${content} AS content, ${key} AS key, _freshet_label AS label, ${sign} AS sign FROM (${hashed})`;
  const all = `(${side(had, -1)} UNION ALL ${side(has, 1)})`;
  const [found] = await bench.query<{ come: number; gone: number; changed: number; labels: Label[] | null }>(
    `WITH differing AS MATERIALIZED (
       FROM ${all} WHERE content IN (SELECT content FROM ${all} GROUP BY 1 HAVING sum(sign) <> 0)),
     by_key AS (
       SELECT sum(greatest(net, 0)) AS come, sum(greatest(-net, 0)) AS gone
       FROM (SELECT key, CAST(sum(sign) AS BIGINT) AS net FROM differing GROUP BY key, content) GROUP BY key)
     SELECT CAST(coalesce(sum(come), 0) AS DOUBLE) AS come, CAST(coalesce(sum(gone), 0) AS DOUBLE) AS gone,
            CAST(coalesce(sum(least(come, gone)), 0) AS DOUBLE) AS changed,
            (SELECT list(DISTINCT label) FILTER (label IS NOT NULL)
             FROM (SELECT label FROM differing GROUP BY content, label HAVING sum(sign) <> 0)) AS labels
     FROM by_key`,
  );
  const { come = 0, gone = 0, changed = 0, labels } = found ?? {};
  return { counts: { added: come - changed, changed, removed: gone - changed }, labels: labels ?? [] };
}
