import { identifier } from "../../src/workbench/sql/sql.js";
import type { Name } from "./names.js";
import type { Session } from "./session.js";
import { qualified } from "./sql.js";

/** A role that is granted a privilege by name, and not as a member of another. PUBLIC is the role `public`, oid 0. */
export interface Grantee {
  readonly oid: number;
  readonly role: string;
  /** The role has the grant as Freshet would make it: from Freshet's grantor, and without the grant option. */
  readonly plain: boolean;
  /** The role has the grant in some other way, which only someone else can have given. */
  readonly special: boolean;
}

/**
 * The grantees of SELECT on a whole table. PostgreSQL records the table's owner as the grantor, whoever acted for it.
 */
export function tableGrantees(session: Session, table: Name): Promise<Grantee[]> {
  const object = "SELECT relacl, relowner, relowner FROM pg_class WHERE oid = $1::regclass";
  return grantees(session, object, qualified(table), "SELECT");
}

/** The grantees of USAGE on a schema, which Freshet's role may also give by a grant option of its own. */
export function schemaGrantees(session: Session, schema: string): Promise<Grantee[]> {
  const grantor = `CASE WHEN pg_has_role(nspowner, 'USAGE') THEN nspowner
    ELSE (SELECT oid FROM pg_roles WHERE rolname = current_user) END`;
  return grantees(session, `SELECT nspacl, nspowner, ${grantor} FROM pg_namespace WHERE nspname = $1`, schema, "USAGE");
}

/** Whether a role, or a member of it, is granted anything on a table or a view in the schema. */
export async function needsSchema(session: Session, schema: string, { oid }: Grantee): Promise<boolean> {
  const found = await session.query(
    `SELECT FROM pg_class c,
       LATERAL (SELECT c.relacl UNION ALL
                SELECT attacl FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped) AS held(acl),
       aclexplode(held.acl)
     WHERE relnamespace = $1::regnamespace AND grantee <> relowner
       AND CASE WHEN $2::oid IN (0, grantee) THEN true WHEN grantee = 0 THEN false
                ELSE pg_has_role(grantee, $2::oid, 'USAGE') END
     LIMIT 1`,
    identifier(schema),
    oid,
  );
  return found.length > 0;
}

export function rolesSql(roles: readonly string[]): string {
  return roles.map(identifier).join(", ");
}

function grantees(session: Session, object: string, name: string, privilege: string): Promise<Grantee[]> {
  return session.query<Grantee>(
    `SELECT grantee AS oid, CASE WHEN grantee = 0 THEN 'public' ELSE pg_get_userbyid(grantee)::text END AS role,
            bool_or(grantor = ours AND NOT is_grantable) AS plain, bool_or(grantor <> ours OR is_grantable) AS special
     FROM (${object}) AS object(acl, owner, ours), aclexplode(acl)
     WHERE privilege_type = $2 AND grantee <> owner GROUP BY grantee ORDER BY role`,
    name,
    privilege,
  );
}
