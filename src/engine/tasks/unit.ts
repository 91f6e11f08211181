import type { Extract, ExtractRequest } from "../../ports/table-source.js";
import type { EntityConnections } from "../connections/entity-connections.js";
import { type CopyResult, type CopyUnit, copyUnit } from "./copy.js";
import type { Deadline } from "./deadline.js";
import { type ReadUnit, type ReadUnitResult, readUnit } from "./read.js";

/** One snapshot of a table, or of a slice of it, to turn into typed Parquet. */
export interface ExtractUnit extends Omit<ExtractRequest, "folder"> {
  readonly kind: "extract";
}

/** A piece of a plan's work. It is plain data, as its result is, needs no state, and can be done again. */
export type Unit = CopyUnit | ReadUnit | ExtractUnit;

interface Results {
  readonly copy: CopyResult;
  readonly read: ReadUnitResult;
  readonly extract: Extract;
}

export type ResultOf<Work extends Unit> = Results[Work["kind"]];

export interface UnitOptions {
  /** Where Parquet goes. Default: the workbench's folder. */
  readonly folder?: string;
  /** On a worker: no file is written to the share once this has passed. */
  readonly deadline?: Deadline;
}

/** Does a unit in this process, whether that is the coordinator or a worker. */
export function runUnit<Work extends Unit>(
  connections: EntityConnections,
  unit: Work,
  options?: UnitOptions,
): Promise<ResultOf<Work>>;
export async function runUnit(
  connections: EntityConnections,
  unit: Unit,
  options: UnitOptions = {},
): Promise<ResultOf<Unit>> {
  if (unit.kind === "copy") return copyUnit(connections, unit, options.deadline);
  const folder = options.folder ?? (await connections.bench()).folder;
  if (unit.kind === "read") return readUnit(connections, unit, folder);
  return (await connections.sourceTables()).extract(connections.route.location, { ...unit, folder });
}

/** Returns a result with each Parquet path replaced by what `move` returns for it. Files are moved one at a time. */
export async function withPartsMoved<Result extends ResultOf<Unit>>(
  result: Result,
  move: (from: string, index: number) => Promise<string>,
): Promise<Result> {
  if (!("parts" in result)) return result;
  const parts: unknown[] = [];
  for (const [index, part] of result.parts.entries()) {
    parts.push(typeof part === "string" ? await move(part, index) : { ...part, path: await move(part.path, index) });
  }
  if (!("spellings" in result) || !result.spellings) return { ...result, parts };
  const spellings: unknown[] = [];
  for (const [index, part] of result.spellings.entries()) {
    spellings.push({ ...part, path: await move(part.path, parts.length + index) });
  }
  return { ...result, parts, spellings };
}
