import { findObject } from "./catalog.js";
import { identifier, likePattern, qualified, type Relation, shown } from "./names.js";
import { stampOf } from "./register.js";
import type { Session } from "./session.js";
import type { ShareSettings } from "./settings.js";

/**
 * Puts a table that Freshet published in the secure share, and adds the consumers' accounts. It never takes anything
 * away. When all is in place it costs three SHOW statements, which need no warehouse.
 */
export async function grantToShare(session: Session, settings: ShareSettings, table: Relation): Promise<void> {
  const { share, accounts, database, schema } = settings;
  if (share === undefined || stampOf(await findObject(session, table)) === undefined) return;
  const shares = await session.query<{ kind: string; name: string; to: string | null }>(
    `SHOW SHARES LIKE ${likePattern(share)}`,
  );
  const found = shares.find(({ kind, name }) => kind === "OUTBOUND" && [share, shown(share)].includes(name));
  // Never OR REPLACE, which would break every consumer's database.
  if (!found) await session.query(`CREATE SHARE IF NOT EXISTS ${identifier(share)}`);

  const grants = await session.query<{ privilege: string; granted_on: string; name: string }>(
    `SHOW GRANTS TO SHARE ${identifier(share)}`,
  );
  const needed = [
    ["USAGE", "DATABASE", shown(database), identifier(database)],
    ["USAGE", "SCHEMA", shown({ database, schema }), qualified({ database, schema })],
    ["SELECT", "TABLE", shown(table), qualified(table)],
  ];
  for (const [privilege, kind, name, sql] of needed) {
    if (grants.some((one) => one.privilege === privilege && one.granted_on === kind && one.name === name)) continue;
    await session.query(`GRANT ${privilege} ON ${kind} ${sql} TO SHARE ${identifier(share)}`);
  }

  // The list may be cut short, or spell an account another way. Adding one again does no harm.
  const listed = (found?.to ?? "").toUpperCase().split(/\s*,\s*/);
  const missing = accounts.filter((account) => !listed.includes(account));
  if (missing.length > 0) await session.query(`ALTER SHARE ${identifier(share)} ADD ACCOUNTS = ${missing.join(", ")}`);
}
