import { createHash } from "node:crypto";
import type { Definition } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import type { Names } from "../../../domain/run.js";
import type { ShareSpec, TableShareSpec } from "../../../ports/connector.js";
import type { Context } from "../../context/context.js";
import { isRetired } from "../../context/stoppage.js";
import { laterOwnerOf, placementsOf } from "../../entity/placements.js";
import { noticesTable } from "../../targets/notices.js";

const PLAIN = /^[\p{L}\p{N}_-]{1,255}$/u;

/** A table as recipients know it: the schema is its transfer, and the table its target. */
export interface TableName {
  readonly share: string;
  readonly schema: string;
  readonly table: string;
}

/** A table that a share's recipients may read. */
export interface CatalogEntry extends TableName {
  /** The transfer's `renamedFrom`. It isn't listed as a schema, but still finds the table. */
  readonly formerSchema: string | undefined;
  readonly target: string;
  readonly names: Names;
  /** The config's, which the live table may not have yet. */
  readonly definition: Definition;
  /** The settings that chose the live table's files, rows and columns, as text to compare. */
  readonly entitlement: string;
}

/** Whether a share can be served over Delta Sharing. */
export function isPublishing(spec: ShareSpec | FreshetError | undefined): spec is TableShareSpec {
  return !(spec instanceof FreshetError) && spec?.holds === "tables" && spec.publishes === true;
}

/**
 * A name as recipients see it. The protocol forbids dots, spaces and slashes, and some clients put a name in a URL
 * unescaped.
 */
export function sharedName(name: string): string {
  if (PLAIN.test(name)) return name;
  const hint = name.slice(0, 100).replace(/[^\p{L}\p{N}_-]/gu, "_");
  return `${hint}_${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}

/** Joins the given parts of a name as `share.schema.table`. */
export function addressOf({ share, schema, table }: Partial<TableName>): string {
  return [share, schema, table].filter((part) => part !== undefined).join(".");
}

/** The protocol's names ignore case. */
export function isSameName(one: string | undefined, other: string): boolean {
  return one?.toLowerCase() === other.toLowerCase();
}

/**
 * The tables that a share's recipients may read, or with `only` those of one name. Being in the share's store isn't
 * enough, since several shares may have one store: a run of an entity in the config must have opened the table to this
 * share.
 */
export function catalogOf(
  { config, state }: Pick<Context, "config" | "state">,
  shareName: string,
  only?: string,
): CatalogEntry[] {
  const isWanted = (target: string): boolean => only === undefined || isSameName(sharedName(target), only);
  const transfers = config.transfers.filter((transfer) => transfer.shareName === shareName);
  return transfers.flatMap(({ name, renamedFrom, entities }) =>
    entities.flatMap(({ name: entity, route }) => {
      if (route instanceof FreshetError || ![route.target, noticesTable(route.target)].some(isWanted)) return [];
      const names = { transfer: name, entity };
      const [placement] = placementsOf(state, config, names);
      if (!placement?.live || placement.stored.openTo !== shareName) return [];
      if (isRetired(state, names) || laterOwnerOf(state, placement)) return [];
      const { globs, where, select, exclude, mask } = placement.live.definition;
      const hasNotices = state.entities.note(state.entities.find(names), "noticesAt") === placement.place;
      return [route.target, ...(hasNotices ? [noticesTable(route.target)] : [])].filter(isWanted).map((target) => ({
        share: sharedName(shareName),
        schema: sharedName(name),
        formerSchema: renamedFrom && sharedName(renamedFrom),
        table: sharedName(target),
        target,
        names,
        definition: route.definition,
        entitlement: JSON.stringify([globs, where, select, ...exclude, ...Object.entries(mask)]),
      }));
    }),
  );
}

/** The entries in a schema. An exact match wins over one that differs in case, and that over a former name. */
export function inSchema(entries: readonly CatalogEntry[], schema: string): CatalogEntry[] {
  const tests: ((one: CatalogEntry) => boolean)[] = [
    (one) => one.schema === schema,
    (one) => isSameName(one.schema, schema),
    (one) => isSameName(one.formerSchema, schema),
  ];
  return tests.map((test) => entries.filter(test)).find((found) => found.length > 0) ?? [];
}
