import { createHash, createPublicKey, generateKeyPairSync, randomUUID, verify } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { type LoopbackServer, serveOnLoopback } from "../loopback.js";
import { Account, Session } from "./account.js";
import type { Answer } from "./answers.js";
import { onTheWire } from "./data-types.js";
import { SqlError, Statement } from "./sql-text.js";
import { execute } from "./statements.js";

export const ACCOUNT = "myorg-myaccount";
export const USER = "SVC";
export const WAREHOUSE = "LOADING";

const FORMATS = Object.entries({
  TIMEZONE: "UTC",
  DATE_OUTPUT_FORMAT: "YYYY-MM-DD",
  TIME_OUTPUT_FORMAT: "HH24:MI:SS",
  TIMESTAMP_OUTPUT_FORMAT: "YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM",
  TIMESTAMP_NTZ_OUTPUT_FORMAT: "YYYY-MM-DD HH24:MI:SS.FF3",
  BINARY_OUTPUT_FORMAT: "HEX",
}).map(([name, value]) => ({ name, value }));

let key: string | undefined;

/** The private key that every stand-in in this process knows the user by. */
export function userKey(): string {
  key ??= generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs8", format: "pem" });
  return key;
}

const success = (data = null) => ({ success: true, data });
const failure = (code, message, data = {}) => ({ success: false, code, message, data });

/** Snowflake's protocol on 127.0.0.1, as the real driver speaks it. Its public fields are there for tests to set. */
export class StandIn {
  /** Every statement received, in order. */
  readonly statements: string[] = [];
  /** The statements that were running when their client cancelled them. */
  readonly cancelled: string[] = [];
  /** Stands around each statement. What it throws is the answer. */
  around = (_sql: string, run: () => Promise<Answer>, _session: Session): Promise<Answer> => run();
  /** Stands before each download of a chunk. */
  onChunk = async (rows: unknown[][]): Promise<unknown[][]> => rows;
  /** An HTTP status to answer a request with, in place of handling it. */
  refuse = (_path: string): number | undefined => undefined;
  chunkRows = 1000;
  /** After this many milliseconds, a statement is reported as still running. */
  answerWithin = 45_000;
  readonly #sessions = new Map<string, Session>();
  /** By request id, so that a retry runs nothing again. */
  readonly #queries = new Map<string, Promise<object>>();
  readonly #chunks = new Map<string, unknown[][]>();
  #server: LoopbackServer;

  private constructor(readonly account: Account) {}

  static async start(): Promise<StandIn> {
    const standIn = new StandIn(await Account.open());
    standIn.#server = await serveOnLoopback((request, response) => standIn.#handle(request, response));
    return standIn;
  }

  get url(): string {
    return this.#server.endpoint;
  }

