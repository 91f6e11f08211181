import { asNamedIn, changedNames } from "./changed-names.js";
import { canonicalValue, changedFields, type Definition, type Field, isOfColumns, writtenEdit } from "./definition.js";
import { type Entitlement, isSelectWithin, isWhereWithin } from "./entitlement.js";
import { maskedBeyond } from "./masks.js";
import { counted, listed, quoted } from "./phrases.js";
import { type DriftEvidence, joinDrift } from "./recorded-drift.js";
import { describeSlices, joinSlices, type Slice } from "./slices.js";
import type { Column } from "./type-model.js";
import { type ViewChange, viewChanges } from "./view.js";

type SettingName = Exclude<Field, "view">;

type SelectionName = "globs" | "select" | "exclude" | "where";

export type ReasonCode = SettingName | ViewChange["code"] | Evidence["code"];

/** Why a backfill is recommended. */
export interface Reason {
  readonly code: ReasonCode;
  readonly before: unknown;
  readonly after: unknown;
  readonly message: string;
  /** For the code `globs`, when the source could be listed. */
  readonly files?: GlobEffect;
  readonly diff?: ViewChange["diff"];
  /** For the codes `drift` and `upstream`: the slices concerned, or null if any may be. */
  readonly slices?: readonly Slice[] | null;
  /** For the code `upstream`: whether a range backfill of `slices` clears this reason. */
  readonly aligned?: boolean;
  /** For an edit that only narrows, or reverts a withdrawal: the next run repairs it from the archive. */
  readonly repairedByRun?: true;
  /** For the code `schema`: the source file that a sync has refused. The first sync that refuses none ends the reason. */
  readonly refusedFile?: string;
}

export interface GlobEffect {
  readonly newlySelected: number;
  readonly excludedInShare: number;
}

/**
 * A reason to backfill that a run found in the data. It is stored with the live generation until a backfill or
 * `dismiss`.
 */
export type Evidence =
  | {
      readonly code: "schema";
      readonly column: string;
      readonly before: string;
      /** Null for a column that has left a source table. */
      readonly after: string | null;
      readonly file: string;
    }
  | { readonly code: "fileRewritten"; readonly file: string; readonly before: string; readonly after: string }
  /** `undo` has taken out a file whose rows had won their keys. The rows that lost to them are only in the source. */
  | { readonly code: "fileUndone"; readonly file: string }
  /** Some `files`, of `count` in all, have left the source before their TTL, and the table has their rows. */
  | { readonly code: "fileDeleted"; readonly files: readonly string[]; readonly count: number }
  | { readonly code: "mixedData"; readonly field: Field; readonly value: Definition[Field] }
  /** A prune has removed files whose rows had won their keys. The rows that lost to them are only in the source. */
  | { readonly code: "globs"; readonly before: readonly string[] }
  | { readonly code: "stateMissing"; readonly cause: string }
  /** Some rows were taken back from the share without the withheld `columns` by which a sync finds them. */
  | { readonly code: "valuesLost"; readonly columns: readonly string[]; readonly rows: number }
  /** The archive has lost the rows from a table that `undo` was keeping out. */
  | { readonly code: "undoLost"; readonly rows: number }
  /** Rows that an `append` has delivered from a table have other values there now. */
  | { readonly code: "rowsChanged"; readonly rows: number }
  | DriftEvidence
  | {
      readonly code: "upstream";
      /** The entity whose share is this one's source, such as `sales.orders`. */
      readonly origin: string;
      readonly backfillId: string;
      readonly slices: readonly Slice[] | null;
      /** Both entities are sliced alike, so a range backfill of `slices` picks up the change. */
      readonly aligned: boolean;
    };

/** Whether evidence is of a file that a sync has refused. That of a source table or an unload names the location. */
export function isRefusedFile(evidence: Evidence, { sourceLocation }: Definition): boolean {
  return evidence.code === "schema" && evidence.after !== null && evidence.file !== sourceLocation;
}

