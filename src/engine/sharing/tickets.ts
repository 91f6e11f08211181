import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { TableName } from "./catalog.js";

/** Leave for one recipient to read one file. */
export interface Ticket extends TableName {
  readonly recipient: string;
  readonly version: number;
  readonly key: string;
  readonly size: number;
}

/** The parts of a file's URL. */
export interface SignedTicket {
  readonly ticket: string;
  /** In milliseconds since 1970. */
  readonly expires: string;
  readonly signature: string;
}

/** Its key is never stored, so a copy of the state can't make URLs, and a restart ends those that are out. */
export class TicketSigner {
  readonly #key = randomBytes(32);

  sign(content: Ticket, expiresAt: number): SignedTicket {
    const [ticket, expires] = [Buffer.from(JSON.stringify(content)).toString("base64url"), String(expiresAt)];
    return { ticket, expires, signature: this.#signatureOf(ticket, expires) };
  }

  /** Undefined unless each part is as `sign` gave it. */
  verify({ ticket, expires, signature }: SignedTicket): Ticket | undefined {
    const [given, right] = [Buffer.from(signature), Buffer.from(this.#signatureOf(ticket, expires))];
    if (given.length !== right.length || !timingSafeEqual(given, right)) return undefined;
    return JSON.parse(Buffer.from(ticket, "base64url").toString()) as Ticket;
  }

  #signatureOf(ticket: string, expires: string): string {
    return createHmac("sha256", this.#key)
      .update(JSON.stringify([ticket, expires]))
      .digest("hex");
  }
}
