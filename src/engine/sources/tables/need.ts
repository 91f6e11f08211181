import type { Route } from "../../../config/config.js";
import { isValues, joinParts, type Limits, partsOf, type Values } from "../../../domain/criteria.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { hasName, isWhereWithin, namesMissing, type Where } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { retained, withWithdrawnColumns } from "../../../domain/retention.js";
import type { Condition, RowFilter } from "../../../domain/row-filter.js";
import { columnNamed, overridesOf } from "../../../domain/schema.js";
import { type Column, isMoment } from "../../../domain/type-model.js";
import { typedLimits } from "../../../domain/typed-limits.js";
import { exactValues } from "../../../workbench/rows/admission.js";
import type { Workbench } from "../../../workbench/session/workbench.js";

/** A longer filter would pass the limits that databases put on a statement, so the whole rows are read instead. */
const MOST_VALUES = 10_000;

/** Each value under `not` is a comparison of its own in the source's SQL. */
const MOST_EXCLUDED = 100;

/** What one entity, or several, need of a table. Every name is spelled as the source has it. */
export interface Need {
  readonly columns: readonly string[];
  /** The rows that one of these admits. Undefined for all rows. */
  readonly wheres?: readonly Where[];
  /** If set, these columns of all other rows too: under `merge`, any row may take a key away from the share. */
  readonly keysOfOthers?: readonly string[];
  /** The columns that `columns` gives another type. The source can't tell which of their values a `where` admits. */
  readonly retyped: readonly string[];
}

export interface Reader extends Pick<Route, "reading"> {
  readonly definition: Definition;
  /** The generation that the rows are added to. What it shows, or could put back, is needed too. */
  readonly live?: Generation;
  /** More columns, of every row that is read. */
  readonly also?: readonly (string | undefined)[];
}

/** What an entity needs of a table that has the columns `all`. */
export function needOf(reader: Reader, all: readonly Column[]): Need {
  const { definition, live, reading, also = [] } = reader;
  const retyped = spelled(
    overridesOf(definition).map(({ name }) => name),
    all,
  );
  const usable = all.filter(({ name }) => !retyped.includes(name));
  const given = [definition.where, live?.definition.where, live?.withdrawal?.where].filter((one) => one !== undefined);
  const wheres = simplified(given.map((where) => conditionsOn(where, usable)));
  const filtered = (wheres ?? []).flatMap(Object.keys);
  const { pattern, primaryKeys, cursor } = definition;
  // A row can't move out of a `where` that names only its key.
  const canMove = isKeyed(pattern) && namesMissing(filtered, primaryKeys).length > 0;
  return {
    columns: [...new Set([...heldColumns(reader, all).map(({ name }) => name), ...filtered])],
    wheres,
    keysOfOthers: canMove ? spelled([...primaryKeys, cursor, reading.partition?.column, ...also], all) : undefined,
    retyped,
  };
}

/** Those of a table's columns that the entity's own table holds, in its order. */
export function heldColumns({ definition, live, reading, also = [] }: Reader, all: readonly Column[]): Column[] {
  return retained(live ? withWithdrawnColumns(definition, live) : definition, all, reading.partition?.column, ...also);
}

/** A read for a need has the rows that one of these admits. Undefined if it has at least the key of every row. */
export function wheresOf({ wheres, keysOfOthers }: Need): readonly Where[] | undefined {
  return keysOfOthers ? undefined : wheres;
}

/** A need that also has those of some columns that the table has. */
export function withColumnsNeeded(need: Need, names: readonly string[], all: readonly Column[]): Need {
  return { ...need, columns: [...new Set([...need.columns, ...spelled(names, all)])] };
}

/** The need for the same columns of every row. */
export function unfiltered({ columns, retyped }: Need): Need {
  return { columns, retyped };
}

/** The least that meets several needs. */
export function joinNeeds(needs: readonly Need[], all: readonly Column[]): Need {
  const union = (pick: (need: Need) => readonly string[] | undefined): string[] => {
    const names = new Set(needs.flatMap((need) => pick(need) ?? []));
    return all.map(({ name }) => name).filter((name) => names.has(name));
  };
  const retyped = union((need) => need.retyped);
  const usable = all.filter(({ name }) => !retyped.includes(name));
  const wheres = simplified(needs.flatMap((need) => need.wheres ?? [{}]).map((where) => conditionsOn(where, usable)));
  const keys = union((need) => need.keysOfOthers);
  return {
    columns: union((need) => need.columns),
    wheres,
    keysOfOthers: wheres && keys.length > 0 ? keys : undefined,
    retyped,
  };
}

