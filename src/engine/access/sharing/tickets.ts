import { createPublicKey, generateKeyPairSync, sign, verify } from "node:crypto";
import type { State } from "../../../../state/state.js";
import type { TableName } from "./catalog.js";

/** The state keeps the public keys of this many starts of `serve`. */
const KEYS_KEPT = 50;
const KEY_ID_LENGTH = 8;

/** Lets one recipient read one file. */
export interface FileTicket extends TableName {
  readonly recipient: string;
  readonly version: number;
  readonly key: string;
  readonly size: number;
}

/** Lets one recipient query one version of a table again. */
export interface RefreshTicket {
  /** As `readerKey` gives it. */
  readonly reader: string;
  readonly tableId: string;
  readonly version: number;
}

interface Tickets {
  readonly file: FileTicket;
  readonly refresh: RefreshTicket;
}

/** The parts of a file's URL, or of a refresh token. */
export interface SignedTicket {
  readonly ticket: string;
  /** In milliseconds since 1970. */
  readonly expires: string;
  readonly signature: string;
}

/**
 * Signs and verifies file URLs and refresh tokens. The private key is never stored, so a copy of the state can't make
 * tickets. The state has the public key, so a ticket outlasts a restart.
 */
export class TicketSigner {
  readonly #keys = generateKeyPairSync("ed25519");
  readonly #publicKey = this.#keys.publicKey.export({ format: "jwk" }).x ?? "";

  /** Stores the public key if the state lacks it, as a restored state may. Call it before signing. */
  register(state: State): void {
    if (publicKeysIn(state).includes(this.#publicKey)) return;
    state.transaction(() =>
      state.setFact("ticketKeys", JSON.stringify([...publicKeysIn(state), this.#publicKey].slice(-KEYS_KEPT))),
    );
  }

  sign<Kind extends keyof Tickets>(kind: Kind, content: Tickets[Kind], expiresAt: number): SignedTicket {
    const [ticket, expires] = [Buffer.from(JSON.stringify(content)).toString("base64url"), String(expiresAt)];
    const proof = sign(null, signedBytes(kind, ticket, expires), this.#keys.privateKey);
    return { ticket, expires, signature: this.#publicKey.slice(0, KEY_ID_LENGTH) + proof.toString("hex") };
  }

  /**
   * Returns a ticket's content, or undefined if it wasn't signed for this kind or has been altered. The caller checks
   * the expiry.
   */
  verify<Kind extends keyof Tickets>(state: State, kind: Kind, signed: SignedTicket): Tickets[Kind] | undefined {
    const { ticket, expires, signature } = signed;
    const [id, proof] = [signature.slice(0, KEY_ID_LENGTH), signature.slice(KEY_ID_LENGTH)];
    const x = [this.#publicKey, ...publicKeysIn(state)].find((key) => key.startsWith(id));
    if (x === undefined || !/^[0-9a-f]{128}$/.test(proof)) return undefined;
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
    if (!verify(null, signedBytes(kind, ticket, expires), key, Buffer.from(proof, "hex"))) return undefined;
    return JSON.parse(Buffer.from(ticket, "base64url").toString()) as Tickets[Kind];
  }
}

function publicKeysIn(state: State): string[] {
  return JSON.parse(state.fact("ticketKeys") ?? "[]") as string[];
}

function signedBytes(kind: string, ticket: string, expires: string): Buffer {
  return Buffer.from(JSON.stringify([kind, ticket, expires]));
}
