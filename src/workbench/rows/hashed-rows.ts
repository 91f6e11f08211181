// Counts what `differenceBetween` would give, from a few hashes of each row in place of its values.

import { sqlType } from "../../domain/column-type.js";
import type { ChangeCounts } from "../../domain/delivered.js";
import { type Balance, checksumText } from "../../domain/receipt.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { identifier, literal, parquet, SCRATCH_PARQUET } from "../sql/sql.js";
import { type Cell, checksumHash, contentHash, hashesAlike, isCovered } from "./checksum.js";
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
  return { compared, keys: sharedKeys(sides, keys), isByChecksum: compared.every(isCovered) && hashesAlike(had, has) };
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

/** Writes a query's hashes to a scratch file, and gives a query for them there. */
export async function keptHashes(bench: Workbench, hashed: string): Promise<string> {
  const path = bench.scratchPath("parquet");
  await bench.run(`COPY (${hashed}) TO ${literal(path)} (${SCRATCH_PARQUET}, COMPRESSION uncompressed)`);
  return `FROM ${parquet([path])}`;
}

/** How many `hashedRows` there are, if they have keys and no two have the same. */
export async function countIfUnique(bench: Workbench, hashed: string): Promise<number | undefined> {
  const [found] = await bench.query<{ n: bigint; keys: bigint }>(
    `SELECT count(*) AS n, count(DISTINCT _freshet_key) AS keys FROM (${hashed})`,
  );
  return found?.n === found?.keys ? Number(found?.n) : undefined;
}

type HashedSides = Readonly<Record<"had" | "has", string>>;

/** `labels` are those of the rows that differ. */
export interface HashedDifference {
  readonly counts: ChangeCounts;
  readonly labels: Label[];
}

/** Compares two sets of `hashedRows`, and adds up each, in one statement. */
export async function compareHashed(
  bench: Workbench,
  { had, has }: HashedSides,
  basis: HashBasis,
): Promise<HashedDifference & Readonly<Record<keyof HashedSides, Balance>>> {
  const content = contentColumn(basis);
  const key = basis.keys.length > 0 ? "_freshet_key" : content;
  const side = (hashed: string, sign: number): string =>
    `SELECT ${content} AS content, ${key} AS key, _freshet_checksum AS checksum, _freshet_label AS label, ${sign} AS sign FROM (${hashed})`;
  type Found = Readonly<Record<"come" | "gone" | "changed" | "had" | "has" | "hadSum" | "hasSum", bigint | null>>;
  const [found] = await bench.query<Found & { readonly labels: Label[] | null }>(
    `WITH sides AS MATERIALIZED (${side(had, -1)} UNION ALL ${side(has, 1)}),
     nets AS MATERIALIZED (SELECT key, content, sum(sign) AS net FROM sides GROUP BY ALL HAVING net <> 0)
     FROM (SELECT sum(come) AS come, sum(gone) AS gone, sum(least(come, gone)) AS changed
           FROM (SELECT sum(greatest(net, 0)) AS come, sum(greatest(-net, 0)) AS gone FROM nets GROUP BY key)),
          (SELECT count_if(sign < 0) AS had, sum(checksum) FILTER (sign < 0) AS "hadSum",
                  count_if(sign > 0) AS has, sum(checksum) FILTER (sign > 0) AS "hasSum" FROM sides),
          (SELECT list(DISTINCT label) FILTER (label IS NOT NULL) AS labels
           FROM (SELECT label FROM sides SEMI JOIN nets USING (content) GROUP BY content, label HAVING sum(sign) <> 0))`,
  );
  const count = (name: keyof Found): number => Number(found?.[name] ?? 0);
  const changed = count("changed");
  return {
    counts: { added: count("come") - changed, changed, removed: count("gone") - changed },
    labels: found?.labels ?? [],
    had: { count: count("had"), checksum: checksumText(found?.hadSum ?? 0n) },
    has: { count: count("has"), checksum: checksumText(found?.hasSum ?? 0n) },
  };
}

/**
 * `compareHashed` for whole tables in `keptHashes`, of which most rows are usually alike. Joins set those aside much
 * faster than grouping does. That is right only if each is there equally often on both sides, which their sums show.
 */
export async function compareTables(bench: Workbench, sides: HashedSides, basis: HashBasis): Promise<HashedDifference> {
  const content = contentColumn(basis);
  const lacking = (own: string, other: string): Promise<string> =>
    keptHashes(bench, `FROM (${own}) AS own ANTI JOIN (${other}) AS other USING (${content})`);
  const isRestAlike = async ({ had, has }: HashedSides): Promise<boolean> => {
    const sums = (...parts: string[]): string =>
      `SELECT count(*), coalesce(sum(${content}), 0) FROM (${parts.join(" UNION ALL ")})`;
    return (await bench.count(`((${sums(sides.had, has)}) EXCEPT (${sums(sides.has, had)}))`)) === 0;
  };
  const has = await lacking(sides.has, sides.had);
  const grown = { had: `FROM (${sides.had}) WHERE false`, has };
  if (await isRestAlike(grown)) {
    const { count, labels } = await totalOf(bench, has);
    return { counts: { added: count, changed: 0, removed: 0 }, labels };
  }
  const differing = { had: await lacking(sides.had, sides.has), has };
  return compareHashed(bench, (await isRestAlike(differing)) ? differing : sides, basis);
}

function contentColumn({ isByChecksum }: HashBasis): string {
  return isByChecksum ? "_freshet_checksum" : "_freshet_content";
}
