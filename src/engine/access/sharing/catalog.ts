import { createHash } from "node:crypto";
import { FreshetError } from "../../../domain/errors.js";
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

export interface CatalogEntry extends TableName {
  /** The transfer's `renamedFrom`, which isn't listed and still leads to the table. */
  readonly formerSchema: string | undefined;
  readonly target: string;
  /** The settings that chose the live table's files, rows and columns, as text to compare. */
  readonly entitlement: string;
}

export function isPublishing(spec: ShareSpec | FreshetError | undefined): spec is TableShareSpec {
  return !(spec instanceof FreshetError) && spec?.holds === "tables" && spec.publishes === true;
}

/** The protocol forbids dots, spaces and slashes in a name, and some clients put it in a URL as it is. */
export function sharedName(name: string): string {
  if (PLAIN.test(name)) return name;
  const hint = name.slice(0, 100).replace(/[^\p{L}\p{N}_-]/gu, "_");
  return `${hint}_${createHash("sha256").update(name).digest("hex").slice(0, 8)}`;
}

export function addressOf({ share, schema, table }: Partial<TableName>): string {
  return [share, schema, table].filter((part) => part !== undefined).join(".");
}

/** The protocol's names ignore case. */
export function isSameName(one: string | undefined, other: string): boolean {
  return one?.toLowerCase() === other.toLowerCase();
}

/**
 * What a share's recipients may read, or only its tables of one name. That a table is in the share's store isn't
 * enough, since shares may have one store: a run of an entity in the config must have let this share's readers in.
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
      const { globs, where, select } = placement.live.definition;
      const hasNotices = state.entities.note(state.entities.find(names), "noticesAt") === placement.place;
      return [route.target, ...(hasNotices ? [noticesTable(route.target)] : [])].filter(isWanted).map((target) => ({
        share: sharedName(shareName),
        schema: sharedName(name),
        formerSchema: renamedFrom && sharedName(renamedFrom),
        table: sharedName(target),
        target,
        entitlement: JSON.stringify([globs, where, select]),
      }));
    }),
  );
}

/** Where names differ only in case, the exact one is meant. */
export function inSchema(entries: readonly CatalogEntry[], schema: string): CatalogEntry[] {
  const tests: ((one: CatalogEntry) => boolean)[] = [
    (one) => one.schema === schema,
    (one) => isSameName(one.schema, schema),
    (one) => isSameName(one.formerSchema, schema),
  ];
  return tests.map((test) => entries.filter(test)).find((found) => found.length > 0) ?? [];
}
