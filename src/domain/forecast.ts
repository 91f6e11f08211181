// Puts a plan into figures and words. The command line, the API, alerts and the page all show what `describeForecast`
// makes.

import { counted, listed, sizeOf, timeOf } from "./phrases.js";
import {
  type AuditReads,
  describeExtent,
  describeWaiting,
  type Extent,
  type Figures,
  type Forecast,
  type ForecastLine,
  ifCounted,
  isEmpty,
  join,
  NOTHING,
  type Plan,
  type RunKind,
  UNCOUNTED,
} from "./plan.js";
import type { Recommendation } from "./run.js";
import { type EntitySnapshot, isRevision, type RunSpec } from "./run-spec.js";
import { grainOf, type Slice } from "./slices.js";

/** The facts about a run and its entity that decide how its forecast is worded. */
export interface ForecastSubject {
  readonly kind: RunKind;
  readonly fromFiles: boolean;
  /** Whether files are delivered as they are. */
  readonly copies: boolean;
  /** Whether the run builds everything again, as a full backfill, a rollback and an `overwrite` sync do. */
  readonly rebuilds: boolean;
  /** How many rows the share has. Null for a share of files, and before the first delivery. */
  readonly rowsBefore: number | null;
}

export function forecastSubject(
  { source, share }: Readonly<Record<"source" | "share", { readonly holds: "files" | "tables" }>>,
  { live, displaced }: EntitySnapshot,
  spec: RunSpec,
): ForecastSubject {
  const { kind, definition } = spec;
  const isPartial = isRevision(spec) || (kind === "rollback" && displaced.length > 0);
  const fromFiles = source.holds === "files";
  const copies = fromFiles && share.holds === "files" && definition.export === null;
  return {
    kind,
    fromFiles,
    copies,
    rebuilds: !isPartial && (kind !== "sync" || definition.pattern === "overwrite"),
    rowsBefore: live && !copies ? live.rows : null,
  };
}

const UNKNOWN_FIGURES: Figures = {
  files: { toLoad: null, toRemove: null },
  bytes: { toLoad: null },
  rows: { toLoad: null, before: null, after: null },
  loss: UNCOUNTED,
  kept: UNCOUNTED,
  excluded: UNCOUNTED,
  deleted: UNCOUNTED,
  irreplaceable: UNCOUNTED,
  forecast: [{ topic: "unknown", label: "To load, keep and remove", text: "unknown" }],
};

/** The plan of a run that was refused, or failed, before anything was counted. */
export function unknownPlan(
  known: Pick<Plan, "transfer" | "entity" | "kind"> & Partial<Pick<Plan, "trigger" | "fingerprint" | "blockers">>,
): Plan {
  return { trigger: null, fingerprint: "", ...UNKNOWN_FIGURES, nextExpiry: null, blockers: [], warnings: [], ...known };
}

export function describeForecast(forecast: Forecast, subject: ForecastSubject): Figures {
  const { files, bytes, rows, kept, excluded } = forecast;
  const loss = forecast.uncounted === undefined ? forecast.loss : undefined;
  const deleted = countsDeletions(forecast, subject) ? forecast.deleted : undefined;
  const gone = isEmpty(excluded) ? NOTHING : forecast.excludedAndGone;
  return {
    files: subject.fromFiles ? files : UNKNOWN_FIGURES.files,
    bytes: subject.fromFiles ? bytes : UNKNOWN_FIGURES.bytes,
    rows: { toLoad: rows?.toLoad ?? null, before: rows?.before ?? subject.rowsBefore, after: rows?.after ?? null },
    loss: loss ?? UNCOUNTED,
    kept,
    excluded,
    deleted: deleted ?? UNCOUNTED,
    irreplaceable: loss && deleted && gone ? [loss, deleted, gone].reduce(join) : UNCOUNTED,
    forecast: linesOf(forecast, subject),
  };
}

/** Joins the reasons for a backfill with `plan`, the plan of a full one. Without `plan`, the figures are unknown. */
export function recommendationFrom(
  { reasons, fingerprint }: Pick<Recommendation, "reasons" | "fingerprint">,
  plan?: Figures & Pick<Plan, "nextExpiry">,
): Recommendation {
  const { files, bytes, loss, kept, excluded, deleted, irreplaceable, forecast } = plan ?? UNKNOWN_FIGURES;
  return {
    reasons,
    fingerprint,
    load: plan ? { files: files.toLoad, bytes: bytes.toLoad } : null,
    loss: ifCounted(loss) ?? null,
    kept: ifCounted(kept) ?? null,
    excluded: ifCounted(excluded) ?? null,
    deleted: ifCounted(deleted) ?? null,
    irreplaceable: ifCounted(irreplaceable) ?? null,
    nextExpiry: plan?.nextExpiry ?? null,
    forecast,
  };
}