/** The key under which evidence is stored. A generation has one piece of evidence for each subject. */
export function subjectOf(evidence: Evidence): string {
  switch (evidence.code) {
    case "schema":
      return `schema:${evidence.column}`;
    case "mixedData":
      return `mixedData:${evidence.field}:${canonicalValue(evidence.field, evidence.value)}`;
    case "upstream":
      return `upstream:${evidence.origin}`;
    default:
      return evidence.code;
  }
}

/**
 * Merges two pieces of evidence on one subject. The first is kept, except that drift and upstream changes add up their slices.
 */
export function joinEvidence(first: Evidence, next: Evidence): Evidence {
  if (first.code === "drift" && next.code === "drift") return joinDrift(first, next);
  if (first.code !== "upstream" || next.code !== "upstream") return first;
  return { ...next, slices: joinSlices(first.slices, next.slices), aligned: first.aligned && next.aligned };
}

const CONSEQUENCES: Readonly<Record<Exclude<SettingName, SelectionName | "mask" | "rename">, string>> = {
  sourceLocation: "The share holds data from the old location, so syncs have stopped.",
  shareLocation: "The next run builds the new place, and leaves the old one alone.",
  pattern: "The share was built with the old pattern. Only a backfill applies the new one.",
  primaryKeys: "Rows were matched by the old keys. Only a backfill applies the new ones.",
  cursor: "Rows were ranked by the old cursor. Only a backfill applies the new one.",
  deleteFlags: "Rows were deleted by the old flags. Only a backfill applies the new ones.",
  fileOptions: "Delivered files were read with the old options.",
  export: "The folders were written with the old options. Only a backfill applies the new ones.",
  fileOrder: "Ties were settled in the old order. Only a backfill applies the new one.",
  snapshots: "The share was built with the old snapshots. Only a backfill applies the new ones.",
  columns: "Delivered rows have the old types.",
  version: "The share was built under the old label.",
};

const WITHDRAWS = "The next run withdraws what is now excluded, without reading the source.";
const MASKS_NEXT = "The next run replaces the values in the share, without reading the source.";
const ADOPTS = "No delivered column changes its name, so the next run takes it up.";
const PUTS_BACK = "The next run puts back what was withdrawn, from the archive.";

/** What the live generation has and lacks, as far as that decides how an edit is repaired. */
interface Holdings {
  /** The settings from before a withdrawal that can still be reverted. */
  readonly withdrawal?: Pick<Definition, SelectionName>;
  /** The columns of the config's `where` that the table lacks. */
  readonly lacked?: readonly string[];
  /** The table's columns. */
  readonly columns?: readonly Column[];
  /** For an unload from a table: what the config calls the options that its folders are written with. */
  readonly exportSetting?: string;
}

