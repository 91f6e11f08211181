import { randomUUID } from "node:crypto";
import type { Add, ChangeFeed, LogAction, Stamp } from "./actions.js";
import type { FileSet } from "./data-files.js";
import { nameOf, PROTOCOL, type Snapshot } from "./snapshot.js";
import { propertiesFor } from "./statistics.js";
import { schemaStringOf, storedColumns } from "./types.js";

/**
 * The `appId` of Freshet's `txn` actions. They carry the table's version, so any Delta client can tell how far Freshet
 * has got.
 */
const APP_ID = "freshet";

/** How each kind of commit appears in a table's history. */
const OPERATIONS = {
  sync: "WRITE",
  publish: "CREATE OR REPLACE TABLE AS SELECT",
  compact: "OPTIMIZE",
  fence: "VACUUM START",
  remove: "DELETE",
} as const;

export type Operation = keyof typeof OPERATIONS;

export interface CommitStep {
  readonly operation: Operation;
  readonly target: string;
  readonly stamp: Stamp;
  /** All of the table's rows afterwards. */
  readonly rows: FileSet;
  /** Absent if the change data feed is not to have the commit. */
  readonly changeFeed?: ChangeFeed;
}

/** The actions of the commit that follows `before`, or of a table's first commit if there is no `before`. */
export function actionsFor(before: Snapshot | undefined, step: CommitStep): LogAction[] {
  const { operation, target, stamp, rows, changeFeed } = step;
  const now = Date.now();
  const dataChange = operation !== "compact";
  const held = new Map([...(before?.files.values() ?? [])].map((add) => [nameOf(add.path), add]));
  const added: Add[] = [];
  for (const { path, size, modificationTime, stats } of rows.files) {
    const known = held.get(path);
    held.delete(path);
    if (!known) added.push({ path, partitionValues: {}, size, modificationTime, dataChange, stats });
    else if (stats !== (known.stats ?? undefined)) added.push({ ...known, dataChange: false, stats });
  }
  const removed = [...held.values()];

  const actions: LogAction[] = [
    {
      commitInfo: {
        timestamp: now,
        operation: OPERATIONS[operation],
        operationParameters: {},
        engineInfo: "Freshet",
        // Makes the bytes differ from any racing writer's, as `writeIfAbsent` requires.
        txnId: randomUUID(),
        freshet: stamp,
        changeFeed,
      },
    },
  ];
  if (!before) actions.push({ protocol: PROTOCOL });
  const schemaString = schemaStringOf(rows.columns);
  if (operation === "publish" || (operation === "sync" && schemaString !== before?.metaData.schemaString)) {
    const { id = randomUUID(), createdTime = now } = before?.metaData ?? {};
    const format = { provider: "parquet", options: {} };
    const configuration = propertiesFor(storedColumns(rows.columns));
    const metaData = { id, name: target, format, schemaString, partitionColumns: [], createdTime, configuration };
    actions.push({ metaData });
  }
  actions.push({ txn: { appId: APP_ID, version: (before?.version ?? -1) + 1, lastUpdated: now } });
  for (const { path, size, partitionValues } of removed) {
    const file = { extendedFileMetadata: true, partitionValues: partitionValues ?? {}, size };
    actions.push({ remove: { path, deletionTimestamp: now, dataChange, ...file } });
  }
  return [...actions, ...added.map((add) => ({ add }))];
}
