import { identifier, printedParts, qualified, type SchemaName } from "./names.js";
import type { Session } from "./session.js";

/**
 * The comment that a private schema is created with. `revokeFromOthers` removes it last, so after a kill the next run
 * knows to revoke again.
 */
export const NOT_YET_REVOKED = "Freshet has yet to revoke the future grants on this schema";

/**
 * Revokes other roles' use of a private schema that Freshet has created. The database's future grants would let them
 * read every generation.
 */
export async function revokeFromOthers(session: Session, schema: SchemaName): Promise<void> {
  const grants = await session.query<{ privilege: string; granted_to: string; grantee_name: string }>(
    `SHOW GRANTS ON SCHEMA ${qualified(schema)}`,
  );
  const [current] = await session.query<{ NAME: string }>("SELECT CURRENT_ROLE() AS NAME");
  const owner = grants.find(({ privilege }) => privilege === "OWNERSHIP");
  // A future grant may have given the schema itself away. Its owner then decides who uses it.
  if (!owner || printedParts(owner.grantee_name).at(-1) !== current?.NAME) return;
  for (const { privilege, granted_to, grantee_name } of grants) {
    if (privilege !== "USAGE") continue;
    const role = identifier(printedParts(grantee_name).at(-1) ?? "");
    const grantee = granted_to === "ROLE" ? `ROLE ${role}` : `DATABASE ROLE ${identifier(schema.database)}.${role}`;
    await session.query(`REVOKE USAGE ON SCHEMA ${qualified(schema)} FROM ${grantee}`);
  }
  await session.query(`ALTER SCHEMA ${qualified(schema)} UNSET COMMENT`);
}
