import { randomUUID } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { PutObjectCommand } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import { headersFor } from "./attributes.js";
import type { Bucket } from "./bucket.js";
import { download } from "./download.js";
import { faultOf, isUnsupported, required } from "./errors.js";
import { removeFiles } from "./removal.js";

/** Writes with `If-None-Match: *`. */
export class ConditionalWriter {
  readonly #bucket: Bucket;
  /**
   * Whether the store is known to obey the header. AWS does. Another store may ignore it, and so let two writers
   * overwrite each other.
   */
  #isTrusted: boolean;

  constructor(bucket: Bucket) {
    this.#bucket = bucket;
    this.#isTrusted = bucket.settings.endpoint === undefined;
  }

  async write(key: string, bytes: Uint8Array): Promise<boolean> {
    if (!this.#isTrusted) await this.#probe(key.slice(0, key.lastIndexOf("/") + 1));
    const { written, attempts } = await this.#put(key, bytes);
    if (written || attempts === 1) return written;
    // An earlier attempt may have gone through, with its answer lost.
    const bucket = this.#bucket;
    const found = await bucket.call(`Reading ${bucket.urlOf(key)}`, async () =>
      buffer((await download(bucket, { key, size: bytes.length })).body),
    );
    return found.equals(bytes);
  }

  /** Checks that the store obeys the header, by writing one file twice in a folder that the caller may write to. */
  async #probe(folder: string): Promise<void> {
    const key = `${folder}.freshet-${randomUUID()}.tmp`;
    const bytes = Buffer.from("probe");
    await this.#put(key, bytes);
    const again = await this.#put(key, bytes).finally(() => removeFiles(this.#bucket, [key], 1));
    if (again.written) throw this.#unsafe("ignores");
    this.#isTrusted = true;
  }

  async #put(key: string, Body: Uint8Array): Promise<{ readonly written: boolean; readonly attempts: number }> {
    const bucket = this.#bucket;
    const action = `Writing ${bucket.urlOf(key)}`;
    const input = { ...bucket.locate(key), ...bucket.writeOptions, ...headersFor(key, {}), Body, IfNoneMatch: "*" };
    let attempts = 0;
    const written = await bucket.call(action, async (client, options) => {
      attempts++;
      try {
        required((await client.send(new PutObjectCommand(input), options)).ETag, "ETag");
        return true;
      } catch (thrown) {
        const error = bucket.explain(thrown, action);
        if (faultOf(error)?.status === 412) return false;
        throw isUnsupported(error) ? this.#unsafe("refuses", error) : error;
      }
    });
    return { written, attempts };
  }

  #unsafe(how: "ignores" | "refuses", cause?: unknown): FreshetError {
    return new FreshetError(
      "config",
      `The store of ${this.#bucket.urlOf("")} ${how} If-None-Match, without which one commit could overwrite another.`,
      "Upgrade the store, or use one that has conditional writes.",
      { cause },
    );
  }
}
