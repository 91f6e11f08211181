import { createHash } from "node:crypto";
import { tableName } from "../../src/domain/table-name.js";
import { folded, type Relation, type SchemaName, targetName } from "./names.js";

/** Names are exact, and the key's path is absolute. */
export interface SnowflakeSettings extends SchemaName {
  readonly account: string;
  readonly username: string;
  readonly privateKeyPath?: string;
  readonly privateKey?: string;
  readonly privateKeyPass?: string;
  readonly role?: string;
  readonly warehouse?: string;
  readonly accessUrl?: string;
  /** The limit for one statement, in milliseconds. */
  readonly timeout: number;
}

export interface ShareSettings extends SnowflakeSettings {
  readonly private: string;
  readonly share?: string;
  readonly accounts: readonly string[];
}

/** The table or view that an entity's location names. */
export function sourceRelation({ database, schema }: SchemaName, location: string): Relation {
  const name = tableName(location);
  return { database, schema: name.schema ? folded(name.schema) : schema, name: folded(name.table) };
}

export function liveRelation({ database, schema }: SchemaName, target: string): Relation {
  return { database, schema, name: targetName(target) };
}

/**
 * The prefix of a target's tables in the private schema. It is unique across shares, which may use the same private
 * schema.
 */
export function privatePrefix(settings: ShareSettings, target: string): Relation {
  const { database, schema, name } = liveRelation(settings, target);
  const hash = createHash("sha256")
    .update(JSON.stringify([schema, name]))
    .digest("hex");
  const readable = name.replace(/\W/g, "_").slice(0, 100);
  return { database, schema: settings.private, name: `${readable}_${hash.slice(0, 12)}_`.toUpperCase() };
}
