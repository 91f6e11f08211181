import type { ColumnFilter, TransferChoices } from "../../index.js";

export interface FilterValues extends Omit<ColumnFilter, "values"> {
  readonly id: number;
  /** One value on each line. */
  readonly lines: string;
}

export interface FormValues {
  readonly name: string;
  readonly source: string;
  readonly share: string;
  readonly schedule: string;
  readonly withDefaultEntities: boolean;
  /** Empty for the name that the location suggests. */
  readonly entity: string;
  readonly location: string;
  /** One on each line. */
  readonly globs: string;
  /** The format in which a file share gets rows. Empty for copies of files, or a table's usual format. */
  readonly format: string;
  readonly pattern: string;
  readonly primaryKeys: readonly string[];
  readonly cursor: string;
  /** Null for every column, new ones too. */
  readonly select: readonly string[] | null;
  readonly filters: readonly FilterValues[];
  /** Set once the YAML has been edited by hand, after which the fields no longer count. */
  readonly yaml: string | null;
}

export interface FormProps {
  readonly values: FormValues;
  readonly change: (some: Partial<FormValues>) => void;
}

/** The choices that are about one location's columns. Filters aren't among them: one that no longer fits must be seen. */
export const NO_COLUMN_CHOICES = { pattern: "", primaryKeys: [], cursor: "", select: null } as const;

export const BLANK: FormValues = {
  ...NO_COLUMN_CHOICES,
  name: "",
  source: "",
  share: "",
  schedule: "",
  withDefaultEntities: false,
  entity: "",
  location: "",
  globs: "",
  format: "",
  filters: [],
  yaml: null,
};

export function linesOf(text: string): string[] {
  return text.split(/\r?\n/).filter((line) => line !== "");
}

/** The last folder of the location, or the table without its schema. */
export function suggestedEntity({ location }: FormValues, holdsTables: boolean): string {
  const last = location.split(holdsTables ? "." : "/").findLast((part) => part !== "");
  return last?.replaceAll('"', "") || "data";
}

export function choicesOf(values: FormValues, holdsTables: boolean): TransferChoices {
  const { source, share, withDefaultEntities, location, pattern, primaryKeys, cursor } = values;
  return {
    source,
    share,
    schedule: values.schedule.trim(),
    withDefaultEntities,
    entity: values.entity.trim() || suggestedEntity(values, holdsTables),
    location,
    globs: linesOf(values.globs),
    export: values.format,
    pattern,
    primaryKeys,
    cursor,
    select: values.select ?? undefined,
    filters: values.filters.map(({ column, test, lines }) => ({ column, test, values: linesOf(lines) })),
  };
}
