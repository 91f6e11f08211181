import { isAbsent } from "./errors.js";
import type { Given } from "./grant-record.js";
import { identifier, likePattern, shown } from "./names.js";
import type { Session } from "./session.js";

/** The most that SHOW SHARES names. */
const LISTED_ACCOUNTS = 3;

/** A secure share as it was listed. Listing needs no warehouse. */
export interface SecureShare {
  /** The list may be cut short, or spell an account another way. */
  readonly accounts: readonly string[];
  /** Whether it is sure not to have been cut short. */
  readonly listsAllAccounts: boolean;
  readonly objects: readonly { readonly kind: string; readonly name: string }[];
}

/** Its grants say whether it exists, since SHOW SHARES lists nothing for a role without IMPORT SHARE. */
export async function findShare(session: Session, share: string): Promise<SecureShare | undefined> {
  const grants = await session
    .query<{ privilege: string; granted_on: string; name: string }>(`SHOW GRANTS TO SHARE ${identifier(share)}`)
    .catch((error: unknown) => (isAbsent(error) ? undefined : Promise.reject(error)));
  if (!grants) return undefined;
  const shares = await session.query<{ kind: string; name: string; to: string | null }>(
    `SHOW SHARES LIKE ${likePattern(share)}`,
  );
  const listed = shares.find(({ kind, name }) => kind === "OUTBOUND" && [share, shown(share)].includes(name));
  const accounts = (listed?.to ?? "").toUpperCase().match(/[^\s,]+/g) ?? [];
  return {
    accounts,
    listsAllAccounts: listed !== undefined && accounts.length < LISTED_ACCOUNTS,
    objects: grants
      .filter(({ privilege }) => privilege !== "REFERENCE_USAGE")
      .map(({ granted_on, name }) => ({ kind: granted_on, name })),
  };
}

export function holds(found: SecureShare | undefined, { kind, name }: Given): boolean {
  if (kind === "ACCOUNT") return found?.accounts.includes(name) ?? false;
  return found?.objects.some((one) => one.kind === kind && one.name === name) ?? false;
}

/** Either does no harm when it is already so. `sql` names the object in a statement. */
export function changing(change: "give" | "take", { share, kind, name }: Given, sql: string): string {
  if (kind === "ACCOUNT")
    return `ALTER SHARE ${identifier(share)} ${change === "give" ? "ADD" : "REMOVE"} ACCOUNTS = ${name}`;
  const what = `${kind === "TABLE" ? "SELECT" : "USAGE"} ON ${kind} ${sql}`;
  return `${change === "give" ? `GRANT ${what} TO` : `REVOKE ${what} FROM`} SHARE ${identifier(share)}`;
}
