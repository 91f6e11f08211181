import { z } from "@hono/zod-openapi";
import type { HonoRequest } from "hono";
import { Denial, type FileLink, type SharedTable } from "../../index.js";
import { checked, readText } from "../input.js";

/** Any other hint may be ignored. */
const tableQuery = z.object({
  version: z.number().nullish(),
  timestamp: z.unknown().optional(),
  startingVersion: z.unknown().optional(),
  endingVersion: z.unknown().optional(),
  limitHint: z.number().int().nullish(),
  predicateHints: z.array(z.unknown()).nullish(),
  jsonPredicateHints: z.unknown().optional(),
});

type TableQuery = z.output<typeof tableQuery>;

export function noHistory(): Denial {
  return new Denial("invalid", "Only the latest version of a table is shared. Ask without a version or a time.");
}

/** Clients differ in the content type that they send. */
export async function readTableQuery(request: HonoRequest): Promise<TableQuery> {
  const text = (await readText(request.raw)).trim() || "{}";
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw new Denial("invalid", "The body is not valid JSON.");
  }
  const query = checked(tableQuery, json, "body");
  if ([query.timestamp, query.startingVersion, query.endingVersion].some((one) => one != null)) throw noHistory();
  return query;
}

/** With a limit and no predicate, the first files that have that many rows are enough. */
export function filesFor({ version, files }: SharedTable, query: TableQuery): SharedTable["files"] {
  if ((query.version ?? version) !== version) throw noHistory();
  const { limitHint, predicateHints, jsonPredicateHints } = query;
  if (limitHint == null || limitHint < 0 || predicateHints?.length || jsonPredicateHints) return files;
  let rows = 0;
  return files.filter(({ stats }) => {
    if (rows >= limitHint) return false;
    rows += (JSON.parse(stats ?? "{}") as { numRecords?: number }).numRecords ?? 0;
    return true;
  });
}

/** It is sent whole, since a client can't tell an answer that ends early from a smaller table. */
export function tableLines({ id, name, schemaString }: SharedTable, links: readonly FileLink[]): string {
  const lines = [
    { protocol: { minReaderVersion: 1 } },
    { metaData: { id, name: name.table, format: { provider: "parquet" }, schemaString, partitionColumns: [] } },
    ...links.map(({ url, id, size, stats, expiresAt }) => ({
      file: { url, id, partitionValues: {}, size, stats, expirationTimestamp: expiresAt },
    })),
  ];
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}
