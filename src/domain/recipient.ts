/** Someone who reads one share over Delta Sharing. Their token is not kept. */
export interface Recipient {
  readonly name: string;
  /** The share's name in the config. */
  readonly share: string;
  /** Where they reach the protocol's routes, without a slash at the end. */
  readonly endpoint: string;
  readonly expiresAt: string | null;
  readonly createdAt: string;
  readonly createdBy: string;
}

/** The file that a Delta Sharing client is given. */
export interface Profile {
  readonly shareCredentialsVersion: 1;
  readonly endpoint: string;
  readonly bearerToken: string;
  readonly expirationTime?: string;
}

export const ACCESS_ACTIONS = ["list", "version", "metadata", "query", "file"] as const;
export const ACCESS_OUTCOMES = ["served", "revoked", "expired", "notFound", "invalid", "failed"] as const;

/** A recipient's request, and what came of it. */
export interface AccessRequest {
  readonly action: (typeof ACCESS_ACTIONS)[number];
  /** What was asked for, as `share.schema.table` or the start of that. */
  readonly subject: string;
  readonly outcome: (typeof ACCESS_OUTCOMES)[number];
  /** The table's version, where one was served. */
  readonly version?: number;
  /** The files that a query listed, or the one that was fetched, and their size. */
  readonly files?: number;
  readonly bytes?: number;
  /** The IP address of the connection. Behind a proxy, it is the proxy's. */
  readonly address?: string;
}

/** A line of the access log. */
export interface Access extends AccessRequest {
  readonly id: number;
  readonly at: string;
  readonly recipient: string;
}

/** The path under which `freshet serve` answers the Delta Sharing protocol. */
export const SHARING_PATH = "/delta-sharing";

export function hasExpired({ expiresAt }: Pick<Recipient, "expiresAt">, now: number): boolean {
  return expiresAt !== null && Date.parse(expiresAt) <= now;
}
