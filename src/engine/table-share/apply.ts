import type { Change } from "../../../state/intents.js";
import type { Column } from "../../domain/column-type.js";
import { changedFields } from "../../domain/definition.js";
import type { Generation } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import { mixedData } from "../../domain/reasons.js";
import { columnNamed, isAdded } from "../../domain/schema.js";
import { buildBatch, type Existing } from "../../workbench/batch.js";
import { commit } from "../commit.js";
import { schemaEvents } from "./schema-events.js";
import { checkNamedColumns, guardRows, type TableRun } from "./table-run.js";

/** What a sync has read. */
export interface Increment {
  /** The table's columns afterwards. */
  readonly columns: readonly Column[];
  readonly parts: readonly { readonly path: string; readonly columns: readonly Column[] }[];
  readonly records: Iterable<LedgerRecord>;
  readonly rewritten?: Existing["rewritten"];
  readonly evidence: NonNullable<Change["evidence"]>;
  /** Files that the baseline's globs don't select. */
  readonly newlySelected: number;
}

/** Ends a sync: picks the winners and commits them to the live table as one batch. */
export async function applyToLive(run: TableRun, live: Generation, increment: Increment): Promise<void> {
  const { job, target, attempt, forecast } = run;
  const { definition } = attempt.order;
  const { columns, parts, records, rewritten } = increment;
  checkNamedColumns(run, columns);
  const { batch, rowsAfter, flagged } = await buildBatch(await job.bench(), {
    definition,
    columns,
    incoming: { rows: parts.map(({ path }) => path), tombstones: [] },
    existing: { columns: live.columns, rows: live.rows, rewritten, held: (keys) => target.holdings(live, keys) },
  });
  guardRows(run, rowsAfter, flagged);

  const overwrites = definition.pattern === "overwrite";
  const rebuilt = overwrites && movesBaseline(run, live, increment);
  const evidence = [...mixedData(live.definition, definition, increment.newlySelected), ...increment.evidence];
  const change: Change = {
    generation: live.id,
    update: { columns, rows: rowsAfter, ...(rebuilt && { definition }) },
    replaces: rebuilt ? ["ledger", "evidence"] : overwrites ? ["ledger"] : [],
    evidence: rebuilt ? [] : evidence,
    events: schemaEvents(live.columns, columns),
    erase: forecast.excluded.files > 0,
  };
  await commit(job, target, { ...change, records }, (next) => target.share.apply({ target: target.name }, batch, next));
}

/** An `overwrite` sync has read everything, so it is as good as a backfill unless it leaves a column behind. */
function movesBaseline({ attempt }: TableRun, live: Generation, { parts }: Increment): boolean {
  const isRead = ({ name }: Column): boolean => parts.some(({ columns }) => columnNamed(columns, name));
  const asConfigured = changedFields(attempt.order.definition, attempt.situation.definition).length === 0;
  return asConfigured && (parts.length === 0 || live.columns.every((column) => isAdded(column) || isRead(column)));
}
