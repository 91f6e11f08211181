import { createHmac, hash } from "node:crypto";

const ALGORITHM = "AWS4-HMAC-SHA256";
const EMPTY_PAYLOAD = hash("sha256", "");

export interface Keys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

/** What the signatures of one second have in common. */
interface Stamp {
  readonly second: number;
  readonly secret: string;
  readonly time: string;
  readonly scope: string;
  readonly key: Buffer;
}

/** Signature Version 4, for a PUT to S3 that has no query. A signer for any request costs three times as much. */
export class PutSigner {
  readonly #region: string;
  #stamp: Stamp | undefined;

  constructor(region: string) {
    this.#region = region;
  }

  /**
   * Returns the headers to send. `path` is percent-encoded. `given` has names in lower case, among them `host`, and
   * `x-amz-content-sha256` if there is a body.
   */
  sign(path: string, given: Readonly<Record<string, string>>, keys: Keys, now: number): Record<string, string> {
    const { time, scope, key } = this.#stampFor(keys.secretAccessKey, now);
    const payload = given["x-amz-content-sha256"] ?? EMPTY_PAYLOAD;
    const headers: Record<string, string> = { "x-amz-date": time, "x-amz-content-sha256": payload, ...given };
    if (keys.sessionToken) headers["x-amz-security-token"] = keys.sessionToken;

    const names = Object.keys(headers).sort();
    const lines = names.map((name) => `${name}:${headers[name]?.trim().replace(/\s+/g, " ")}\n`).join("");
    const signed = names.join(";");
    const request = hash("sha256", `PUT\n${path}\n\n${lines}\n${signed}\n${payload}`);
    const signature = createHmac("sha256", key).update(`${ALGORITHM}\n${time}\n${scope}\n${request}`).digest("hex");
    headers.authorization = `${ALGORITHM} Credential=${keys.accessKeyId}/${scope}, SignedHeaders=${signed}, Signature=${signature}`;
    return headers;
  }

  #stampFor(secret: string, now: number): Stamp {
    const second = Math.floor(now / 1000);
    if (this.#stamp?.second === second && this.#stamp.secret === secret) return this.#stamp;
    const time = new Date(now).toISOString().replace(/[-:]|\.\d+/g, "");
    const scope = [time.slice(0, 8), this.#region, "s3", "aws4_request"];
    let key = Buffer.from(`AWS4${secret}`);
    for (const part of scope) key = createHmac("sha256", key).update(part).digest();
    this.#stamp = { second, secret, time, scope: scope.join("/"), key };
    return this.#stamp;
  }
}
