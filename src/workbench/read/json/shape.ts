import { type Column, type ColumnType, foldField } from "../../../domain/type-model.js";
import { MAX_NESTED_FIELDS } from "../limits.js";
import { inferType } from "../values/inferred-type.js";
import { ColumnProfile } from "../values/profile.js";

/** What is known of one column as a whole. */
class JsonColumn {
  /** No list or struct type can hold the column's values. */
  irregular = false;
  /** The column has a nested number that DuckDB's parser might round or respell. */
  mustQuoteNumbers = false;
  fields = 0;
}

/** A key of an object, with the shape of the values seen under it. */
export interface Member {
  readonly key: string;
  readonly shape: JsonShape;
  /** The serial number of the last object that had this key. */
  seenIn: number;
}

/** A summary of all the values seen at one path of a column, in one file. */
export class JsonShape {
  readonly column: JsonColumn;
  readonly scalars: ColumnProfile;
  element: JsonShape | undefined;
  /** By folded key. */
  members: Map<string, Member> | undefined;
  readonly keys = new KeyCache<Member>();

  constructor(column: JsonColumn = new JsonColumn(), identifies = false) {
    this.column = column;
    this.scalars = new ColumnProfile(identifies);
  }

  get isNested(): boolean {
    return this.element !== undefined || this.members !== undefined;
  }

  /** Finds or adds a key's member. Undefined for a key that can't be a struct's field. */
  member(key: string): Member | undefined {
    const known = this.members?.get(foldField(key));
    if (known) return known.key === key ? known : undefined;
    if (key === "" || key.includes("\0") || ++this.column.fields > MAX_NESTED_FIELDS) return undefined;
    const member = { key, shape: new JsonShape(this.column), seenIn: -1 };
    this.members?.set(foldField(key), member);
    return member;
  }

  /**
   * The type of the values at this path. Undefined if lists, objects and scalars are mixed there. `held` is the share's
   * type at this path.
   */
  type(held?: ColumnType): ColumnType | undefined {
    if (!this.isNested) return inferType(this.scalars, { heldAsDouble: held?.kind === "float" }).type;
    if (this.column.irregular || this.scalars.shapes !== 0 || (this.element && this.members)) return undefined;
    if (this.element) {
      const element = this.element.type(held?.kind === "list" ? held.element : undefined);
      return element && { kind: "list", element };
    }
    const fields: Column[] = [];
    const heldFields = new Map(
      held?.kind === "struct" ? held.fields.map(({ name, type }) => [foldField(name), type]) : [],
    );
    for (const [folded, { key, shape }] of this.members ?? []) {
      const type = shape.type(heldFields.get(folded));
      if (!type) return undefined;
      fields.push({ name: key, type });
    }
    return { kind: "struct", fields };
  }
}

/** Remembers the last key at each position. Objects mostly repeat their keys in order, so this saves decoding them. */
export class KeyCache<Value> {
  readonly #entries: { readonly bytes: Buffer; readonly value: Value }[] = [];

  get(position: number, input: Buffer, start: number, end: number): Value | undefined {
    const entry = this.#entries[position];
    if (entry?.bytes.length !== end - start) return undefined;
    for (let at = start; at < end; at++) if (input[at] !== entry.bytes[at - start]) return undefined;
    return entry.value;
  }

  set(position: number, bytes: Buffer, value: Value): void {
    this.#entries[position] = { bytes: Buffer.from(bytes), value };
  }
}