/** What repairs an edit, as sentences. */
function consequencesOf(
  field: SettingName,
  baseline: Definition,
  current: Definition,
  { withdrawal, lacked = [], columns, exportSetting }: Holdings,
): string[] {
  const sentences = (...parts: (string | false)[]): string[] => parts.filter((part) => part !== false);
  if (field === "globs") {
    const isNew = (glob: string): boolean => glob.startsWith("!") && !baseline.globs.includes(glob);
    const isLifted = (glob: string): boolean =>
      glob.startsWith("!") && !current.globs.includes(glob) && withdrawal?.globs.includes(glob) === false;
    const [kept, rest] = [
      baseline.globs.filter((glob) => !isLifted(glob)),
      current.globs.filter((glob) => !isNew(glob)),
    ];
    return sentences(
      current.globs.some(isNew) && WITHDRAWS,
      baseline.globs.some(isLifted) && PUTS_BACK,
      canonicalValue("globs", kept) !== canonicalValue("globs", rest) &&
        "A sync loads newly selected files; a backfill or a prune removes excluded ones.",
    );
  }
  if (field === "rename") {
    if (!columns) return ["If a delivered column changes its name, syncs stop until a backfill."];
    const names = Object.keys(changedNames({ definition: baseline, columns }, current.rename));
    const stops = `The share has ${listed(names)} under the old names, so syncs have stopped.`;
    return [names.length > 0 ? `${stops} A backfill delivers the new names, in a new generation.` : ADOPTS];
  }
  if (field === "mask") {
    return sentences(
      maskedBeyond(current.mask, baseline.mask).length > 0 && MASKS_NEXT,
      maskedBeyond(baseline.mask, current.mask).length > 0 &&
        "Only a backfill lifts the old mask, and delivers the values in a new generation.",
    );
  }
  if (field === "fileOptions" && exportSetting) return ["The folders were written with the old options."];
  if (!isOfColumns(field) && field !== "where") return [CONSEQUENCES[field]];
  const isInside = (inner: Entitlement, outer: Entitlement): boolean =>
    isOfColumns(field) ? isSelectWithin(inner, outer) : isWhereWithin(inner.where, outer.where);
  const widens = isOfColumns(field)
    ? "A backfill fills in the newly selected columns, in a new generation."
    : "A backfill delivers the newly admitted rows, and writes only the rows that differ.";
  return sentences(
    !isInside(baseline, current) &&
      (field === "where" && lacked.length > 0
        ? `The next run withdraws what is now excluded if the archive has ${listed(lacked)}. Otherwise only a backfill can.`
        : WITHDRAWS),
    !isInside(current, baseline) && (withdrawal && isInside(current, withdrawal) ? PUTS_BACK : widens),
  );
}

export function reasonsFor(
  baseline: Definition,
  config: Definition,
  evidence: readonly Evidence[],
  holdings: Holdings = {},
): Reason[] {
  // A setting that only follows a column's new name hasn't changed.
  const current = {
    ...asNamedIn({ definition: baseline, columns: holdings.columns ?? [] }, config),
    rename: config.rename,
  };
  const changed = changedFields(baseline, current);
  const { was, is, fields } = writtenEdit(baseline, current);
  const edits = fields
    .filter((field) => field !== "view")
    .map((field): Reason => {
      const steps = consequencesOf(field, baseline, current, holdings);
      const name = field === "export" || field === "fileOptions" ? (holdings.exportSetting ?? field) : field;
      const message = [`${name} changed from ${show(was[field])} to ${show(is[field])}.`, ...steps].join(" ");
      const isByRun =
        steps.length > 0 && steps.every((step) => [WITHDRAWS, PUTS_BACK, MASKS_NEXT, ADOPTS].includes(step));
      return {
        code: field,
        before: was[field],
        after: is[field],
        message,
        ...(isByRun && { repairedByRun: true }),
      };
    });
  // While a setting differs from the baseline, that edit is the reason, and evidence about the same setting adds
  // nothing.
  const found = evidence.filter(
    (item) => !changed.some((field) => field === (item.code === "mixedData" ? item.field : item.code)),
  );
  // At another source location it is another view, so comparing the two says nothing.
  const views = changed.includes("sourceLocation") ? [] : viewChanges(baseline.view, current.view);
  return [...edits, ...views, ...found.map((item) => reasonOf(item, current))];
}

