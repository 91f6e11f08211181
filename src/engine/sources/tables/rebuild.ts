import { isDeepStrictEqual } from "node:util";
import { type Entry, wereAskedFor } from "../../../domain/contents.js";
import { isWithin } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { Blocked } from "../../../domain/plan.js";
import { columnNamed, LOADED_COLUMN } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { admitted } from "../../../workbench/rows/admission.js";
import { DELETED } from "../../../workbench/rows/archived-rows.js";
import { extreme } from "../../../workbench/rows/measures.js";
import { under, where } from "../../../workbench/rows/rows.js";
import { keysOf } from "../../../workbench/rows/winners.js";
import { entryRows, narrowedTo } from "../../archive/entry-rows.js";
import type { GenerationContents, NewGeneration } from "../../pipeline/rows.js";
import { winnersIn } from "../../schema/file-rows.js";
import { retainedBy } from "../../schema/named-columns.js";
import { done, type Stoppable } from "../../tasks/stop.js";
import { withFrozenRows } from "../rows/frozen-rows.js";
import { withHistory } from "../rows/kept-history.js";
import { archivedTable, readDifferences } from "./archived-table.js";
import { expiredHistory } from "./expired-rows.js";
import { type ExpiryFinding, findExpired } from "./loss.js";
import { withOthersRows } from "./others-rows.js";
import { advancePosition, sliceColumnName } from "./position.js";
import { identifyingNames } from "./presence.js";
import { basisOf } from "./reconcile/schedule.js";
import { entriesTag, RowHashes } from "./row-hashes.js";
import type { SourceRun } from "./source-table.js";
import { readInParts, type WholeTable } from "./whole-table.js";

const NEVER_READ =
  "The source was asked only for the rows that an earlier where admitted. Of any others that have expired, this entity's own history has none.";

/** Reads the source, and adds the history that is kept or frozen. */
export async function readWholeTable(
  run: SourceRun,
  planned: ExpiryFinding | undefined,
): Promise<Stoppable<NewGeneration>> {
  const { job, attempt } = run;
  const { definition } = attempt.spec;
  const age = planned?.presence.column;
  const sought = { age, names: planned ? identifyingNames(planned.query.live, age) : [] };
  const archived = await archivedTable(run, attempt.snapshot, attempt.spec);
  const table = archived ? done(await readDifferences(run, archived, sought)) : await readInParts(run, sought);
  if (table.kind !== "done") return table;
  const { entries, seen, presence } = table.value;
  const read = under(presence.rows, retainedBy(run, presence.rows.columns));

  // The source may have expired more since the plan, and what counts is what this read lacks.
  const finding = planned && (await findExpired(run, planned.query, presence, attempt));
  const [blocker] = finding?.outcome.blockers ?? [];
  if (blocker) throw new Blocked(blocker);

  const rows = await (await job.bench()).count(admitted(read, definition.where, job.windows.at).from);
  const position = await advancePosition(job, definition, read, { columns: read.columns, position: {} }, { seen });
  const whole = { position, columns: [...read.columns, LOADED_COLUMN], entries };
  const { live } = attempt.snapshot;
  const { contents, forecast } = await withFrozenRows(run, whole, live && sliceColumnName(job, live.definition));
  // Frozen rows that no sync has delivered yet were left out, so the cursor stays, and the next sync reads them.
  const held = contents !== whole && { position: { ...position, cursor: live?.position.cursor, digest: undefined } };
  const own = await withKept({ ...run, forecast }, finding, { ...contents, ...held });
  // The plan's figure for what is kept includes the history of other entities.
  const kept = isDeepStrictEqual(finding?.outcome.kept, planned?.outcome.kept) ? forecast.kept : own.forecast.kept;
  const all = await withKeptUpTo(run, await withOthersRows(run, own.contents, presence), age);
  return done({
    ...own,
    forecast: { ...own.forecast, kept, ...(finding && { deleted: finding.expired.deleted }) },
    contents: held ? all : await asReconciled(run, all, table.value),
    counts: { rows },
  });
}

/** Reads the previous generation for a rollback. Its cursor comes back too, so the next sync reads on from there. */
export async function readPrevious(
  run: SourceRun,
  finding: ExpiryFinding | undefined,
  previous: Generation,
): Promise<NewGeneration> {
  const isWhole = isWithin(previous.definition, run.attempt.snapshot.definition);
  const position = { ...previous.position, reconciled: undefined };
  const restored = await withKept(run, finding, {
    columns: retainedBy(run, previous.columns),
    position: isWhole ? position : { ...position, digest: undefined },
    keepsPrevious: !isWhole,
    entries: [...(await run.table.entries(previous)), ...(await deletionsSince(run, previous))],
  });
  return { ...restored, contents: await withKeptUpTo(run, restored.contents, finding?.presence.column) };
}

/** The live generation's deletions, so that a rollback doesn't bring those rows back. Under other keys they say nothing. */
async function deletionsSince(run: SourceRun, previous: Generation): Promise<Entry[]> {
  const { live } = run.attempt.snapshot;
  const keys = ({ definition, columns }: Generation): Column[] => keysOf(definition, columns);
  if (!live || !isDeepStrictEqual(keys(live), keys(previous))) return [];
  if (live.definition.sourceLocation !== previous.definition.sourceLocation) return [];
  const deletions = (await run.table.entries(live)).filter(({ terms }) => terms.deleted);
  return deletions.length > 0 ? narrowedTo(run.job, deletions, where(await winnersIn(run, live), DELETED)) : [];
}

async function withKept(
  run: SourceRun,
  finding: ExpiryFinding | undefined,
  contents: GenerationContents,
): Promise<NewGeneration> {
  if (!finding) return { kind: "generation", forecast: run.forecast, contents };
  const { query, outcome, expired } = finding;
  const forecast = { ...run.forecast, loss: outcome.loss, kept: outcome.kept };
  if (!outcome.keeps) return { kind: "generation", forecast, contents };
  if (!wereAskedFor(await run.table.entries(query.live), run.attempt.spec.definition.where))
    run.attempt.warn(NEVER_READ);
  const history = await expiredHistory({ ...run, ...query }, expired);
  return { kind: "generation", forecast, contents: await withHistory(run, contents, history) };
}

/** Records how far the kept history reaches, which is all that tells it from other rows if the archive is lost. */
async function withKeptUpTo(
  { job, attempt }: SourceRun,
  contents: GenerationContents,
  age: Column | undefined,
): Promise<GenerationContents> {
  const column = columnNamed(contents.columns, age?.name ?? sliceColumnName(job, attempt.spec.definition) ?? "");
  const history = contents.entries.filter(({ terms }) => terms.kept);
  if (!column || history.length === 0) return contents;
  const value = await extreme(await job.bench(), await entryRows(job, history, [column]), "max", column);
  return value === undefined
    ? contents
    : { ...contents, position: { ...contents.position, keptUpTo: { column: column.name, value } } };
}

/** Records that the contents equal the source, so that the next sync reads only what has changed since. */
async function asReconciled(
  { job, source, attempt }: SourceRun,
  contents: GenerationContents,
  { hashes, at, token, readToken, log }: WholeTable,
): Promise<GenerationContents> {
  const { definition } = attempt.spec;
  const reconciled = {
    at,
    token,
    readToken,
    log,
    isExact: true,
    basis: basisOf(job, definition, await source.columns(definition)),
    digest: hashes && (await RowHashes.inEntries(job, hashes, [])).digest,
    entries: entriesTag([...contents.entries, ...(hashes ?? [])]),
  };
  return { ...contents, hashes, position: { ...contents.position, reconciled } };
}
