type Names = readonly string[] | null;
type ByName = Readonly<Record<string, unknown>>;

/** The settings that name columns, by the names that `rename` gives those. */
export interface ColumnSettings {
  readonly select?: Names;
  readonly exclude?: Names;
  readonly primaryKeys?: Names;
  readonly optionalColumns?: Names;
  readonly deleteFlags?: readonly { readonly column: string }[];
  readonly columns?: ByName;
  readonly where?: ByName;
  readonly mask?: ByName;
  readonly cursor?: string | null;
  readonly partition?: { readonly column?: string };
  readonly expect?: { readonly notNull?: Names };
}

/** One place where a setting names a column. */
export interface ColumnMention {
  /** Such as `primaryKeys` or `partition.column`. */
  readonly setting: string;
  readonly name: string;
  /** Within the entity's settings. */
  readonly path: readonly (string | number)[];
}

export function columnMentions(settings: ColumnSettings): ColumnMention[] {
  const listed = (setting: string, names: Names | undefined): ColumnMention[] =>
    (names ?? []).map((name, index) => ({ setting, name, path: [...setting.split("."), index] }));
  const keyed = (setting: "columns" | "where" | "mask"): ColumnMention[] =>
    Object.keys(settings[setting] ?? {}).map((name) => ({ setting, name, path: [setting, name] }));
  const single = (setting: string, name: string | null | undefined): ColumnMention[] =>
    name == null ? [] : [{ setting, name, path: setting.split(".") }];
  return [
    ...(["select", "exclude", "primaryKeys", "optionalColumns"] as const).flatMap((one) => listed(one, settings[one])),
    ...listed(
      "deleteFlags",
      settings.deleteFlags?.map(({ column }) => column),
    ),
    ...(["columns", "where", "mask"] as const).flatMap(keyed),
    ...single("cursor", settings.cursor),
    ...single("partition.column", settings.partition?.column),
    ...listed("expect.notNull", settings.expect?.notNull),
  ];
}