/** A line as plain text. */
export function sentenceOf({ label, text }: ForecastLine): string {
  return `${label}: ${text}.`;
}

/** The lines about delivered data that stays or goes, which still hold once the run has published. */
export function fateLines(lines: readonly ForecastLine[]): ForecastLine[] {
  const fates: readonly ForecastLine["topic"][] = ["kept", "frozen", "loss", "excluded", "deleted", "reloadable"];
  return lines.filter(({ topic, text }) => fates.includes(topic) && text !== NONE);
}

const NONE = "nothing";

/** Whether deletions have been counted. The ledger knows of deleted files, but a source table must be asked for its rows. */
function countsDeletions(forecast: Forecast, { kind, fromFiles, rebuilds, rowsBefore }: ForecastSubject): boolean {
  return forecast.isDeletedCounted || fromFiles || !rowsBefore || kind === "rollback" || !(rebuilds || forecast.slices);
}

function linesOf(forecast: Forecast, subject: ForecastSubject): ForecastLine[] {
  const { kept, frozen, reloadable, nextExpiry, dates = {} } = forecast;
  const isSync = subject.kind === "sync";
  const texts: readonly (readonly [ForecastLine["topic"], string, string | undefined])[] = [
    ["load", subject.kind === "rollback" ? "To restore" : "To load", loadText(forecast, subject)],
    ["repair", "Work", repairText(forecast, subject)],
    ["kept", "Kept although expired", amount(kept, isEmpty(forecast.loss) ? dates.expired : undefined)],
    [
      "missingHistory",
      "No longer in the archive",
      forecast.missingHistory && `some expired ${forecast.missingHistory}`,
    ],
    ["frozen", "Carried forward as frozen", amount(frozen, dates.frozen)],
    ["loss", "Lost as expired", lossText(forecast, subject)],
    ["excluded", "Removed as excluded", excludedText(forecast)],
    ["deleted", "Removed as deleted", deletedText(forecast, subject)],
    ["reloadable", "Taken back until the next sync", amount(reloadable)],
    ["rows", "Rows afterwards", rowsText(forecast, subject)],
    [
      "nextExpiry",
      "Next to expire",
      nextExpiry && !isSync ? `${counted(nextExpiry.files, "file")}, from ${timeOf(nextExpiry.at)} UTC` : undefined,
    ],
  ];
  return texts.flatMap(([topic, label, text]) => (text === undefined ? [] : { topic, label, text }));
}

/** `20 files (80 rows, 2026-11-26 to 2026-12-15), covering 20 days`. Undefined for no data. */
function amount(extent: Extent | undefined, dates?: ReadonlySet<Slice>): string | undefined {
  if (!extent || isEmpty(extent)) return undefined;
  const [first] = dates ?? [];
  const period = dates && first && dates.size > 1 ? `, covering ${counted(dates.size, grainOf(first))}` : "";
  return `${describeExtent(extent)}${period}`;
}

function loadText(forecast: Forecast, { kind, fromFiles }: ForecastSubject): string | undefined {
  const { files, bytes, rows, rowsToRead, empties } = forecast;
  if (empties)
    return `0 files: this would empty the share${isUndecided(forecast) ? ", unless expired data is kept" : ""}`;
  if (kind === "rollback") return files.toLoad > 0 ? counted(files.toLoad, "file") : undefined;
  if (fromFiles) return files.toLoad > 0 ? `${counted(files.toLoad, "file")} (${sizeOf(bytes.toLoad)})` : "0 files";
  if (rows?.toLoad !== undefined) return counted(rows.toLoad, "row");
  // A dry run that the shrink guard stopped has counted only the rows that would be left. `rowsText` reports those.
  if (rows && rowsToRead === undefined) return undefined;
  return rowsToRead === undefined ? "unknown until the source's rows are read" : `about ${counted(rowsToRead, "row")}`;
}

function repairText({ repair, files, slices }: Forecast, { fromFiles, copies }: ForecastSubject): string | undefined {
  if (!repair) return undefined;
  const unarchived = copies ? files.toLoad : repair.unarchived;
  const ofTable = repair.onlyChanges
    ? "the source's keys and its changed rows, takes the other rows from the archive"
    : "the source";
  const reads = fromFiles ? filesRead(files.toLoad, unarchived) : slices ? "those slices of the source" : ofTable;
  const writes = repair.writes === "differences" && (slices || !copies) ? whatDiffers(copies) : "a new generation";
  return `reads ${reads}, and writes ${writes}`;
}

