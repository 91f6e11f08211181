import type { Pattern } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import { groupBy } from "../../domain/grouping.js";
import { quoted } from "../../domain/phrases.js";
import { foldName } from "../../domain/type-model.js";
import type { Connectors } from "../../ports/connector.js";
import { membersOf } from "../checker.js";
import { patternsOf } from "../directions.js";
import type { Sections } from "../reuse/sections.js";
import { settingsText, type WrittenValue } from "../yaml-text.js";

export const FILTER_TESTS = ["is", "not", "from", "to", "last"] as const;

/** A source or a share, without any of its settings. */
export interface ConnectionKind {
  readonly name: string;
  readonly type: string;
  readonly holds: "files" | "tables";
}

/** What a new transfer can be made of. */
export interface TransferOptions {
  readonly sources: readonly ConnectionKind[];
  readonly shares: readonly ConnectionKind[];
  /** The patterns for files that are copied, for files that are read as rows, and for a table source. */
  readonly patterns: Readonly<Record<"copies" | "files" | "tables", readonly Pattern[]>>;
  /** The entities of `defaults`. */
  readonly defaultEntities: readonly string[];
}

export interface ColumnFilter {
  readonly column: string;
  readonly test: (typeof FILTER_TESTS)[number];
  /** `from`, `to` and `last` take one. */
  readonly values: readonly string[];
}

/** A new transfer with one entity. What is left out or empty isn't written, except that an empty `select` is. */
export interface TransferChoices {
  readonly source: string;
  readonly share: string;
  readonly schedule?: string;
  /** Whether it also delivers the other entities of `defaults`. Default: false. */
  readonly withDefaultEntities?: boolean;
  readonly entity: string;
  readonly location?: string;
  readonly globs?: readonly string[];
  /** The format in which a file share gets rows. */
  readonly export?: string;
  readonly pattern?: string;
  readonly primaryKeys?: readonly string[];
  readonly cursor?: string;
  readonly select?: readonly string[];
  readonly filters?: readonly ColumnFilter[];
}

export function transferOptionsIn(sections: Sections, connectors: Connectors): TransferOptions {
  const kindsOf = (side: "source" | "share"): ConnectionKind[] =>
    [...sections.members(`${side}s`)].flatMap(([name, settings]) => {
      const type = String(membersOf(settings).get("type"));
      const holds = connectors[type]?.[side]?.holds;
      return holds ? [{ name, type, holds }] : [];
    });
  return {
    sources: kindsOf("source"),
    shares: kindsOf("share"),
    patterns: {
      copies: patternsOf("files to files"),
      files: patternsOf("files to tables"),
      tables: patternsOf("tables to tables"),
    },
    defaultEntities: [...defaultsOf(sections, "entities").keys()],
  };
}

/** The body of a transfer with these choices, each written as text. It checks only what YAML couldn't express. */
export function transferYaml(choices: TransferChoices, sections: Sections): string {
  const given = <Value extends string | readonly string[]>(value: Value | undefined): Value | undefined =>
    value?.length ? value : undefined;
  const mapping = (settings: Record<string, WrittenValue | undefined>): Map<string, WrittenValue | undefined> =>
    new Map(Object.entries(settings));
  // A column that the defaults filter on, such as a tenant's, is filtered for every entity of the transfer.
  const common = new Set([...defaultsOf(sections, "where").keys()].map(foldName));
  const filters = groupBy(choices.filters ?? [], ({ column }) => common.has(foldName(column)));
  const unwanted = [...defaultsOf(sections, "entities").keys()].filter((name) => name !== choices.entity);
  const entity = mapping({
    location: given(choices.location),
    globs: given(choices.globs),
    export: choices.export ? mapping({ format: choices.export }) : undefined,
    pattern: given(choices.pattern),
    primaryKeys: given(choices.primaryKeys),
    cursor: given(choices.cursor),
    select: choices.select,
    where: whereOf(filters.get(false)),
  });
  return settingsText(
    mapping({
      source: choices.source,
      share: choices.share,
      schedule: given(choices.schedule),
      where: whereOf(filters.get(true)),
      unset: choices.withDefaultEntities ? undefined : given(unwanted.map((name) => `entities.${name}`)),
      entities: new Map([[choices.entity, entity]]),
    }),
  );
}

function defaultsOf(sections: Sections, setting: "entities" | "where"): Map<string, unknown> {
  return membersOf(membersOf(sections.value("defaults")).get(setting));
}

function whereOf(filters: readonly ColumnFilter[] | undefined): WrittenValue | undefined {
  const byColumn = groupBy(filters ?? [], ({ column }) => column);
  return filters && new Map([...byColumn].map(([column, tests]) => [column, criterionOf(column, tests)]));
}

/** A filter that can't be written is refused, since leaving it out would share more. */
function criterionOf(column: string, filters: readonly ColumnFilter[]): WrittenValue {
  const limits = new Map(
    filters.map(({ test, values }) => [test, test === "is" || test === "not" ? values : values.join("\n")] as const),
  );
  if (limits.size < filters.length || (limits.has("is") && limits.size > 1)) {
    throw new FreshetError(
      "usage",
      `The filters on ${quoted(column)} can't be combined.`,
      "Give a column one list of values, or else each other test at most once.",
    );
  }
  return limits.get("is") ?? limits;
}
