import type { Change } from "../../../../state/intents.js";
import { changedFields } from "../../../domain/definition.js";
import { hasName, isSelected } from "../../../domain/entitlement.js";
import type { Generation, Position } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { isEmpty } from "../../../domain/plan.js";
import { type Evidence, mixedData } from "../../../domain/reasons.js";
import { deselectedDetails, excludedColumns, withheldOf } from "../../../domain/retention.js";
import { columnNamed, isAdded } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { Commit } from "../../../ports/table-share.js";
import { buildBatch, type Existing } from "../../../workbench/rows/batch.js";
import { commit } from "../../commit/commit.js";
import { guardRows } from "../../sources/rows/rollback-checks.js";
import { checkNamedColumns, type TableRun } from "../../table-rules/named-columns.js";
import { schemaEvents } from "./schema-events.js";

interface Read {
  readonly columns: readonly Column[];
}

/** What a sync has read. */
export interface Increment {
  /** The table's columns afterwards. */
  readonly columns: readonly Column[];
  readonly parts: readonly (Read & { readonly path: string })[];
  /** From a table source. */
  readonly position?: Position;
  /** From a source of files. */
  readonly files?: {
    readonly records: Iterable<LedgerRecord>;
    readonly rewritten?: Existing["rewritten"];
    readonly evidence: readonly Evidence[];
    /** How many the baseline's globs don't select. */
    readonly newlySelected: number;
  };
}

/** Ends a sync: picks the winners and commits them to the live table as one batch. Returns how many rows that has. */
export async function applyToLive(run: TableRun, live: Generation, increment: Increment): Promise<number> {
  const { job, table, attempt, forecast } = run;
  const { definition } = attempt.spec;
  const { columns, parts, files, position = live.position } = increment;
  checkNamedColumns(run, columns);
  const { batch, rowsAfter, flagged, written } = await buildBatch(await job.bench(), {
    definition,
    columns,
    incoming: { rows: parts.map(({ path }) => path), tombstones: [] },
    read: files ? undefined : parts[0]?.columns,
    existing: { ...live, rewritten: files?.rewritten, held: (keys) => table.holdings(live, keys) },
  });
  guardRows(run, rowsAfter, flagged);
  const withheld = withheldOf(definition, columns, live);
  if (attempt.dryRun) {
    await table.share.check?.(table.name, { ...batch, withheld });
    return written;
  }
  if (!files && written + batch.changes.length === 0 && rowsAfter === live.rows) {
    // The cursor moves past rows that the baseline might have admitted.
    const passed = mixedData(live.definition, definition, 0).filter((one) => "field" in one && one.field === "where");
    await recordUnchanged(run, live, parts, { position }, passed);
    return 0;
  }

  const rebuilt = movesBaseline(run, live, parts);
  const evidence = [...mixedData(live.definition, definition, files?.newlySelected ?? 0), ...(files?.evidence ?? [])];
  const change: Change = {
    generation: live.id,
    update: { columns, withheld, rows: rowsAfter, position, ...(rebuilt && { definition }) },
    replaces: rebuilt ? ["ledger", "evidence"] : definition.pattern === "overwrite" ? ["ledger"] : [],
    evidence: rebuilt ? [] : evidence,
    events: schemaEvents(live.columns, columns),
    overwrites: definition.pattern === "overwrite",
    erase: !isEmpty(forecast.excluded),
  };
  const write = (next: Commit): Promise<void> => table.apply(live, { ...batch, withheld }, next);
  await commit(job, table, { ...change, records: files?.records }, write);
  return written;
}

/** Ends a sync that has found the share to be as it should be, and so commits nothing there. */
export async function recordUnchanged(
  run: TableRun,
  live: Generation,
  parts: readonly Read[],
  update: Partial<Pick<Generation, "position">>,
  evidence: readonly Evidence[] = [],
): Promise<void> {
  const { job, attempt } = run;
  const rebuilt = attempt.snapshot.reasons.length > 0 && movesBaseline(run, live, parts);
  if (attempt.dryRun || (!rebuilt && !update.position)) return;
  await job.confirm();
  job.state.transaction(() => {
    job.state.generations.update(live.id, { ...update, ...(rebuilt && { definition: attempt.spec.definition }) });
    if (rebuilt) job.state.generations.setEvidence(live.id, []);
    else job.state.generations.addEvidence(live.id, evidence);
  });
}

/** An `overwrite` sync has read everything, so it is as good as a backfill unless it leaves a column behind, or withheld. */
function movesBaseline({ attempt: { spec, snapshot } }: TableRun, live: Generation, parts: readonly Read[]): boolean {
  if (spec.definition.pattern !== "overwrite" || changedFields(spec.definition, snapshot.definition).length > 0) {
    return false;
  }
  const { definition } = spec;
  const isWithheld = ({ name }: Column): boolean => hasName(live.withheld, name);
  const unwanted = [...excludedColumns(live, definition), ...deselectedDetails(live, definition)];
  if (unwanted.length > 0 || live.withheld.some((name) => isSelected(definition, name))) return false;
  const isRead = ({ name }: Column): boolean => parts.some(({ columns }) => columnNamed(columns, name));
  return parts.length === 0 || live.columns.every((column) => isAdded(column) || isWithheld(column) || isRead(column));
}
