import type { Entry } from "../../domain/contents.js";
import type { Erasure, KeyLink } from "../../domain/erasure.js";
import type { Generation } from "../../domain/generation.js";
import { isMergeKey, linkedNames } from "../../domain/screen.js";
import { ENTRY, POSITION } from "../../workbench/rows/archived-rows.js";
import { erasableColumns, isAmong, keyHash } from "../../workbench/rows/erased-rows.js";
import { type Rows, where } from "../../workbench/rows/rows.js";
import { listedRows } from "../../workbench/rows/segment-rows.js";
import type { Job } from "../entity/job.js";
import { fileVersions } from "./source-reads.js";
import { hashedRows, linkColumns, type Witness } from "./witnesses.js";

// What an erasure's links and the archive's witnesses say of a generation's rows that lack the erasure's columns.

/** Whether anything had the value in a generation's source when the erasure was recorded. */
export function hasLinks({ keyLinks = [], fileLinks = [] }: Erasure, { definition }: Generation): boolean {
  return [...keyLinks, ...fileLinks].some(({ sourceLocation }) => sourceLocation === definition.sourceLocation);
}

/** The linked positions in the files of some entries, by the entry's id. */
export function linkedPositions(
  job: Job,
  { fileLinks = [] }: Erasure,
  generation: Generation,
  entries: readonly Entry[],
): Map<number, readonly number[]> {
  const linked = new Map(fileLinks.map(({ file, positions }) => [file, positions]));
  return new Map([...fileVersions(job, generation, entries)].map(([id, file]) => [id, linked.get(file) ?? []]));
}

/** A condition for a generation's rows whose keys have had the value: `ever`, or `only` that and no other. */
export function hasLinkedKey({ key, keyLinks = [] }: Erasure, generation: Generation, how: "ever" | "only"): string {
  const { definition } = generation;
  const identifies = (link: KeyLink): boolean =>
    link.sourceLocation === definition.sourceLocation &&
    (link.isUnique || !link.isDeclared || isMergeKey(link, definition));
  const tests = keyLinks.filter(identifies).flatMap((link) => {
    const columns = erasableColumns(generation.columns, linkedNames(link, definition));
    const contested = new Set(how === "only" ? link.contested : []);
    const keys = link.keys.filter((one) => !contested.has(one));
    return columns ? isAmong(keyHash(key, columns), keys) : [];
  });
  return `(${[...tests, "false"].join(" OR ")})`;
}

/**
 * Those of some entries' rows that no witness shows to be another's. A row of a file is known by its position, and one of a
 * table by the key that it is merged by. Erasing a witness leaves these rows, so the order of the places doesn't matter.
 */
export async function unwitnessed(
  job: Job,
  erasure: Erasure,
  witnesses: readonly Witness[],
  { generation, entries }: { readonly generation: Generation; readonly entries: readonly Entry[] },
  rows: Rows,
): Promise<Rows> {
  if (witnesses.length === 0) return rows;
  const versionsOf = async (own: Generation, some: readonly Entry[]): Promise<string> => {
    const files = [...fileVersions(job, own, some)].map(([id, version]) => ({ id, version }));
    return listedRows(await job.bench(), files, { id: "BIGINT", version: "VARCHAR" });
  };
  if (entries.some(({ file }) => file !== null)) {
    const places: string[] = [];
    for (const one of witnesses)
      places.push(`SELECT file.version, own.${POSITION} FROM ${one.rows.from} AS own
        JOIN ${await versionsOf(one.generation, one.entries)} AS file ON file.id = own.${ENTRY}`);
    const known = `SELECT file.id AS ${ENTRY}, ${POSITION} FROM (${places.join(" UNION ALL ")})
      JOIN ${await versionsOf(generation, entries)} AS file USING (version)`;
    return { ...rows, from: `(FROM ${rows.from} ANTI JOIN (${known}) USING (${ENTRY}, ${POSITION}))` };
  }
  const { pattern, primaryKeys } = generation.definition;
  if (pattern !== "merge") return rows;
  const link = { columns: linkColumns(generation, primaryKeys) };
  const columns = erasableColumns(generation.columns, linkedNames(link, generation.definition));
  const from = hashedRows(erasure, witnesses, link);
  if (!columns || !from) return rows;
  const others = `(SELECT hash FROM ${from} WHERE NOT "isMatch" AND NOT list_contains(tested, ''))`;
  return where(
    rows,
    `(${hasLinkedKey(erasure, generation, "ever")} OR ${keyHash(erasure.key, columns)} NOT IN ${others})`,
  );
}
