import { sqlType } from "../../../domain/column-type.js";
import { isKeyed } from "../../../domain/definition.js";
import { isSelected } from "../../../domain/entitlement.js";
import { misfitBlocker } from "../../../domain/expired.js";
import { listed, quoted } from "../../../domain/phrases.js";
import { Blocked, type Blocker } from "../../../domain/plan.js";
import { undecidable } from "../../../domain/retention.js";
import { columnNamed, isAdded, overridesOf } from "../../../domain/schema.js";
import { identifyingColumns } from "../../../domain/spelling.js";
import { fitHistory, type HistoryMisfit, type KeptHistory } from "../../../workbench/rows/history.js";
import type { GenerationContents, TableRun } from "../../pipeline/rows.js";
import { frozenMisfit } from "../../plan/frozen.js";

/** Adds expired or frozen rows and tombstones to a new generation, fitted to its columns. Throws `Blocked` if they don't fit. */
export async function withHistory(
  { job, attempt }: TableRun,
  contents: GenerationContents,
  history: KeptHistory,
  kind: "expired" | "frozen" = "expired",
): Promise<GenerationContents> {
  const { snapshot, spec } = attempt;
  const { definition } = spec;
  const blockerFor = (obstacle: string): Blocker =>
    kind === "frozen" ? frozenMisfit(obstacle) : misfitBlocker(snapshot, spec, obstacle);
  const refuse = (obstacle: string, withoutValue: string = obstacle): Blocked =>
    new Blocked(blockerFor(obstacle), blockerFor(withoutValue).message);
  const own = history.columns.filter((column) => !isAdded(column));
  const dropped = own.filter(({ name }) => !columnNamed(contents.columns, name)).map(({ name }) => name);
  if (dropped.length === own.length) {
    throw refuse(`the new schema has none of its columns, ${listed(dropped)}`);
  }
  const unread = snapshot.live ? undecidable(snapshot.live, definition.where) : [];
  if (unread.length > 0) throw refuse(`its rows lack ${listed(unread)}, which where names`);
  const lost = dropped.filter((name) => isSelected(definition, name));
  if (lost.length > 0) attempt.warn(`The new schema has no ${listed(lost)}, so the kept rows lose those values.`);
  const result = await fitHistory(await job.bench(), history, {
    columns: contents.columns,
    keys: isKeyed(definition.pattern) ? definition.primaryKeys : [],
    overrides: overridesOf(definition),
    identifying: job.route.source.holds === "files" ? identifyingColumns(definition) : [],
  });
  if ("misfit" in result)
    throw refuse(
      describeMisfit(result.misfit, quoted),
      describeMisfit(result.misfit, () => "another kind of value"),
    );
  const { rows, tombstones } = contents.incoming;
  return {
    ...contents,
    columns: result.columns,
    incoming: { rows: [...result.fitted.rows, ...rows], tombstones: [...result.fitted.tombstones, ...tombstones] },
  };
}

function describeMisfit(
  { column, value, file, isSpellingLost }: HistoryMisfit,
  show: (value: string) => string,
): string {
  if (value === undefined) return `its rows lack the key column ${quoted(column.name)}`;
  const place = file ? ` in ${quoted(file)}` : "";
  if (isSpellingLost) {
    return (
      `the column ${quoted(column.name)} identifies rows and is now text, but how ${show(value)} was spelled${place} is not known; ` +
      "`columns` can keep its old type, or make it a string as it is"
    );
  }
  return (
    `the column ${quoted(column.name)} is now ${sqlType(column.type)}, and was ${show(value)}${place}; ` +
    "`columns` can give it a type that holds both"
  );
}
