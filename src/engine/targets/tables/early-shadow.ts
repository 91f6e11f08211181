import { isKeyed } from "../../../domain/definition.js";
import { filtersRows, selectsAll } from "../../../domain/entitlement.js";
import { onlyWidens } from "../../../domain/run-spec.js";
import { FILE_COLUMNS } from "../../../domain/schema.js";
import { leavesTombstones } from "../../../domain/screen.js";
import type { Column } from "../../../domain/type-model.js";
import type { Batch } from "../../../ports/table-share.js";
import { columnDefinitions } from "../../../workbench/rows/conform.js";
import type { Attempt } from "../../pipeline/attempt.js";
import type { EarlyShadow, NewSegment } from "../../pipeline/rows.js";
import type { TableWrite } from "./checked.js";
import { storeShadow } from "./shadow.js";
import type { ShareTable } from "./share-table.js";

/** See `FillEarly`. The shadow is stored first, so that a later run drops it if this one is killed. */
export async function fillEarlyShadow(
  { job, table, attempt }: TableWrite,
  segments: AsyncIterable<NewSegment>,
): Promise<EarlyShadow | undefined> {
  const { share, name: target } = table;
  if (!share.fill || !job.lease || !showsEveryValue(attempt) || leavesTombstones(job.archive.screen)) return undefined;
  try {
    const iterator = segments[Symbol.asyncIterator]();
    const first = await iterator.next();
    if (first.done) return undefined;
    const own = first.value.columns;
    const columns = [...own, ...FILE_COLUMNS];
    const paths: string[] = [];
    async function* fetched(): AsyncGenerator<string> {
      for (let next: IteratorResult<NewSegment> = first; !next.done; next = await iterator.next()) {
        // The shadow then lacks these files, so `usableEarlyShadow` drops it.
        if (!areAlike(next.value.columns, own)) return;
        for (const path of (await job.archive.files.fetch(new Set([next.value.id]))).values()) {
          paths.push(path);
          yield path;
        }
      }
    }
    const { id } = storeShadow(job, { definition: attempt.spec.definition, columns, withheld: [], masked: {} }, []);
    await share.create({ target, generation: id }, columns);
    await share.fill({ target, generation: id }, columns, fetched());
    return { id, columns, paths };
  } catch (error) {
    // The usual load follows, and reports any fault that lasts. A pause or a bad file ends up here too.
    job.log.debug({ ...job.names, cause: job.failure(error).message }, "stopped loading while reading");
    return undefined;
  }
}

/** Gives the early shadow if it holds just what `batch` would put in a new one. Otherwise its table is dropped. */
export async function usableEarlyShadow(
  table: ShareTable,
  early: EarlyShadow | undefined,
  batch: Batch,
): Promise<EarlyShadow | undefined> {
  if (!early) return undefined;
  const shadow = { target: table.name, generation: early.id };
  const loaded = new Set(early.paths);
  const hasSameFiles = early.paths.length === batch.insert.length && batch.insert.every((path) => loaded.has(path));
  if (hasSameFiles && areAlike(early.columns, batch.columns) && (await table.share.tally(shadow)).rows === batch.rows) {
    // The share records the columns, whose types may since have seen more digits.
    await table.share.apply(shadow, { ...batch, insert: [], rows: 0 });
    return early;
  }
  await table.drop(early.id);
  return undefined;
}

/** Whether the attempt builds a shadow with every row and every column of the files that it reads. */
function showsEveryValue({ snapshot, spec }: Attempt): boolean {
  const { definition } = spec;
  const { pattern, snapshots } = definition;
  const isSelective = isKeyed(pattern) || filtersRows(definition) || !selectsAll(definition) || snapshots.length > 0;
  return (
    !isSelective &&
    Object.keys({ ...definition.mask, ...definition.rename }).length === 0 &&
    !onlyWidens(snapshot, spec)
  );
}

function areAlike(some: readonly Column[], others: readonly Column[]): boolean {
  return (
    columnDefinitions(some) === columnDefinitions(others) &&
    some.every(({ type }, at) => type.kind === others[at]?.type.kind)
  );
}
