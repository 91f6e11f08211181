import { z } from "@hono/zod-openapi";
import type { HonoRequest } from "hono";
import { Denial, noHistory, type SharedTable, type VersionRequest } from "../../index.js";
import { checked, readText } from "../input.js";

/** Any other hint may be ignored. */
const tableQuery = z.object({
  version: z.number().nullish(),
  refreshToken: z.string().nullish(),
  includeRefreshToken: z.boolean().nullish(),
  timestamp: z.unknown().optional(),
  startingVersion: z.unknown().optional(),
  endingVersion: z.unknown().optional(),
  limitHint: z.number().int().nullish(),
  predicateHints: z.array(z.unknown()).nullish(),
  jsonPredicateHints: z.unknown().optional(),
});

type TableQuery = z.output<typeof tableQuery>;

/** A query names its version in its body, and the other calls in their URLs. */
export function versionRequestOf(request: HonoRequest, query: TableQuery | undefined): VersionRequest {
  const { version, timestamp, startingTimestamp } = request.query();
  if (timestamp || startingTimestamp) throw noHistory();
  if (version && !/^\d{1,15}$/.test(version)) throw new Denial("invalid", "version must be a whole number.");
  return {
    version: query?.version ?? (version ? Number(version) : undefined),
    refreshToken: query?.refreshToken ?? undefined,
  };
}

/** The protocol leaves the encoding of each scheme to the server, so a file has one id under both. */
export function fileIdScheme(request: HonoRequest): string | undefined {
  const scheme = request.header("fileidhash")?.trim().toLowerCase();
  if (scheme === undefined || scheme === "parquet" || scheme === "delta") return scheme;
  throw new Denial("invalid", "The header fileidhash must be parquet or delta.");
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
export function filesFor({ files }: SharedTable, query: TableQuery): SharedTable["files"] {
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
export function tableLines(
  table: SharedTable,
  listed: SharedTable["files"],
  asked: VersionRequest,
  query?: TableQuery,
): string {
  const { expiresAt } = table;
  const [version, timestamp] = asked.version === undefined ? [] : [table.version, table.committedAt];
  const lines: object[] = [
    ...headLines(table, version),
    ...listed.map((file) => ({
      file: {
        url: table.urlOf(file),
        id: file.id,
        partitionValues: {},
        size: file.size,
        stats: file.stats,
        version,
        timestamp,
        expirationTimestamp: expiresAt,
      },
    })),
  ];
  // A client that hasn't asked for this line would take it for a file.
  if (query?.includeRefreshToken)
    lines.push({ endStreamAction: { refreshToken: table.refreshToken(), minUrlExpirationTimestamp: expiresAt } });
  return linesOf(lines);
}

/** The two lines with which an answer about a table starts. */
export function headLines(table: SharedTable, version: number | undefined): object[] {
  const extent = { size: totalSize(table.files), numFiles: table.files.length };
  return [{ protocol: { minReaderVersion: 1 } }, { metaData: { ...metaDataOf(table), version, ...extent } }];
}

export function metaDataOf({ id, name, schemaString }: SharedTable): object {
  const configuration = { enableChangeDataFeed: "true" };
  return { id, name: name.table, format: { provider: "parquet" }, schemaString, partitionColumns: [], configuration };
}

export function linesOf(lines: readonly object[]): string {
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

export function totalSize(files: SharedTable["files"]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}
