import { isAbsent } from "./errors.js";
import type { ShareGrant } from "./grant-record.js";
import { identifier, likePattern, printedParts, qualified, type Relation, shown } from "./names.js";
import type { Session } from "./session.js";

/** The most accounts that SHOW SHARES names. */
const LISTED_ACCOUNTS = 3;

/** A secure share as it was listed. Listing needs no warehouse. */
export interface SecureShare {
  /** The list may be cut short, or spell an account another way. */
  readonly accounts: readonly string[];
  /** Whether `accounts` is known to be complete. */
  readonly listsAllAccounts: boolean;
  /** Each name is as `shown` spells it. */
  readonly objects: readonly { readonly kind: string; readonly name: string }[];
}

/** Finds a share by its grants, since SHOW SHARES lists nothing for a role without IMPORT SHARE. */
export async function findShare(session: Session, share: string): Promise<SecureShare | undefined> {
  const grants = await session
    .query<{ privilege: string; granted_on: string; name: string }>(`SHOW GRANTS TO SHARE ${identifier(share)}`)
    .catch((error: unknown) => (isAbsent(error) ? undefined : Promise.reject(error)));
  if (!grants) return undefined;
  const shares = await session.query<{ kind: string; name: string; to: string | null }>(
    `SHOW SHARES LIKE ${likePattern(share)}`,
  );
  const listed = shares.find(({ kind, name }) => kind === "OUTBOUND" && isShareNamed(name, share));
  const accounts =
    (listed?.to ?? "")
      .toUpperCase()
      .replaceAll('"', "")
      .match(/[^\s,]+/g) ?? [];
  return {
    accounts,
    listsAllAccounts: listed !== undefined && accounts.length < LISTED_ACCOUNTS,
    objects: grants
      .filter(({ privilege }) => privilege !== "REFERENCE_USAGE")
      .map(({ granted_on, name }) => ({ kind: granted_on, name: printedParts(name).map(shown).join(".") })),
  };
}

/**
 * Whether a table is in a share. It reads the table's grants, which its owner can do even when the role may no longer
 * see the share.
 */
export async function isGrantedTo(session: Session, table: Relation, share: string): Promise<boolean> {
  const grants = await session.query<{ granted_to: string; grantee_name: string }>(
    `SHOW GRANTS ON TABLE ${qualified(table)}`,
  );
  return grants.some(({ granted_to, grantee_name }) => granted_to === "SHARE" && isShareNamed(grantee_name, share));
}

/** Whether two names are of the same account. Either may lack the organization. */
export function isSameAccount(a: string, b: string): boolean {
  return a === b || a.endsWith(`.${b}`) || b.endsWith(`.${a}`);
}

export function holds(found: SecureShare | undefined, { kind, name }: ShareGrant): boolean {
  if (kind === "ACCOUNT") return found?.accounts.some((one) => isSameAccount(one, name)) ?? false;
  return found?.objects.some((one) => one.kind === kind && one.name === name) ?? false;
}

/**
 * The statement that adds something to a share or takes it out. Both are harmless to repeat. `sql` is the object's
 * quoted name.
 */
export function changing(change: "give" | "take", { share, kind, name }: ShareGrant, sql: string): string {
  if (kind === "ACCOUNT")
    return `ALTER SHARE ${identifier(share)} ${change === "give" ? "ADD" : "REMOVE"} ACCOUNTS = ${name}`;
  const what = `${kind === "TABLE" ? "SELECT" : "USAGE"} ON ${kind} ${sql}`;
  return `${change === "give" ? `GRANT ${what} TO` : `REVOKE ${what} FROM`} SHARE ${identifier(share)}`;
}

/** SHOW may put the provider's account before a share's name. */
function isShareNamed(printed: string, share: string): boolean {
  return printed === share || printed.endsWith(`.${share}`) || printedParts(printed).at(-1) === share;
}
