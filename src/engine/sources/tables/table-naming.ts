import type { Bound } from "../../../domain/bound.js";
import {
  collisionIn,
  definitionUnder,
  keyedBy,
  type Naming,
  nameUnder,
  type Renames,
  renamedColumns,
  renamesAny,
  selectionUnder,
  sourceNames,
} from "../../../domain/column-renames.js";
import { FreshetError } from "../../../domain/errors.js";
import { quoted } from "../../../domain/phrases.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { RowRange } from "../../../ports/table-source.js";
import type { Need, Reader } from "./need.js";

// A source table is asked, and its extracts are shared, under its own names. Each entity then relabels what it has got.

/** Puts what names a table's columns into other names, one for one. */
export class TableNaming {
  readonly name: (name: string) => string;
  readonly #naming: Naming = (name) => [this.name(name)];

  private constructor(name: (name: string) => string) {
    this.name = name;
  }

  /** From an entity's names to those of a table with the columns `all`. */
  static toSource(rename: Renames, all: readonly Column[]): TableNaming {
    if (!renamesAny(rename)) return new TableNaming((name) => name);
    return new TableNaming(
      (name) => sourceNames(rename, name).flatMap((one) => columnNamed(all, one)?.name ?? [])[0] ?? name,
    );
  }

  static fromSource(rename: Renames): TableNaming {
    return new TableNaming((name) => nameUnder(rename, name));
  }

  column(column: Column): Column {
    return { ...column, name: this.name(column.name) };
  }

  bound<One extends Pick<Bound, "column">>(bound: One | undefined): One | undefined {
    return bound && { ...bound, column: this.column(bound.column) };
  }

  range({ from, below, filter }: RowRange): RowRange {
    return {
      from: this.bound(from),
      below: this.bound(below),
      filter: filter && {
        anyOf: filter.anyOf.map((conditions) => conditions.map((one) => ({ ...one, column: this.column(one.column) }))),
        keysOfOthers: filter.keysOfOthers?.map(this.name),
      },
    };
  }

  need(need: Need): Need {
    return {
      ...need,
      columns: need.columns.map(this.name),
      wheres: need.wheres?.map((where) => keyedBy(this.#naming, where)),
      keysOfOthers: need.keysOfOthers?.map(this.name),
      retyped: need.retyped.map(this.name),
    };
  }

  reader(reader: Reader): Reader {
    const { definition, live, reading, also } = reader;
    if (!renamesAny(definition.rename)) return reader;
    const { partition } = reading;
    const { withdrawal = null } = live ?? {};
    return {
      ...reader,
      definition: { ...definitionUnder(this.#naming, definition), rename: {} },
      reading: partition?.column
        ? { ...reading, partition: { ...partition, column: this.name(partition.column) } }
        : reading,
      live: live && {
        ...live,
        definition: definitionUnder(this.#naming, live.definition),
        withdrawal: withdrawal && {
          ...withdrawal,
          ...selectionUnder(this.#naming, withdrawal),
          where: keyedBy(this.#naming, withdrawal.where),
        },
      },
      also: also?.map((name) => name && this.name(name)),
    };
  }
}

/** An entity's settings under the names of a table with the columns `all`. */
export function readerInSource(reader: Reader, all: readonly Column[]): Reader {
  return TableNaming.toSource(reader.definition.rename, all).reader(reader);
}

/** A table's columns under an entity's names. Fails if two would get the same. */
export function renamedTable(table: string, rename: Renames, columns: readonly Column[]): Column[] {
  const collision = collisionIn(rename, columns);
  if (!collision) return renamedColumns(rename, columns);
  const [first, second, name] = collision.map(quoted);
  const problem = `${table} has both ${first} and ${second}, which rename makes one column, ${name}.`;
  throw new FreshetError("schema", problem, "Give the two different names. Nothing was changed.", { dataFree: true });
}
