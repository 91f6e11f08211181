import { advice } from "../../src/domain/advice.js";
import { FreshetError } from "../../src/domain/errors.js";
import { REBUILD } from "../../src/domain/next-step.js";
import { quoted } from "../../src/domain/phrases.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import { attributesOf, type Relation } from "./catalog.js";
import { shown } from "./names.js";
import type { TableRecord } from "./private-schema.js";
import type { Session } from "./session.js";
import { pgType } from "./share-types.js";
import { asText, fieldOf, type SourceColumn } from "./source-types.js";

/** A live, shadow or previous table, as found. One that Freshet didn't write has no entry. */
export interface GenerationTable {
  readonly rows: Relation;
  readonly entry: TableRecord | undefined;
}

/** A table's columns. Each takes its type from `known` if the table stores it as that type would be. */
export async function fieldsOf(
  session: Session,
  table: Relation,
  known: readonly Column[] = [],
): Promise<SourceColumn[]> {
  return (await attributesOf(session, table)).map((attribute) => {
    const type = columnNamed(known, attribute.name)?.type;
    if (type && pgType(type) === attribute.declared) return { ...asText(attribute), type };
    const field = fieldOf(attribute);
    // A numeric without a precision is read as text, since its type is needed before its values are read.
    return field.undecided ? asText(attribute) : field;
  });
}

export function requireField(table: Relation, fields: readonly SourceColumn[], name: string): SourceColumn {
  const field = fields.find((one) => one.name === columnNamed(fields, name)?.name);
  if (field) return field;
  const problem = `The table ${shown(table.name)} has no column ${quoted(name)}.`;
  throw new FreshetError("schema", problem, advice`Rebuild it with ${REBUILD}.`, { dataFree: true });
}