export function reasonOf(evidence: Evidence, current: Definition): Reason {
  const reason = (before: unknown, after: unknown, message: string): Reason => ({
    code: evidence.code,
    before,
    after,
    message,
  });
  switch (evidence.code) {
    case "schema": {
      const { column, before, after, file } = evidence;
      const typed = (message: string): Reason => reason({ [column]: before }, { [column]: after }, message);
      if (after === null)
        return typed(
          `Column ${quoted(column)} has left ${quoted(file)}. The share keeps its old values, and new rows have NULL there.`,
        );
      const problem = `Column ${quoted(column)} is ${before} in the share, but ${after} in ${quoted(file)}.`;
      if (!isRefusedFile(evidence, current))
        return typed(`${problem} If that is a mistake in the source, correct it, and dismiss this.`);
      const mend =
        "If that is a mistake, correct the file or leave it out, and the next sync ends this recommendation.";
      return { ...typed(`${problem} ${mend}`), refusedFile: file };
    }
    case "fileRewritten":
      return reason(
        { file: evidence.file, version: evidence.before },
        { file: evidence.file, version: evidence.after },
        `${quoted(evidence.file)} was rewritten after delivery. A sync merges its new rows, but can't take back its old ones.`,
      );
    case "fileDeleted": {
      const problem = `${listed(evidence.files, evidence.count)} left the source before the TTL, and the share still has the rows.`;
      return reason(
        evidence.files,
        null,
        `${problem} A backfill removes them. Set onDeleted to remove or to keep such rows from now on.`,
      );
    }
    case "fileUndone":
      return reason(
        { file: evidence.file },
        null,
        `${quoted(evidence.file)} was undone. The archive lacks the rows that it had replaced or deleted, and only a backfill finds them.`,
      );
    case "mixedData": {
      const { field, value } = evidence;
      const message =
        field === "view"
          ? "Some data was delivered while the view was different."
          : `Some data was delivered while ${field} was ${show(value)}; it is ${show(current[field])} again.`;
      return reason({ [field]: value }, { [field]: current[field] }, message);
    }
    case "globs":
      return reason(
        evidence.before,
        current.globs,
        "The excluded files have been pruned. Where one had won a key, an older row may now be due, and only a backfill finds it.",
      );
    case "stateMissing":
      return reason(null, null, evidence.cause);
    case "valuesLost": {
      const { columns, rows } = evidence;
      const problem = `The withheld values of ${listed(columns)} are lost for ${counted(rows, "row")} of the share.`;
      return reason(null, { columns, rows }, `${problem} A newer version of such a row would arrive beside it.`);
    }
    case "undoLost": {
      const problem = `The archive has lost ${counted(evidence.rows, "undone row")}.`;
      return reason(null, evidence.rows, `${problem} A sync would deliver again those that the source still has.`);
    }
    case "rowsChanged": {
      const problem = `The source has changed the values of ${counted(evidence.rows, "delivered row")}.`;
      return reason(
        null,
        evidence.rows,
        `${problem} append only adds rows, so the share has the old ones. Use merge for a table that is updated.`,
      );
    }
    case "drift": {
      const { summary, slices } = evidence;
      const dates = slices.length > 0 ? `, in ${describeSlices(slices)}` : "";
      return { ...reason(null, summary, `The share doesn't match the source: ${summary}${dates}.`), slices };
    }
    case "upstream": {
      const { origin, backfillId, slices, aligned } = evidence;
      const changed = slices ? `has changed ${describeSlices(slices)}` : "may have changed data of any date";
      const message = `The source is the share of ${origin}, where a backfill ${changed}.`;
      return { ...reason(null, { origin, backfillId, slices }, message), slices, aligned };
    }
  }
}

export function isOfView({ code }: Pick<Reason, "code">): boolean {
  return code === "viewRecreated" || code === "viewDefinition";
}

export function withGlobEffect(reason: Reason, files: GlobEffect): Reason {
  const effect = `${counted(files.newlySelected, "file")} newly selected; ${counted(files.excludedInShare, "file")} now excluded but still in the share.`;
  return { ...reason, files, message: `${reason.message} ${effect}` };
}

/**
 * The evidence that data was delivered under `used`, which keeps a backfill recommended if the edits are reverted.
 * Edited globs count only if they selected a file that the baseline's don't.
 */
export function mixedData(baseline: Definition, used: Definition, newlySelected: number): Evidence[] {
  return changedFields(baseline, used)
    .filter((field) => field !== "shareLocation" && field !== "rename" && (field !== "globs" || newlySelected > 0))
    .map((field) => ({ code: "mixedData", field, value: used[field] }));
}

function show(value: unknown): string {
  const text = JSON.stringify(value);
  return ["null", "[]", "{}"].includes(text) ? "unset" : text;
}
