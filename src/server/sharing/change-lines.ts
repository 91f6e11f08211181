import type { HonoRequest } from "hono";
import { parseInstant } from "../../domain/instant.js";
import { type ChangesRequest, Denial, type FeedPoint, type SharedChanges } from "../../index.js";
import { headLines, linesOf, metaDataOf } from "./table-lines.js";

export function changesRequestOf(request: HonoRequest): ChangesRequest {
  const [start, end] = [pointOf(request, "starting"), pointOf(request, "ending")];
  if (!start) throw new Denial("invalid", "Give startingVersion or startingTimestamp.");
  const isBackwards =
    end &&
    ("version" in start ? "version" in end && end.version < start.version : "time" in end && end.time < start.time);
  if (isBackwards) throw new Denial("invalid", "The end of the range is before its start.");
  return { start, end };
}

function pointOf(request: HonoRequest, side: "starting" | "ending"): FeedPoint | undefined {
  const [version, timestamp] = [request.query(`${side}Version`), request.query(`${side}Timestamp`)];
  if (version !== undefined && timestamp !== undefined)
    throw new Denial("invalid", `Give ${side}Version or ${side}Timestamp, not both.`);
  if (version !== undefined) {
    if (!/^\d{1,15}$/.test(version)) throw new Denial("invalid", `${side}Version must be a whole number.`);
    return { version: Number(version) };
  }
  if (timestamp === undefined) return undefined;
  const time = parseInstant(timestamp, "UTC");
  if (time === undefined) throw new Denial("invalid", `${side}Timestamp must be like 2026-01-31T12:00:00Z.`);
  return { time };
}

/** The Python client can't read a second `metaData`, so earlier schemas are sent only to a client that asks for them. */
export function changeLines(table: SharedChanges, request: HonoRequest): string {
  const withSchemas = request.query("includeHistoricalMetadata")?.toLowerCase() === "true";
  const lines = table.commits.flatMap(({ version, committedAt: timestamp, schemaString, files }) => [
    ...(withSchemas && schemaString ? [{ metaData: { ...metaDataOf(table), schemaString, version } }] : []),
    ...files.map((file) => ({
      [file.kind]: {
        url: table.urlOf(file),
        id: file.id,
        partitionValues: {},
        size: file.size,
        version,
        timestamp,
        expirationTimestamp: table.expiresAt,
      },
    })),
  ]);
  return linesOf([...headLines(table, table.version), ...lines]);
}
