import { randomBytes } from "node:crypto";
import { tmpdir } from "node:os";
import type { State } from "../../../state/state.js";
import type { Scope } from "../../config/config.js";
import { renamedColumns, sourceNames, underSourceNames } from "../../domain/column-renames.js";
import { hasName } from "../../domain/entitlement.js";
import { type Erasure, type HashedCondition, keyedHash, type RenamedColumn } from "../../domain/erasure.js";
import { FreshetError } from "../../domain/errors.js";
import { newId } from "../../domain/ids.js";
import { counted, quoted } from "../../domain/phrases.js";
import type { Names } from "../../domain/run.js";
import { columnNamed } from "../../domain/schema.js";
import { type Column, type ColumnType, foldName } from "../../domain/type-model.js";
import { sqlType } from "../../domain/type-sql.js";
import { suggestion } from "../../ports/settings.js";
import { isErasable, spelledAs } from "../../workbench/rows/erased-rows.js";
import { isOwn } from "../../workbench/rows/segment-rows.js";
import { Workbench } from "../../workbench/session/workbench.js";
import type { Context } from "../context/context.js";
import { sourceColumns, withSource } from "./source-reads.js";

/** The rows to erase: those that have, in each of these columns, one of its values. */
export type ErasedValues = Readonly<Record<string, readonly string[]>>;

/** Each combination of values is looked up for each row. */
const MOST_COMBINATIONS = 100_000;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** Checks a request against the columns of the entities in its scope, and hashes its values. No message quotes one. */
export async function erasureOf(
  context: Context,
  scope: Scope,
  known: readonly Names[],
  where: ErasedValues,
): Promise<Erasure> {
  const { state, actor, now } = context;
  const wanted = byColumn(where);
  const columns = known.flatMap((names) => heldColumns(state, names));
  for (const names of known)
    if (wanted.some(([name]) => !columnNamed(columns, name)))
      columns.push(
        ...(await withSource(context, names, undefined, async (job) =>
          job ? sourceColumns(job, heldColumns(state, names).length === 0) : [],
        )),
      );
  const key = state.erasures.all()[0]?.key ?? randomBytes(32).toString("hex");
  const bench = await Workbench.open(tmpdir(), { signal: context.signal });
  try {
    const conditions: HashedCondition[] = [];
    for (const [column, values] of wanted) {
      const spellings = await spellingsOf(bench, column, values, typesOf(column, columns));
      const hashed = (texts: readonly string[]): string[] =>
        [...new Set(texts)].map((text) => keyedHash(key, text)).sort();
      const renamedBy = known.flatMap((names) => renamedColumn(state, names, column));
      conditions.push({
        column,
        asText: hashed(spellings.asText),
        asTyped: hashed(spellings.asTyped),
        ...(renamedBy.length > 0 && { renamedBy }),
      });
    }
    const [transfers, entities] = [scope.transfers, scope.entities].map((names) => [...new Set(names)].sort());
    return {
      id: newId(now()),
      at: new Date(now()).toISOString(),
      by: actor,
      transfers: transfers ?? [],
      entities: entities ?? [],
      key,
      conditions,
    };
  } finally {
    await bench.close();
  }
}

/** What an entity's source calls a column that its `rename` gives this name. */
function renamedColumn(state: State, names: Names, column: string): RenamedColumn[] {
  const entity = state.entities.find(names);
  const generations = state.generations.of(entity).filter(({ status }) => status === "live" || status === "previous");
  const { definition } = generations.find(({ columns }) => columnNamed(columns, column)) ?? generations[0] ?? {};
  if (!definition || !hasName(Object.values(definition.rename), column)) return [];
  return [{ entity, sourceLocation: definition.sourceLocation, sourceNames: sourceNames(definition.rename, column) }];
}

