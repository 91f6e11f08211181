import { type Agent, request as httpRequest, type IncomingHttpHeaders, type RequestOptions } from "node:http";
import { request as httpsRequest } from "node:https";
import { urlToHttpOptions } from "node:url";
import { createAgent } from "./agents.js";
import type { Bucket } from "./bucket.js";
import { endOfTurn } from "./end-of-turn.js";
import { encodePath } from "./keys.js";
import { presign } from "./presign.js";
import { PutSigner } from "./signer.js";

const PROBE = "probe";
const SCOPE = /\/\d{8}\/([^/]+)\/s3\/aws4_request$/;

export interface Put {
  readonly key: string;
  /** The names are in lower case. All are signed. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Uint8Array;
  /** Whether a 200 is the answer that was expected. */
  isDone(headers: IncomingHttpHeaders, body: string): boolean;
}

interface PutEndpoint {
  readonly url: URL;
  readonly address: Pick<URL, "hostname" | "port">;
  /** What comes before a key in a request's path. */
  readonly folder: string;
  readonly signer: PutSigner;
  readonly agent: Agent;
}

/**
 * Sends a PUT without the SDK, whose middleware costs several times what a small file does. The endpoint, region and
 * credentials are still the SDK's. It handles only success: the caller repeats anything else through the SDK.
 */
export class Shortcut {
  readonly #bucket: Bucket;
  #route: Promise<PutEndpoint | undefined> | undefined;
  #asked = 0;
  #restsUntil = 0;

  constructor(bucket: Bucket) {
    this.#bucket = bucket;
  }

  /** Returns true only if the store confirms the PUT. */
  async put(put: Put): Promise<boolean> {
    const { tuning, client, signal, writeHeaders } = this.#bucket;
    if (++this.#asked <= tuning.shortcutAfter || performance.now() < this.#restsUntil) return false;
    this.#route ??= findRoute(this.#bucket).catch(() => undefined);
    try {
      const route = await this.#route;
      if (!route) return false;
      const keys = await client.config.credentials();
      const path = route.folder + encodePath(put.key);
      const given = {
        host: route.url.host,
        "content-length": `${put.body?.length ?? 0}`,
        ...put.headers,
        ...writeHeaders,
      };
      const headers = route.signer.sign(path, given, keys, Date.now());
      if (!signal.aborted && (await send(route, { path, headers }, put, tuning.stallTimeout))) {
        // The next requests are then made and sent in a batch, which takes less CPU both here and in the store.
        await endOfTurn();
        return true;
      }
    } catch {
      // The caller repeats the request through the SDK, which meets the same fault and explains it.
    }
    // A store in trouble, or one that refuses these requests, shouldn't get everything twice.
    this.#restsUntil = performance.now() + tuning.shortcutRest;
    return false;
  }
}

/**
 * Learns from a presigned URL where the SDK would send a key, and how it would sign. Undefined if either differs from
 * plain S3.
 */
async function findRoute(bucket: Bucket): Promise<PutEndpoint | undefined> {
  const url = new URL(await presign(bucket, PROBE, 1000));
  const [, region] = SCOPE.exec(url.searchParams.get("X-Amz-Credential") ?? "") ?? [];
  const probe = encodePath(bucket.locate(PROBE).Key);
  if (region === undefined || !url.pathname.endsWith(`/${probe}`)) return undefined;
  const agent = createAgent(url.protocol === "https:" ? "https:" : "http:", { keepAlive: true });
  bucket.signal.addEventListener("abort", () => agent.destroy());
  const address = { hostname: urlToHttpOptions(url).hostname ?? "", port: url.port };
  return { url, address, folder: url.pathname.slice(0, -PROBE.length), signer: new PutSigner(region), agent };
}

function send(route: PutEndpoint, { path, headers }: RequestOptions, put: Put, timeout: number): Promise<boolean> {
  const { url, address, agent } = route;
  const request = url.protocol === "https:" ? httpsRequest : httpRequest;
  return new Promise((resolve, reject) => {
    const outgoing = request({ agent, method: "PUT", path, headers, timeout, ...address }, (answer) => {
      let body = "";
      answer.on("data", (chunk: Buffer) => {
        body += chunk.toString("latin1");
      });
      answer.on("end", () => resolve(answer.statusCode === 200 && put.isDone(answer.headers, body)));
      answer.on("error", reject);
    });
    outgoing.on("timeout", () => outgoing.destroy()).on("error", reject);
    if (!outgoing.reusedSocket) {
      // `timeout` starts only once there is a connection, which a proxy may never give.
      const connecting = setTimeout(() => reject(new Error("No connection")), timeout).unref();
      outgoing.once("socket", () => clearTimeout(connecting));
    }
    outgoing.end(put.body);
  });
}