  async close(): Promise<void> {
    await this.#server.close();
    await this.account.close();
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url, this.url);
    const raw = await buffer(request);
    const body = JSON.parse(String(request.headers["content-encoding"] === "gzip" ? gunzipSync(raw) : raw) || "{}");
    const session = this.#sessions.get(/Token="(.*)"/.exec(request.headers.authorization ?? "")?.[1]);
    const status = session?.cutOff ? 403 : this.refuse(url.pathname);
    if (status) return void response.writeHead(status).end();
    if (this.#chunks.has(url.pathname)) {
      const rows = await this.onChunk(this.#chunks.get(url.pathname));
      return void response.writeHead(200, { "content-type": "text/plain" }).end(JSON.stringify(rows).slice(1, -1));
    }
    const reply = await (url.pathname === "/session/v1/login-request"
      ? this.#signIn(url.searchParams, body.data)
      : this.#route(url, body, session));
    if (!reply || session?.cutOff) return void response.writeHead(reply ? 403 : 404).end();
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
  }

  async #route({ pathname, searchParams }: URL, body, session: Session | undefined) {
    if (!this.account.sessions.has(session)) return failure("390111", "Session no longer exists.");
    if (pathname === "/queries/v1/query-request") {
      const id = searchParams.get("requestId");
      if (!this.#queries.has(id)) this.#queries.set(id, this.#run(session, body.sqlText, id));
      return this.#outcome(id);
    }
    const [, id, action] = /^\/queries\/([^/]+)\/(result|abort-request)$/.exec(pathname) ?? [];
    if (action === "result") return this.#outcome(id);
    if (action === "abort-request") {
      this.cancelled.push(...session.running);
      session.cancelled = true;
      session.connection.interrupt();
    } else if (pathname === "/session" && searchParams.has("delete")) await session.end();
    else if (pathname !== "/session/heartbeat" && pathname !== "/telemetry/send") return undefined;
    return success();
  }

  async #signIn(wanted: URLSearchParams, { AUTHENTICATOR, TOKEN = "" }) {
    const publicKey = createPublicKey(userKey());
    const print = createHash("sha256")
      .update(publicKey.export({ type: "spki", format: "der" }))
      .digest("base64");
    const [header, payload = "", signature = ""] = TOKEN.split(".");
    const signed = verify(
      "sha256",
      Buffer.from(`${header}.${payload}`),
      publicKey,
      Buffer.from(signature, "base64url"),
    );
    const { iss, sub, exp } = signed ? JSON.parse(Buffer.from(payload, "base64url").toString()) : {};
    const subject = `${ACCOUNT.toUpperCase()}.${USER}`;
    const valid = sub === subject && iss === `${subject}.SHA256:${print}` && exp * 1000 > Date.now();
    if (AUTHENTICATOR !== "SNOWFLAKE_JWT" || !valid) return failure("390144", "JWT token is invalid.");

    const [role, warehouse, database] = ["roleName", "warehouse", "databaseName"].map((name) => {
      const written = new Statement(wanted.get(name) ?? "");
      return written.text(written.shape);
    });
    const token = randomUUID();
    const usable = warehouse === WAREHOUSE ? warehouse : undefined;
    this.#sessions.set(token, await Session.open(this.account, role || "PUBLIC", usable, database));
    return success({
      token,
      masterToken: token,
      validityInSeconds: 3600,
      masterValidityInSeconds: 14_400,
      parameters: [],
    });
  }

  async #outcome(queryId: string) {
    const answered = new AbortController();
    const running = { ...success({ queryId, getResultUrl: `/queries/${queryId}/result` }), code: "333333" };
    const later = setTimeout(this.answerWithin, running, { signal: answered.signal, ref: false });
    return Promise.race([this.#queries.get(queryId), later]).finally(() => answered.abort());
  }

  async #run(session: Session, sql: string, queryId: string) {
    this.statements.push(sql);
    session.running.add(sql);
    session.cancelled = false;
    try {
      const answer = await this.around(sql, () => execute(session, sql), session);
      return success({ queryId, ...("transfer" in answer ? answer.transfer : this.#result(answer)) });
    } catch (error) {
      const { code, message, sqlState } = error instanceof SqlError ? error : new SqlError("000603", error.stack);
      return failure(code, message, { sqlState, queryId });
    } finally {
      session.running.delete(sql);
      session.idleSince = Date.now();
    }
  }

  #result({ columns, rows }) {
    const wire = columns.map(([name, type]) => onTheWire(name, type));
    const cells = rows.map((row) => row.map((text, at) => wire[at].encode(text)));
    const chunks = [];
    for (let start = this.chunkRows; start < cells.length; start += this.chunkRows) {
      const [path, chunk] = [`/chunks/${randomUUID()}`, cells.slice(start, start + this.chunkRows)];
      this.#chunks.set(path, chunk);
      chunks.push({ url: this.url + path, rowCount: chunk.length });
    }
    return {
      version: 1,
      rowtype: wire.map(({ rowtype }) => rowtype),
      rowset: cells.slice(0, this.chunkRows),
      chunks,
      returned: cells.length,
      total: cells.length,
      parameters: FORMATS,
    };
  }
}
