import { rm, writeFile } from "node:fs/promises";
import { writingTo } from "../../src/domain/errors.js";
import { isAboutTheFile } from "../../src/workbench/session/faults.js";
import { literal, parquet, pathList } from "../../src/workbench/sql/sql.js";
import { formatActions, type LogAction, parseActions } from "./actions.js";
import type { StoreFolder } from "./folder.js";
import { checkpointKey, LAST_CHECKPOINT } from "./layout.js";
import { nameOf, type Snapshot } from "./snapshot.js";

const STRINGS = "MAP(VARCHAR, VARCHAR)";

/** The columns of a classic checkpoint. */
const COLUMNS = {
  txn: "STRUCT(appId VARCHAR, version BIGINT, lastUpdated BIGINT)",
  add: `STRUCT(path VARCHAR, partitionValues ${STRINGS}, size BIGINT, modificationTime BIGINT, dataChange BOOLEAN,
    stats VARCHAR, tags ${STRINGS})`,
  remove: `STRUCT(path VARCHAR, deletionTimestamp BIGINT, dataChange BOOLEAN, extendedFileMetadata BOOLEAN,
    partitionValues ${STRINGS}, size BIGINT)`,
  metaData: `STRUCT(id VARCHAR, name VARCHAR, description VARCHAR, format STRUCT(provider VARCHAR, options ${STRINGS}),
    schemaString VARCHAR, partitionColumns VARCHAR[], createdTime BIGINT, configuration ${STRINGS})`,
  protocol: `STRUCT(minReaderVersion INTEGER, minWriterVersion INTEGER, readerFeatures VARCHAR[],
    writerFeatures VARCHAR[])`,
};

/** Undefined when the files aren't a checkpoint. */
export async function readCheckpoint(folder: StoreFolder, parts: readonly string[]): Promise<LogAction[] | undefined> {
  const bench = await folder.session.bench();
  const paths = await Promise.all(parts.map((name) => folder.pathOf(name)));
  const rows = await bench
    .query<{ line: string }>(`SELECT CAST(to_json(action) AS VARCHAR) AS line FROM ${parquet(paths)} AS action`)
    .catch(async (error: unknown) => {
      // The error may not mean damage: these calls throw if the work was interrupted, or a clean-up removed a part.
      await bench.pause();
      for (const name of parts) await folder.pathOf(name);
      if (!isAboutTheFile(error)) throw error;
    });
  // The local copies aren't kept, since a table that is removed and made again has other checkpoints under the same
  // names.
  for (const name of parts) await folder.session.forget(folder.place + name);
  return rows ? parseActions(rows.map(({ line }) => line)) : undefined;
}

/**
 * `present` has the names in the table's folder. A `remove` action stays in the checkpoint for as long as its file is
 * there.
 */
export async function writeCheckpoint(
  folder: StoreFolder,
  snapshot: Snapshot,
  present: ReadonlySet<string>,
): Promise<void> {
  const { version, protocol, metaData } = snapshot;
  const removed = [...snapshot.removed.values()].filter(({ path }) => present.has(nameOf(path) ?? ""));
  const actions: LogAction[] = [
    { protocol },
    { metaData },
    ...[...snapshot.transactions.values()].map((txn) => ({ txn })),
    ...[...snapshot.files.values()].map((add) => ({ add: { ...add, dataChange: false } })),
    ...removed.map((remove) => ({ remove: { ...remove, dataChange: false } })),
  ];
  const bench = await folder.session.bench();
  const [lines, path] = [bench.scratchPath("json"), bench.scratchPath("parquet")];
  await writingTo(bench.folder, writeFile(lines, formatActions(actions)));
  const columns = Object.entries(COLUMNS).map(([name, type]) => `${literal(name)}: ${literal(type)}`);
  const options = `format = 'newline_delimited', hive_partitioning = false, columns = {${columns.join(", ")}}`;
  await bench.write(`FROM read_json(${pathList([lines])}, ${options})`, path);
  await rm(lines);
  const sizeInBytes = await folder.take(path, checkpointKey(version));
  await folder.session.forget(folder.place + checkpointKey(version));
  const pointer = { version, size: actions.length, sizeInBytes, numOfAddFiles: snapshot.files.size };
  await folder.writeText(LAST_CHECKPOINT, JSON.stringify(pointer));
}
