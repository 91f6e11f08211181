import { expect, test } from "vitest";
import { findRestart } from "../../../src/domain/log-order.js";
import { LogMarks } from "../../../src/workbench/read/debezium/log-marks.js";
import { logPlace } from "../../../src/workbench/read/debezium/log-position.js";
import { postgres } from "../../support/debezium.js";

const mysql = (pos, server_id = 1, name = "bin") => ({ file: `${name}.000001`, pos, server_id });
const sqlServer = (n) => ({ commit_lsn: `00000027:0000000${n}:0001` });
const mapOf = (object) => new Map(Object.entries(object).map(([key, value]) => [key, String(value)]));

/** The line at which a new log starts. An event is its source, the seconds when it was made and sent, and `r` for a read. */
function restartIn(events, perFile) {
  const files = new Map();
  for (const [at, [source, made, sent, op]] of events.entries()) {
    const [event, timed] = [{ ts_ms: sent * 1000 }, { ...source, ts_ms: made * 1000 }].map(mapOf);
    const file = Math.floor(at / perFile);
    const { mark } = logPlace({ event, source: timed, isRead: op === "r", line: at + 1 }, []);
    if (!files.has(file)) files.set(file, new LogMarks());
    if (mark) files.get(file).add(mark);
  }
  return findRestart([...files.values()].reverse().flatMap(({ marks }) => marks))?.later.line;
}

// biome-ignore format: a case to a line
test.each([
  ["a failover", 2, [[mysql(900), 10, 10], [mysql(4, 2), 20, 20]]],
  ["a move to a replica within a second", 2, [[mysql(900), 10, 50], [mysql(4, 1, "other"), 10, 60]]],
  ["a log that is reset", 2, [[mysql(900), 10, 10], [mysql(4), 20, 20]]],
  ["a new log that overtakes the old", 2, [[postgres(50, 40), 10, 10], [postgres(5, 4), 20, 20], [postgres(90, 80), 30, 30]]],
  ["a new log that follows at once", 2, [[sqlServer(9), 10, 10], [sqlServer(1), 10.5, 10.5], [sqlServer(2), 12, 12]]],
  ["a snapshot of a new log", 2, [[postgres(90), 10, 10, "r"], [postgres(5), 20, 20, "r"]]],
  ["a failover to a higher position", undefined, [[mysql(4), 10, 10], [mysql(900, 2), 20, 20]]],
  ["a replay", undefined, [[postgres(5, 4), 10, 10], [postgres(9, 8), 20, 20], [postgres(5, 4), 10, 30]]],
  ["a replay past a long statement", undefined, [[mysql(4), 20, 20], [mysql(9), 10, 21], [mysql(4), 20, 30]]],
  ["a long transaction", undefined, [[postgres(50, 40), 10, 10], [postgres(5, 55), 20, 20]]],
  ["a long transaction without `sequence`", undefined, [[{ lsn: 50 }, 10, 10], [{ lsn: 5 }, 200, 200]]],
  ["a transaction that was open during a snapshot", undefined, [[postgres(90), 20, 20, "r"], [postgres(5), 15, 30]]],
  ["a snapshot at the last commit", undefined, [[sqlServer(5), 10, 10], [sqlServer(5), 20, 20, "r"]]],
  ["a snapshot between changes", undefined, [[postgres(5, 4), 10, 10], [postgres(90, 6), 20, 20, "r"], [postgres(8, 6), 15, 30]]],
  ["an incremental snapshot", undefined, [[mysql(9), 10, 10], [{ ...mysql(4), snapshot: "incremental" }, 20, 20, "r"]]],
])("%s starts a new log at line %s, in one file or in several", (_name, line, events) => {
  expect([restartIn(events, 1), restartIn(events, 9)]).toEqual([line, line]);
});
