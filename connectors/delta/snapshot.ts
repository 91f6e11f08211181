import type { Add, LogAction, MetaData, Protocol, Remove, Txn } from "./actions.js";

/** The protocol of Freshet's own tables. It needs no feature that a reader could lack. */
export const PROTOCOL: Protocol = { minReaderVersion: 1, minWriterVersion: 2 };

/** Features that ask nothing of a writer once it has replaced the schema and the table's properties. */
const HARMLESS = ["appendOnly", "invariants", "checkConstraints", "changeDataFeed", "generatedColumns", "timestampNtz"];

/** A table's state at one version. Files are keyed by their paths as the log spells them. */
export interface Snapshot {
  readonly version: number;
  readonly protocol: Protocol;
  readonly metaData: MetaData;
  readonly files: ReadonlyMap<string, Add>;
  readonly removed: ReadonlyMap<string, Remove>;
  readonly transactions: ReadonlyMap<string, Txn>;
}

/** The state after some actions. Undefined when it would lack a protocol or a schema. */
export function replay(
  before: Snapshot | undefined,
  actions: readonly LogAction[],
  version: number,
): Snapshot | undefined {
  let { protocol, metaData } = before ?? {};
  const files = new Map(before?.files);
  const removed = new Map(before?.removed);
  const transactions = new Map(before?.transactions);
  for (const action of actions) {
    const { add, remove, txn } = action;
    protocol = action.protocol ?? protocol;
    metaData = action.metaData ?? metaData;
    if (txn) transactions.set(txn.appId, txn);
    if (add) {
      files.set(add.path, add);
      removed.delete(add.path);
    }
    if (remove) {
      files.delete(remove.path);
      removed.set(remove.path, remove);
    }
  }
  return protocol && metaData && { version, protocol, metaData, files, removed, transactions };
}

/** What a table needs that Freshet can't do, if anything. */
export function unsupported({ protocol, metaData }: Snapshot): string | undefined {
  const { minReaderVersion: reader, minWriterVersion: writer } = protocol;
  const features = new Set([...(protocol.readerFeatures ?? []), ...(protocol.writerFeatures ?? [])]);
  const lacking = [...features].filter((feature) => !HARMLESS.includes(feature));
  if (lacking.length > 0) return `it needs ${lacking.join(", ")}`;
  if (![1, 3].includes(reader) || (writer > 4 && writer !== 7)) {
    return `it needs reader version ${reader} and writer version ${writer}`;
  }
  return metaData.configuration?.["delta.appendOnly"]?.toLowerCase() === "true" ? "it is append-only" : undefined;
}

/** Turns a path from the log into a name within the table's folder. Undefined for a path that leads elsewhere. */
export function nameOf(path: string): string | undefined {
  try {
    const name = decodeURIComponent(path);
    return /^([a-z][\w+.-]*:|\/)/i.test(path) || name.split("/").includes("..") ? undefined : name;
  } catch {
    return undefined;
  }
}