/** Whether what was read for `asked` has all of `need`. */
export function meets(asked: Need, need: Need): boolean {
  const { wheres, keysOfOthers = [] } = asked;
  if (namesMissing(need.columns, asked.columns).length > 0) return false;
  return (
    wheres === undefined ||
    (need.wheres?.every((own) => wheres.some((one) => isWhereWithin(own, one))) === true &&
      namesMissing(need.keysOfOthers ?? [], keysOfOthers).length === 0 &&
      !wheres.flatMap(Object.keys).some((name) => hasName(need.retyped, name)))
  );
}

/** The filter that asks a source for a need's rows. Undefined for all rows. */
export async function filterFor(
  bench: Workbench,
  { wheres, keysOfOthers }: Need,
  all: readonly Column[],
): Promise<RowFilter | undefined> {
  if (!wheres) return undefined;
  const anyOf: Condition[][] = [];
  for (const where of wheres) {
    const conditions: Condition[] = [];
    for (const column of all.filter(({ name }) => Object.hasOwn(where, name)))
      for (const part of partsOf(where[column.name] ?? []))
        conditions.push({
          column,
          ...(isValues(part) ? { values: await exactValues(bench, column, part) } : typedLimits(part, column.type, 0)),
        });
    anyOf.push(conditions);
  }
  return { anyOf, keysOfOthers };
}

/**
 * Whether every database lets at least the rows pass that DuckDB does. A window never counts: a filter that moved would
 * make each sync compare the whole table. Text outside ASCII is ordered by the server's encoding.
 */
function isFilterable(part: Values | Limits, { type }: Column): boolean {
  const isPlain = ["text", "integer", "decimal", "uuid", "boolean"].includes(type.kind) && !("inferred" in type);
  if (isValues(part)) return isPlain;
  const { not = [], from = "", to = "", last } = part;
  const isSimple = not.length <= MOST_EXCLUDED && [...not, from, to].every((value) => /^[ -~]*$/.test(value));
  return (isPlain || isMoment(type)) && last === undefined && isSimple && typedLimits(part, type, 0) !== undefined;
}

function spelled(names: readonly (string | null | undefined)[], all: readonly Column[]): string[] {
  return [...new Set(names.flatMap((name) => (name ? (columnNamed(all, name)?.name ?? []) : [])))];
}

/** The conditions of a `where` that a source can apply to some columns. They admit at least the rows that it does. */
function conditionsOn(where: Where, columns: readonly Column[]): Where {
  return Object.fromEntries(
    Object.entries(where).flatMap(([name, criterion]) => {
      const column = columnNamed(columns, name);
      const usable = column && joinParts(partsOf(criterion).filter((part) => isFilterable(part, column)));
      return usable ? [[column.name, usable]] : [];
    }),
  );
}

/** Fewer `where`s that together admit the same rows. Undefined if that is every row, or if they are too long. */
function simplified(wheres: readonly Where[]): Where[] | undefined {
  const byColumn = new Map<string, Set<string>>();
  const compound = new Map<string, Where>();
  for (const where of wheres) {
    const [first, ...rest] = Object.entries(where);
    if (!first) return undefined;
    const [name, values] = first;
    if (rest.length > 0 || !isValues(values)) compound.set(JSON.stringify(where), where);
    else byColumn.set(name, new Set([...(byColumn.get(name) ?? []), ...values]));
  }
  const plain = [...byColumn].map(([name, values]): Where => ({ [name]: [...values].sort() }));
  const all = [...plain, ...[...compound.values()].filter((where) => !plain.some((one) => isWhereWithin(where, one)))];
  const parts = all.flatMap((where) => Object.values(where).flatMap(partsOf));
  return parts.flatMap<unknown>((part) => (isValues(part) ? part : (part.not ?? part))).length > MOST_VALUES
    ? undefined
    : all;
}
