import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import type { Session } from "./session.js";

export interface Grant {
  /** Quoted, or PUBLIC. */
  readonly grantee: string;
  readonly privilege: string;
  readonly grantable: boolean;
  readonly column: string | null;
}

/** The fields of a `Grant` but the column, from a row of `aclexplode`. */
const GRANT = `CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee,
  privilege_type AS privilege, is_grantable AS grantable`;

/** What roles other than its owner hold on a table or a view, and on its columns. */
export function grantsOn(session: Session, sql: string): Promise<Grant[]> {
  return session.query<Grant>(
    `SELECT ${GRANT}, held.name AS column FROM pg_class c,
       LATERAL (SELECT NULL::name, c.relacl UNION ALL
                SELECT attname, attacl FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped) AS held(name, acl),
       aclexplode(held.acl)
     WHERE c.oid = $1::regclass AND grantee <> c.relowner`,
    sql,
  );
}

/** The default privileges that a table would have been given, had it been created in `schema` and not moved there. */
export function defaultGrants(session: Session, schema: string): Promise<Grant[]> {
  return session.query<Grant>(
    `SELECT ${GRANT}, NULL AS column FROM pg_default_acl, aclexplode(defaclacl)
     WHERE pg_get_userbyid(defaclrole) = current_user AND defaclobjtype = 'r' AND grantee <> defaclrole
       AND defaclnamespace IN (0, $1::regnamespace::oid)`,
    identifier(schema),
  );
}

export function granting(sql: string, grants: readonly Grant[]): string[] {
  return grants.map(({ grantee, privilege, grantable, column }) => {
    const what = column === null ? privilege : `${privilege} (${identifier(column)})`;
    return `GRANT ${what} ON ${sql} TO ${grantee}${grantable ? " WITH GRANT OPTION" : ""}`;
  });
}

/**
 * Revokes every grant on a table or a view, including those from default privileges, so that only its owner has access.
 */
export async function revokeAll(session: Session, sql: string): Promise<void> {
  await session.run(...revoking(`TABLE ${sql}`, await grantsOn(session, sql)));
}

/** Revokes every grant on a schema that has just been made. */
export async function revokeSchema(session: Session, schema: string): Promise<void> {
  const grants = await session.query<Grant>(
    `SELECT ${GRANT} FROM pg_namespace, aclexplode(nspacl) WHERE nspname = $1 AND grantee <> nspowner`,
    schema,
  );
  await session.run(...revoking(`SCHEMA ${identifier(schema)}`, grants));
}

/** CASCADE here only also revokes what those roles have granted onwards. */
function revoking(object: string, grants: readonly Grant[]): string[] {
  const grantees = [...new Set(grants.map(({ grantee }) => grantee))];
  return grantees.length > 0 ? [`REVOKE ALL ON ${object} FROM ${grantees.join(", ")} CASCADE`] : [];
}

export async function requireRoles(session: Session, roles: readonly string[], place: string): Promise<void> {
  const [absent] = await session.query<{ role: string }>(
    `SELECT role FROM unnest($1::text[]) AS role
     WHERE role <> 'public' AND NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role)`,
    roles,
  );
  if (!absent) return;
  const problem = `grantTo names the role ${quoted(absent.role)}, which ${place} doesn't have.`;
  throw new FreshetError("notFound", problem, "Create it with CREATE ROLE, or correct grantTo.");
}
