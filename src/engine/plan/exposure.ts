import type { SpillMap } from "../../../state/spill-map.js";
import { asNamedIn } from "../../domain/changed-names.js";
import type { Definition } from "../../domain/definition.js";
import { isWhereWithin, type Where } from "../../domain/entitlement.js";
import { type Excluded, isAnyExcluded } from "../../domain/excluded.js";
import { type Exposure, exposureOf, unfinishedRemoval } from "../../domain/exposure.js";
import type { Generation } from "../../domain/generation.js";
import { areGlobsWithin } from "../../domain/globs.js";
import { isDelivered, type LedgerRecord } from "../../domain/ledger.js";
import { listed } from "../../domain/phrases.js";
import { definitionsBehind } from "../../domain/pruning.js";
import { keyUnder } from "../../domain/relocation.js";
import { decidable, excludedColumns, undecidable, unmaskedColumns } from "../../domain/retention.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import { ambiguousFilters } from "../../domain/spelling.js";
import { withdrawnBy } from "../../domain/withdrawal.js";
import type { EntityRecords, Workspace } from "../entity/job-parts.js";
import type { Pruner } from "../pipeline/target.js";
import { withArchivedColumns } from "./archived-columns.js";

/** What a live generation holds that the config excludes. */
export interface ExcludedData extends Excluded {
  readonly records: SpillMap<LedgerRecord>;
  /** The generation, with any columns that only the archive has for deciding `where`. */
  readonly held: Generation;
  /** Why there may be more rows, which only the source can tell. */
  readonly obstacle: string | undefined;
}

/**
 * What consumers can still read although the config excludes it, or null. It reads the share only if an edit may have
 * excluded something.
 */
export async function findExposure(
  job: EntityRecords & Workspace,
  pruner: Pruner,
  { live, definition }: EntitySnapshot,
): Promise<Exposure | null> {
  if (!live) return null;
  const { files, rows, columns, unmasked, obstacle, records } = await findExcluded(
    job,
    live,
    asNamedIn(live, definition),
    (...args) => pruner.countRows(...args).catch(() => null),
  );
  const excluded = { files, rows: obstacle ? null : rows, columns, ...(unmasked && { unmasked }) };
  const isWithdrawn = withdrawnBy(live.definition, definition);
  let needsPrune = false;
  for (const { key } of records) needsPrune ||= !isWithdrawn(key);
  if (isAnyExcluded(excluded)) return exposureOf(job.names, excluded, { obstacle, needsPrune });
  const isCutOff = job.state.entities.note(job.id, "eraseDue") !== undefined && !job.state.leases.holder(job.id);
  return isCutOff ? unfinishedRemoval(job.names) : null;
}

/** Finds the live files, rows and columns that the `current` definition excludes. `isExcluded` may tell the files instead. */
export async function findExcluded(
  job: EntityRecords & Workspace,
  live: Generation,
  current: Definition,
  countRows: (live: Generation, files: SpillMap<LedgerRecord>, where: Where) => Promise<number | null>,
  isExcluded?: (key: string) => boolean,
): Promise<ExcludedData> {
  const records = await excludedFiles(job, live, current, isExcluded);
  const held = withArchivedColumns(job, live, current.where);
  const { where, unread } = rowsInDoubt(job, held, current);
  const ambiguous = live.rows > 0 ? ambiguousFilters(held, current.where) : [];
  const lacked =
    unread.length > 0 ? listed(unread) : ambiguous.length > 0 ? `the spelling of ${listed(ambiguous)}` : undefined;
  let files = 0;
  for (const record of records) files += isDelivered(record) ? 1 : 0;
  const unmasked = unmaskedColumns(live, current);
  return {
    records,
    files,
    held,
    rows: await countRows(held, records, where),
    columns: excludedColumns(live, current),
    ...(unmasked.length > 0 && { unmasked }),
    obstacle: lacked && `The delivered rows lack ${lacked}, so only the source can tell which of them where admits.`,
  };
}

/** The part of `where` that live rows may fail, and its columns that they lack. Both are empty unless it has narrowed. */
export function rowsInDoubt(
  job: EntityRecords,
  live: Generation,
  { where }: Definition,
): { readonly where: Where; readonly unread: string[] } {
  if (everyUsedDefinition(job, live, (used) => isWhereWithin(used.where, where))) return { where: {}, unread: [] };
  return { where: decidable(live, where), unread: live.rows > 0 ? undecidable(live, where) : [] };
}

async function excludedFiles(
  job: EntityRecords & Workspace,
  live: Generation,
  current: Definition,
  isExcluded?: (key: string) => boolean,
): Promise<SpillMap<LedgerRecord>> {
  const records = job.spillMap<LedgerRecord>();
  const isSamePlace = live.definition.sourceLocation === current.sourceLocation;
  if (isSamePlace && everyUsedDefinition(job, live, (used) => areGlobsWithin(used.globs, current.globs)))
    return records;
  const keyNow = keyUnder(live.definition, current);
  for await (const page of job.state.ledger(live.id).pages()) {
    for (const record of page) if (isExcluded?.(record.key) ?? keyNow(record.key) === undefined) records.add(record);
  }
  return records;
}

/**
 * Whether a test holds for every definition that live data was delivered under. False once a dismissal has forgotten
 * those definitions.
 */
function everyUsedDefinition(
  { state, id }: EntityRecords,
  live: Generation,
  test: (used: Definition) => boolean,
): boolean {
  if (state.entities.note(id, "exposed") !== undefined) return false;
  return definitionsBehind(live.definition, state.generations.evidence(live.id)).every(test);
}