function byColumn(where: ErasedValues): [string, string[]][] {
  const columns = new Map<string, string[]>();
  for (const [name, values] of Object.entries(where)) {
    if (values.length === 0 || values.some((value) => value.trim() === ""))
      throw new FreshetError(
        "usage",
        `The value for ${quoted(name)} is empty.`,
        "Give the value whose rows are to be erased.",
      );
    columns.set(foldName(name), [...(columns.get(foldName(name)) ?? []), ...values]);
  }
  if (columns.size === 0) throw new FreshetError("usage", "No column was named.", "Say which rows to erase.");
  const combinations = [...columns.values()].reduce((product, { length }) => product * length, 1);
  if (combinations <= MOST_COMBINATIONS) return [...columns].sort(([a], [b]) => (a < b ? -1 : 1));
  const problem = `The values make ${counted(combinations, "combination")}, and an erasure takes ${MOST_COMBINATIONS}.`;
  throw new FreshetError("usage", problem, "Erase them in several steps.");
}

/** The source's columns that an entity's generations have, or its chunks, or the files that those came from. */
function heldColumns(state: State, names: Names): Column[] {
  const id = state.entities.find(names);
  const own = state.generations.of(id).flatMap(({ columns, definition }) => {
    const inSource = underSourceNames(definition.rename, columns);
    return [...columns, ...inSource.filter(({ name }) => !columnNamed(columns, name))];
  });
  const chunks = [...state.chunks.get(state.trims.chunksOf(id)).values()];
  const stored = [...new Set(chunks.map(({ segment }) => segment))].flatMap(
    (segment) => state.segments.get(segment)?.columns ?? [],
  );
  const inFiles = [
    ...new Map(
      chunks
        .flatMap(({ source }) => source?.profile.columns ?? [])
        .map(({ name, type }) => [JSON.stringify([name, type]), { name, type }]),
    ).values(),
  ];
  const renamed = state.generations.of(id).flatMap(({ definition }) => renamedColumns(definition.rename, inFiles));
  const others = [...stored, ...inFiles, ...renamed].filter(({ name }) => !columnNamed(own, name));
  // A column that is text in one file is text in all, so 007 isn't the 7 of a file that has only numbers.
  const texts = others.filter(({ type }) => type.kind === "text");
  return [...own, ...others.map((column) => columnNamed(texts, column.name) ?? column)].filter(({ name }) =>
    isOwn(name),
  );
}

function typesOf(name: string, columns: readonly Column[]): ColumnType[] {
  const types = columns.flatMap((column) => (foldName(column.name) === name ? column.type : []));
  if (types.length === 0) {
    const others = suggestion(name, [...new Set(columns.map((column) => column.name))]);
    throw new FreshetError(
      "usage",
      `No entity in the scope, and no source of one, has a column ${quoted(name)}.`,
      others,
    );
  }
  const usable = [...new Map(types.filter(isErasable).map((type) => [`${type.kind} ${sqlType(type)}`, type])).values()];
  if (usable.length > 0) return usable;
  throw new FreshetError(
    "usage",
    `The column ${quoted(name)} has nested values, which can't be matched.`,
    "Name another, such as the key.",
  );
}

/** The texts that stand for some values in a column of text, and in one of any other type. */
async function spellingsOf(
  bench: Workbench,
  column: string,
  values: readonly string[],
  types: readonly ColumnType[],
): Promise<Record<"asText" | "asTyped", string[]>> {
  const typed = types.filter(({ kind }) => kind !== "text" && kind !== "unknown");
  const [asText, asTyped]: [string[], string[]] = [[], []];
  for (const [at, value] of values.entries()) {
    const exact = UUID.test(value) ? [value, value.toLowerCase(), value.toUpperCase()] : [value];
    const read: string[] = [];
    for (const type of typed) read.push(...[(await spelledAs(bench, value, type)) ?? []].flat());
    if (read.length === 0 && typed.length === types.length) {
      const which = values.length > 1 ? `value number ${at + 1}` : "the value";
      throw new FreshetError(
        "usage",
        `The column ${quoted(column)} is ${typed.map(sqlType).join(" or ")}, and can't have ${which}.`,
        "Check its spelling.",
      );
    }
    // A column that is typed everywhere may yet become text. Where one is text already, 007 and 7 are two values.
    asText.push(...exact, ...(typed.length === types.length ? read : []));
    asTyped.push(...exact, ...read);
  }
  return { asText, asTyped };
}
