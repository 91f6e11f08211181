import { z } from "zod";

const strings = z.record(z.string(), z.string().nullable());

/** What Freshet adds to the `commitInfo` of each of its commits. An earlier release's may have more fields. */
const stamp = z.looseObject({ mark: z.string() });

const changeFile = z.object({ path: z.string(), size: z.number() });

/**
 * In the `commitInfo` of a commit that the change data feed has. Without `files`, its changes are the data files that it
 * adds and removes. Delta's own `cdc` actions would need writer version 4.
 */
const changeFeed = z.object({ files: z.array(changeFile).optional() });

const protocol = z.object({
  minReaderVersion: z.number(),
  minWriterVersion: z.number(),
  readerFeatures: z.array(z.string()).nullish(),
  writerFeatures: z.array(z.string()).nullish(),
});

const metaData = z.object({
  id: z.string(),
  name: z.string().nullish(),
  description: z.string().nullish(),
  format: z.object({ provider: z.string(), options: strings.nullish() }),
  schemaString: z.string(),
  partitionColumns: z.array(z.string()),
  createdTime: z.number().nullish(),
  configuration: strings.nullish(),
});

const add = z.object({
  path: z.string(),
  partitionValues: strings.nullish(),
  size: z.number(),
  modificationTime: z.number(),
  dataChange: z.boolean(),
  stats: z.string().nullish(),
  tags: strings.nullish(),
});

const remove = z.object({
  path: z.string(),
  deletionTimestamp: z.number().nullish(),
  dataChange: z.boolean(),
  extendedFileMetadata: z.boolean().nullish(),
  partitionValues: strings.nullish(),
  size: z.number().nullish(),
});

const txn = z.object({ appId: z.string(), version: z.number(), lastUpdated: z.number().nullish() });

/** A line of a commit, or a row of a checkpoint. The protocol has readers ignore whatever they don't know. */
const action = z.object({
  commitInfo: z
    .looseObject({ freshet: stamp.optional(), changeFeed: changeFeed.optional().catch(undefined) })
    .nullish(),
  protocol: protocol.nullish(),
  metaData: metaData.nullish(),
  txn: txn.nullish(),
  add: add.nullish(),
  remove: remove.nullish(),
});

export type Stamp = z.output<typeof stamp>;
export type ChangeFile = z.output<typeof changeFile>;
export type ChangeFeed = z.output<typeof changeFeed>;
export type Protocol = z.output<typeof protocol>;
export type MetaData = z.output<typeof metaData>;
export type Add = z.output<typeof add>;
export type Remove = z.output<typeof remove>;
export type Txn = z.output<typeof txn>;
export type LogAction = z.output<typeof action>;

/** Undefined when a line isn't an action. */
export function parseActions(lines: readonly string[]): LogAction[] | undefined {
  try {
    return lines.filter((line) => line.trim() !== "").map((line) => action.parse(JSON.parse(line)));
  } catch {
    return undefined;
  }
}

export function formatActions(actions: readonly LogAction[]): string {
  return actions.map((one) => `${JSON.stringify(one)}\n`).join("");
}

/** Whether an action leaves the rows, the schema and the protocol unchanged, as all those of OPTIMIZE and VACUUM do. */
export function isMaintenance({ add, remove, metaData, protocol }: LogAction): boolean {
  return !add?.dataChange && !remove?.dataChange && !metaData && !protocol;
}