function filesRead(all: number, unarchived: number | undefined): string {
  if (unarchived === undefined) return "the files that the archive lacks";
  if (all === 0) return "no file";
  if (unarchived === 0) return `${counted(all, "file")} from the archive and none from the source`;
  const archived = unarchived < all ? ` and ${(all - unarchived).toLocaleString("en-US")} from the archive` : "";
  return `${counted(unarchived, "file")} from the source${archived}`;
}

function whatDiffers(copies: boolean): string {
  return `the ${copies ? "files" : "rows"} that differ`;
}

/** What a repair reads and writes. `reads` is absent for a table, and `known` is the drift that was last found. */
export function describeRepair(
  { reads, known }: { readonly reads?: AuditReads; readonly known?: string },
  { copies }: ForecastSubject,
): ForecastLine[] {
  const source = reads ? `${counted(reads.files, "file")} (${sizeOf(reads.bytes)})` : "every row";
  const rest = !reads
    ? "what was delivered, to tell drift from expired rows"
    : !copies && reads.unreadable > 0
      ? `the rows of ${counted(reads.unreadable, "file")} that the source no longer has as delivered`
      : "no file";
  const found = known ? `. The last comparison found ${known}` : "";
  return [
    { topic: "repair", label: "Reads from the source", text: source },
    { topic: "repair", label: "Reads from the archive", text: rest },
    { topic: "repair", label: "Writes", text: `only ${whatDiffers(copies)}${found}` },
  ];
}

function isUndecided({ blockers }: Forecast): boolean {
  return blockers.some(({ code }) => code === "loss");
}

function lossText(forecast: Forecast, { kind, rebuilds }: ForecastSubject): string | undefined {
  const { loss, kept, uncounted, dates } = forecast;
  if (uncounted !== undefined) return `unknown. ${uncounted}`;
  const lost = amount(loss, isEmpty(kept) ? dates?.expired : undefined);
  const waits = describeWaiting(loss, forecast.waiting);
  if (lost && waits) return `${lost}. ${waits}`;
  if (lost)
    return `${lost}. The source can't give this again${isUndecided(forecast) ? ", so it needs a decision" : ""}`;
  // "Lost as expired: nothing" would mislead beside other data that the source no longer has.
  const isAllThere = [kept, forecast.excluded, forecast.deleted].every(isEmpty);
  return rebuilds && kind !== "sync" && isAllThere ? NONE : undefined;
}

function excludedText({ excluded, excludedAndGone: gone, excludedColumns = [], dates }: Forecast): string | undefined {
  const data = amount(excluded, dates?.excluded);
  const columns =
    excludedColumns.length > 0
      ? `${excludedColumns.length > 1 ? "the columns" : "the column"} ${listed(excludedColumns)}`
      : undefined;
  if (!data) return columns;
  const inSource = !gone
    ? "Whether the source still has this is unknown"
    : isEmpty(gone)
      ? "The source still has this"
      : gone.files === excluded.files && gone.rows === excluded.rows
        ? "The source no longer has any of this, so it can't be loaded again"
        : `Of this, the source no longer has ${describeExtent(gone)}, which can't be loaded again`;
  return `${data}. ${inSource}${columns ? `. Also ${columns}` : ""}`;
}

function deletedText(forecast: Forecast, subject: ForecastSubject): string | undefined {
  if (!countsDeletions(forecast, subject)) {
    // Once the rows have been counted, `rowsText` reports the loss more exactly.
    return forecast.rows ? undefined : "unknown. Any rows that have been deleted from the source go";
  }
  const deleted = amount(forecast.deleted, forecast.dates?.deleted);
  return deleted && `${deleted}. The source no longer has this, so it can't be loaded again`;
}

function rowsText(forecast: Forecast, { kind, fromFiles, rowsBefore }: ForecastSubject): string | undefined {
  const { rows, loss, excluded, deleted, reloadable = NOTHING } = forecast;
  if (!rows) {
    const isWorthSaying = rowsBefore && kind !== "sync" && !forecast.empties;
    return isWorthSaying ? `unknown until they are read. The share has ${counted(rowsBefore, "row")} now` : undefined;
  }
  const { before, after } = rows;
  if (kind === "sync" && after >= before) return undefined;
  const unexplained = before - after - [loss, excluded, deleted, reloadable].reduce(join).rows;
  const cause =
    kind === "rollback"
      ? "delivered since the backfill"
      : `gone from ${fromFiles ? "rewritten files" : "the source"}, or merged or deleted under these settings`;
  const rest = unexplained > 0 ? `, and loses at least ${unexplained.toLocaleString("en-US")} as ${cause}` : "";
  return `${after.toLocaleString("en-US")}. The share has ${counted(before, "row")} now${rest}`;
}
