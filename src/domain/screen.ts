import { createHash } from "node:crypto";
import { type Naming, nameUnder, type Renames, renamesAny, sourceNames } from "./column-renames.js";
import { type Definition, isKeyed } from "./definition.js";
import { hasName, namesMissing } from "./entitlement.js";
import type { Erasure, HashedCondition, KeyLink } from "./erasure.js";
import { selectionOf } from "./globs.js";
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
  /**
   * Set if the rule is for rows that have lost the value. The last test then names its column, and the others a key. These
   * are the hashes of the keys whose rows match if that column is blank, and a link's `placeholders`.
   */
  readonly linked?: readonly string[];
}

export interface Screen {
  /** Equal for screens that make the same of any row. */
  readonly tag: string;
  /** They name columns as the entity does. */
  readonly rules: readonly ScreenRule[];
  /** The entity's `rename`, if it has one. */
  readonly rename?: Renames;
}

/** What decides how an entity's rows are screened. */
export interface ScreenedTable {
  readonly entity: number;
  /** Each definition under which the rows may be ranked. The first names the columns. */
  readonly definitions: readonly [Definition, ...Definition[]];
  readonly columns: readonly Column[];
  /** The column that says which slice a row is in. */
  readonly partition: string | undefined;
}

export function screenOf(erasures: readonly Erasure[], table: ScreenedTable): Screen {
  const { entity, definitions, columns, partition } = table;
  const [definition] = definitions;
  const named = erasures.flatMap(({ key, conditions }) =>
    combinations(conditions, (one) => erasedNames(one, entity, definition)).map((own) => ({ key, conditions: own })),
  );
  const linked = erasures.flatMap((erasure) => linkedRules(erasure, entity, definition));
  const rules = [...named, ...linked].map(({ key, conditions, ...link }): ScreenRule => {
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
      ...link,
    };
  });
  const rename = renamesAny(definition.rename) ? definition.rename : undefined;
  const text = JSON.stringify(rename ? [rules, rename] : rules);
  return { tag: createHash("sha256").update(text).digest("hex").slice(0, 32), rules, rename };
}

/** What keeps out the rows that have an erased row's key, and a blank or a placeholder where that had the value. */
function linkedRules(
  { key, conditions, keyLinks = [] }: Erasure,
  entity: number,
  definition: Definition,
): (Pick<Erasure, "key" | "conditions"> & Pick<ScreenRule, "linked">)[] {
  const tested = conditions.flatMap((one) => erasedNames(one, entity, definition));
  return keyLinks
    .filter(
      (link) => link.sourceLocation === definition.sourceLocation && (link.isUnique || isMergeKey(link, definition)),
    )
    .flatMap((link) => {
      const keys = linkedNames(link, definition);
      const linked = [...keysReadBy(link, definition), ...link.placeholders];
      if (linked.length === 0) return [];
      return namesMissing(tested, keys).map((name) => ({
        key,
        conditions: [...keys, name].map((column) => ({ column, asText: [], asTyped: [] })),
        linked,
      }));
    });
}

/** Those of a link's keys that had the value in what an entity reads. */
function keysReadBy({ keys, files }: KeyLink, { globs }: Definition): readonly string[] {
  if (!files) return keys;
  const { selects } = selectionOf(globs);
  const read = new Set(files.flatMap((one) => (selects(one.file) ? one.keys : [])));
  return keys.filter((key) => read.has(key));
}

/** What an entity calls a link's columns. */
export function linkedNames({ columns }: Pick<KeyLink, "columns">, { rename }: Definition): string[] {
  return columns.map((name) => foldName(nameUnder(rename, name)));
}

/** Whether an entity merges by a link's columns. */
export function isMergeKey(link: Pick<KeyLink, "columns">, definition: Definition): boolean {
  const { pattern, primaryKeys } = definition;
  const names = linkedNames(link, definition);
  return pattern === "merge" && names.length === primaryKeys.length && namesMissing(names, primaryKeys).length === 0;
}

/** The part of a screen that matches rows by the erased values themselves. */
export function byValueAlone(screen: Screen): Screen {
  return { ...screen, rules: screen.rules.filter(({ linked }) => !linked) };
}

/** What an entity calls the column of a condition, which may name it as the source does, or as another entity of that source. */
export function erasedNames(
  { column, renamedBy = [] }: HashedCondition,
  entity: number,
  { rename, sourceLocation }: Definition,
): string[] {
  const alike = renamedBy.filter((one) => one.sourceLocation === sourceLocation);
  // Where an entity gives the name to one column and takes it from another, the name alone says nothing of other entities.
  const others = alike.flatMap(({ sourceNames }) => (hasName(sourceNames, column) ? sourceNames : []));
  const sources = alike.find((one) => one.entity === entity)?.sourceNames ?? [column, ...others];
  return [...new Set(sources.map((source) => foldName(nameUnder(rename, source))))];
}

/** A screen for rows that have each column under one of the names that `naming` gives. */
export function screenUnder(naming: Naming, { tag, rules }: Screen): Screen {
  const named = rules.flatMap((rule) =>
    combinations(rule.tests, ({ column }) => naming(column)).map((tests) => ({
      ...rule,
      tests,
      keeps: rule.keeps?.flatMap(naming) ?? null,
    })),
  );
  return { tag, rules: named };
}

/** A screen for the rows of a file as they are read, under the source's names. */
export function screenForFiles(screen: Screen): Screen {
  const { rename } = screen;
  return rename ? screenUnder((name) => sourceNames(rename, name), screen) : screen;
}

/** Each way to give every test one of its names. */
function combinations<Test extends HashedCondition>(
  tests: readonly Test[],
  namesOf: (test: Test) => readonly string[],
): Test[][] {
  return tests.reduce<Test[][]>(
    (heads, test) => heads.flatMap((head) => namesOf(test).map((column) => head.concat({ ...test, column }))),
    [[]],
  );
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
