import type { FieldChange } from "../../../domain/file-profile.js";

const MOST_CHANGES = 100;

/** Which of a file's records have a field, NULL or not. */
export interface FieldSpan {
  readonly name: string;
  /** The numbers of the first and the last such record, from 1. */
  readonly first: number;
  readonly last: number;
  readonly firstLine: number;
  readonly count: number;
}

/**
 * The pairs of fields of which one ends before the other starts, and that most of the file's `rows` have between them.
 * The rest may be deletes, which only the entity's settings tell.
 */
export function fieldChanges(fields: readonly FieldSpan[], rows: number): FieldChange[] | undefined {
  const isUsual = ({ first, last, count }: FieldSpan): boolean => count * 2 > last - first + 1;
  const partial = fields.filter((field) => field.count < rows && isUsual(field));
  const changes: FieldChange[] = [];
  for (const gone of partial) {
    for (const come of partial) {
      if (gone.last < come.first && (gone.count + come.count) * 2 > rows && changes.length < MOST_CHANGES)
        changes.push({ gone: gone.name, come: come.name, line: come.firstLine, before: gone.count, after: come.count });
    }
  }
  return changes.length > 0 ? changes : undefined;
}
