import type pg from "pg";
import { FreshetError } from "../../src/domain/errors.js";
import { allowedMethods } from "./parameters.js";
import { placeOf, type Server } from "./url.js";

/** The driver's events for the server's requests, and their names in `require_auth`. */
const REQUESTS = {
  authenticationCleartextPassword: "password",
  authenticationMD5Password: "md5",
  authenticationSASL: "scram-sha-256",
};

/** The codes of the first requests that the driver can parse: none, a password, MD5 and SASL. */
const KNOWN_REQUESTS = [0, 3, 5, 10];
const CODE_AT = 5;

/** Enforces `require_auth` and `channel_binding` at sign-in, which the driver doesn't. */
export class AuthenticationCheck {
  /** Why Freshet closed the connection, if it did. */
  refusal: FreshetError | undefined;
  readonly #server: Server;
  #isAsked = false;
  #isProofDue = false;

  /** Create it before connecting, so that it sees each request before the driver can answer with the password. */
  constructor({ connection }: pg.Client, server: Server) {
    this.#server = server;
    for (const [event, method] of Object.entries(REQUESTS)) {
      connection.on(event, ({ mechanisms = [] }: { readonly mechanisms?: readonly string[] }) => {
        this.#isAsked = true;
        this.#isProofDue ||= method === "scram-sha-256";
        const isBound = "encrypted" in connection.stream && mechanisms.includes("SCRAM-SHA-256-PLUS");
        this.refusal ??= this.#refusalOf(method, isBound);
        if (this.refusal) connection.stream.destroy();
      });
    }
    for (const event of ["connect", "sslconnect"]) {
      connection.on(event, () =>
        connection.stream.prependOnceListener("data", (first: Buffer) => this.#screen(first, connection)),
      );
    }
    // The driver itself fails the sign-in if the server's signature in this message is wrong.
    connection.on("authenticationSASLFinal", () => {
      this.#isProofDue = false;
    });
  }

  /** Call it once the server has accepted the sign-in. */
  confirm(): void {
    if (!this.#isAsked) this.refusal ??= this.#refusalOf("none", false);
    if (this.#isProofDue) this.refusal ??= this.#error("ended SCRAM without proving that it knows the password");
    if (this.refusal) throw this.refusal;
  }

  /**
   * Refuses an authentication request that the driver can't parse. The driver would throw from a socket's callback and
   * end the process, so the request's code is blanked.
   */
  #screen(first: Buffer, { stream }: pg.Connection): void {
    const isRequest = first.length >= CODE_AT + 4 && first.toString("latin1", 0, 1) === "R";
    if (!isRequest || KNOWN_REQUESTS.includes(first.readInt32BE(CODE_AT))) return;
    first.writeInt32BE(0, CODE_AT);
    const problem = `${placeOf(this.#server)} asked for a kind of authentication that Freshet lacks, such as GSSAPI or SSPI.`;
    this.refusal = new FreshetError(
      "accessDenied",
      problem,
      "Give the role a password or a certificate in pg_hba.conf.",
    );
    stream.destroy();
  }

  #refusalOf(method: string, isBound: boolean): FreshetError | undefined {
    const { require_auth, channel_binding } = this.#server.parameters;
    const asked = method === "none" ? "asked for no authentication" : `asked for ${method} authentication`;
    if (!allowedMethods(require_auth)?.includes(method))
      return this.#error(`${asked}, which require_auth doesn't allow`);
    if (channel_binding !== "require" || isBound) return undefined;
    return this.#error(`${asked}, and channel_binding=require needs SCRAM that is bound to TLS`);
  }

  #error(fault: string): FreshetError {
    const nextStep = "Check that this is the right server, and its pg_hba.conf, or change that setting.";
    return new FreshetError("accessDenied", `${placeOf(this.#server)} ${fault}.`, nextStep);
  }
}
