import { createHash } from "node:crypto";
import { type Definition, isKeyed } from "./definition.js";
import { hasName } from "./entitlement.js";
import type { Erasure, HashedCondition } from "./erasure.js";
import { columnNamed } from "./schema.js";
import { type Column, foldName } from "./type-model.js";

// A *screen* is what some erasures ask of one entity's rows. A matching row is dropped, unless another version of its key
// might then be shown. In that case it becomes a tombstone, which has only the columns that rank it.

export interface ColumnTest extends HashedCondition {
  /** The table has the column as text, although a file's own values may have been stored as numbers. */
  readonly isText: boolean;
}

/** What one erasure does. */
export interface ScreenRule {
  readonly key: string;
  readonly tests: readonly ColumnTest[];
  /** The columns that a tombstone keeps. Null if the row is dropped. */
  readonly keeps: readonly string[] | null;
}

export interface Screen {
  /** Equal for screens that make the same of any row. */
  readonly tag: string;
  readonly rules: readonly ScreenRule[];
}

/** What decides how an entity's rows are screened. */
export interface ScreenedTable {
  /** Each definition under which the rows may be ranked. */
  readonly definitions: readonly Definition[];
  readonly columns: readonly Column[];
  /** The column that says which slice a row is in. */
  readonly partition: string | undefined;
}

export function screenOf(erasures: readonly Erasure[], { definitions, columns, partition }: ScreenedTable): Screen {
  const rules = erasures.map(({ key, conditions }): ScreenRule => {
    const tests = conditions.map((one) => ({ ...one, isText: columnNamed(columns, one.column)?.type.kind === "text" }));
    const named = tests.map(({ column }) => column);
    // Where only key columns are named, every version of the key matches.
    const ranking = definitions
      .filter(({ pattern, primaryKeys }) => isKeyed(pattern) && !named.every((name) => hasName(primaryKeys, name)))
      .flatMap(({ primaryKeys, cursor, deleteFlags }) => [
        ...primaryKeys,
        ...(cursor === null ? [] : [cursor]),
        ...deleteFlags.map(({ column }) => column),
      ]);
    const slicing = partition === undefined || hasName(named, partition) ? [] : [partition];
    return {
      key,
      tests,
      keeps: ranking.length > 0 ? [...new Set([...ranking, ...slicing].map(foldName))].sort() : null,
    };
  });
  return { tag: createHash("sha256").update(JSON.stringify(rules)).digest("hex").slice(0, 32), rules };
}

/** The columns that rows must have for a screen to judge them. */
export function testedColumns(screen: Screen | undefined): string[] {
  return [...new Set(screen?.rules.flatMap(({ tests }) => tests.map(({ column }) => foldName(column))))];
}

/** Tells a chunk that a screen has changed from what was read, in its `reading` or its digest. */
export function screenedAs(identity: string, { tag }: Screen): string {
  return `${identity} screened ${tag}`;
}

/** Whether a chunk that has passed a screen may have blank rows, and so can't be delivered as it is. */
export function leavesTombstones(screen: Screen | undefined): boolean {
  return screen?.rules.some(({ keeps }) => keeps !== null) ?? false;
}
