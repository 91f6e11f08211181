import type { Name } from "./names.js";
import type { Session } from "./session.js";
import { qualified } from "./sql.js";

export interface Relation {
  readonly oid: number;
  /** As in `pg_class.relkind`: `r` is an ordinary table, `v` a view and `m` a materialized one. */
  readonly kind: string;
  readonly name: Name;
  readonly sql: string;
}

export interface Attribute {
  readonly name: string;
  /** As `format_type` spells it. */
  readonly declared: string;
  /** The built-in type beneath any domains and arrays, by its name in `pg_type`. Null for any other. */
  readonly base: string | null;
  readonly modifier: number;
  /** How many array dimensions it has, as declared. */
  readonly dimensions: number;
}

/** Finds a table or any kind of view. It takes no lock, and needs no privilege. */
export async function findRelation(session: Session, name: Name): Promise<Relation | undefined> {
  // Cast to `name`, a parameter is cut to 63 bytes, so the comparison is repeated on the whole text.
  const [found] = await session.query<Pick<Relation, "oid" | "kind">>(
    `SELECT c.oid, c.relkind AS kind FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
     WHERE n.nspname = $1::text::name AND c.relname = $2::text::name AND n.nspname::text = $1 AND c.relname::text = $2
       AND c.relkind IN ('r', 'p', 'v', 'm', 'f')`,
    name.schema,
    name.table,
  );
  return found && { ...found, name, sql: qualified(name) };
}

export function attributesOf(session: Session, { oid }: Relation): Promise<Attribute[]> {
  return session.query<Attribute>(
    `WITH RECURSIVE layer AS (
       SELECT attnum, atttypid AS type, atttypmod AS modifier, attndims::int AS declared, 0 AS arrays, 0 AS depth
       FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
       UNION ALL
       SELECT attnum, CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END,
              CASE WHEN typtype = 'd' THEN typtypmod ELSE modifier END, greatest(declared, typndims),
              arrays + (typtype <> 'd')::int, depth + 1
       FROM layer JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typinput = 'array_in'::regproc
     )
     SELECT DISTINCT ON (attnum) attname AS name, format_type(atttypid, atttypmod) AS declared, modifier,
            CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname END AS base,
            CASE WHEN arrays > 0 THEN greatest(arrays, layer.declared) ELSE 0 END AS dimensions
     FROM layer JOIN pg_attribute USING (attnum) JOIN pg_type t ON t.oid = type
     WHERE attrelid = $1 ORDER BY attnum, depth DESC`,
    oid,
  );
}

/**
 * Empties the search path while `work` runs, so that the catalog's functions print and parse every name with its
 * schema.
 */
export async function withFullNames<Result>(session: Session, work: () => Promise<Result>): Promise<Result> {
  await session.run("SET LOCAL search_path = ''");
  const result = await work();
  await session.run("SET LOCAL search_path TO DEFAULT");
  return result;
}
