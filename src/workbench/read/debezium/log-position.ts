import { type LogMark, restartPrefix } from "../../../domain/log-order.js";
import { type JsonObject, textAt } from "../json/json-tree.js";

/** Hexadecimal digits in each part of a position. SQL Server's and Db2's log sequence numbers need more than the others'. */
const DIGITS = { usual: 16, long: 32 } as const;

/** An event's place in its database's log. */
export interface LogPlace {
  /** Text that sorts in the order of the changes to any one row. A snapshot's read sorts before a change at the same point. */
  readonly position: string;
  /** How much of the log the row reflects, in the same form. It is above `position` for a read that changes must outrank. */
  readonly upTo: string;
  /** Absent if the event has no time, and for a read of an incremental snapshot, which is sent between changes. */
  readonly mark?: LogMark;
  /** False for a snapshot's read whose `source` has no position. It sorts before every other event of its log. */
  readonly isKnown: boolean;
}

type Numbers = readonly (bigint | undefined)[];

/** What a connector's `source` says of a position. */
interface Coordinates {
  readonly point: Numbers;
  /** Orders the events at one point. */
  readonly within: Numbers;
  readonly kind: LogMark["kind"];
  readonly digits?: number;
  /** The point that ranks the event, if that isn't `point`. */
  readonly rankedAt?: Numbers;
  readonly server?: string;
}

export interface PlacedEvent {
  readonly event: JsonObject;
  readonly source: JsonObject;
  readonly isRead: boolean;
  readonly line: number;
}

/** `restarts` are the instants of `logRestarts`, in order. Undefined for a change whose `source` has no position. */
export function logPlace(
  { event, source, isRead, line }: PlacedEvent,
  restarts: readonly number[],
): LogPlace | undefined {
  const stage = textAt(source, "snapshot");
  const isIncremental = stage === "incremental";
  const { point, rankedAt = point, within, kind, digits, server } = coordinatesOf(source, isRead && !isIncremental);
  const [own, ranked, rest] = [point, rankedAt, [isRead ? 0n : 1n, ...within]].map((parts) => written(parts, digits));
  const isKnown = own !== undefined && rest !== undefined;
  if (!isKnown && !isRead) return undefined;

  const sentAt = timeAt(event);
  const madeAt = timeAt(source) ?? (isRead ? sentAt : undefined);
  const restart = restarts.findLast((instant) => instant <= (sentAt ?? madeAt ?? 0));
  const log = restart === undefined ? "" : `${restartPrefix(restart)}-`;
  const position = isKnown ? `${log}${ranked}-${rest}` : `${log}0`;
  const mark =
    madeAt === undefined || isIncremental
      ? undefined
      : {
          line,
          position,
          point: isKnown ? `${log}${ranked}` : position,
          madeAt,
          sentAt,
          server,
          kind: isRead ? ("read" as const) : kind,
          ...(isRead && stage?.startsWith("last") && { isLast: true as const }),
        };
  return { position, upTo: isKnown ? `${log}${own}-${rest}` : position, mark, isKnown };
}

function coordinatesOf(source: JsonObject, isWholeSnapshot: boolean): Coordinates {
  const number = (key: string): bigint | undefined => wholeNumber(textAt(source, key));
  if (source.has("commit_lsn")) {
    const [commit, change = 0n] = ["commit_lsn", "change_lsn"].map((key) => sequenceNumber(textAt(source, key)));
    return { point: [commit], within: [change, number("event_serial_no") ?? 0n], kind: "commit", digits: DIGITS.long };
  }
  if (source.has("scn")) {
    const [commit, scn] = [number("commit_scn"), number("scn")];
    return { point: [commit ?? scn], within: [scn], kind: commit === undefined ? "earlyPosition" : "earlyTime" };
  }
  if (source.has("pos")) {
    const [, name, file] = /^(.*)\.(\d+)$/.exec(textAt(source, "file") ?? "") ?? [];
    // A snapshot's rows have the server id 0.
    const server = isWholeSnapshot ? undefined : `${number("server_id") ?? ""} ${name}`;
    return { point: [wholeNumber(file), number("pos")], within: [number("row") ?? 0n], kind: "earlyTime", server };
  }
  // In PostgreSQL, `lsn` is where a change was written, which may be long before its commit. `sequence` starts with the
  // last commit that was streamed before it, or with null for the connector's first transaction.
  const sequence = textAt(source, "sequence");
  const [lastCommit = 0n, current] = (sequence?.split(",") ?? []).map((part) => wholeNumber(/\d+/.exec(part)?.[0]));
  const lsn = number("lsn") ?? current;
  return {
    point: [lsn !== undefined && lsn < lastCommit ? lastCommit : lsn],
    within: [lsn],
    kind: sequence === undefined ? "earlyPosition" : "commit",
    // A transaction that was open during a snapshot has a lower `lsn`, so all that is streamed later must outrank the read.
    rankedAt: isWholeSnapshot ? [lastCommit] : undefined,
  };
}

/** Some connectors write 0 for a time that they don't know. */
function timeAt(object: JsonObject): number | undefined {
  return Number(wholeNumber(textAt(object, "ts_ms"))) || undefined;
}

function written(parts: Numbers, digits: number = DIGITS.usual): string | undefined {
  if (parts.includes(undefined)) return undefined;
  return parts.map((part) => part?.toString(16).padStart(digits, "0")).join("-");
}

function wholeNumber(text: string | undefined): bigint | undefined {
  return text !== undefined && /^\d+$/.test(text) ? BigInt(text) : undefined;
}

/** Reads `00000027:00000758:0005`. */
function sequenceNumber(text: string | undefined): bigint | undefined {
  return text !== undefined && /^[\da-f]+(:[\da-f]+)+$/i.test(text)
    ? BigInt(`0x${text.replaceAll(":", "")}`)
    : undefined;
}
