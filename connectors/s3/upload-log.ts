import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { SECOND } from "../../src/domain/duration.js";
import { FreshetError } from "../../src/domain/errors.js";
import type { ObjectStore } from "../../src/ports/object-store.js";
import { consumeFile } from "../../src/ports/reading.js";
import type { Bucket } from "./bucket.js";
import { abortUpload, listUploads } from "./sweep.js";

const FOLDER = ".uploads/";

interface Entry {
  readonly url: string;
  /** Absent until the store has answered the request that starts the upload. No part is sent before then. */
  readonly uploadId?: string;
}

export interface LoggedUpload {
  started(uploadId: string): Promise<void>;
  /** Call it once the upload is completed or aborted. */
  ended(): Promise<void>;
}

/**
 * Keeps a file in the private place for each multipart upload to a share. S3 doesn't say which program began an upload,
 * so only this log distinguishes a killed run's or worker's uploads from other writers'.
 */
export class UploadLog {
  readonly #share: Bucket;
  readonly #private: ObjectStore;

  constructor(share: Bucket, privatePlace: ObjectStore) {
    this.#share = share;
    this.#private = privatePlace;
  }

  /** Call it before the upload is started. */
  async begin(key: string): Promise<LoggedUpload> {
    const name = `${FOLDER}${randomUUID()}.json`;
    const url = this.#share.urlOf(key);
    await this.#write(name, { url });
    return {
      started: (uploadId) => this.#write(name, { url, uploadId }),
      // A failure is ignored, since a leftover entry only costs a later sweep one request.
      ended: async () => void (await this.#private.remove([name]).catch(() => {})),
    };
  }

  /** Aborts the logged uploads of keys under `prefix`. */
  async sweep(prefix: string): Promise<void> {
    for await (const page of this.#private.list(FOLDER)) {
      for (const file of page) {
        const entry = await this.#read(file.key);
        if (!entry?.url.startsWith(this.#share.urlOf(prefix))) continue;
        await this.#abort(entry, file.modified);
        const [failure] = await this.#private.remove([file.key]);
        if (failure) throw failure.error;
      }
    }
  }

  /** The entries name files, so a purge leaves no old version of them. */
  async eraseOldVersions(): Promise<void> {
    await this.#private.eraseOldVersions?.(FOLDER, () => true);
  }

  async #abort({ url, uploadId }: Entry, loggedAt: number): Promise<void> {
    const key = url.slice(this.#share.urlOf("").length);
    const { Key } = this.#share.locate(key);
    if (uploadId !== undefined) return abortUpload(this.#share, { Key, UploadId: uploadId });
    // The kill came before the id was logged. Times in listings may be whole seconds.
    for (const upload of await listUploads(this.#share, Key)) {
      if (upload.Key === Key && upload.initiated > loggedAt - SECOND) await abortUpload(this.#share, upload);
    }
  }

  #write(name: string, entry: Entry): Promise<void> {
    const bytes = Buffer.from(JSON.stringify(entry));
    const body = (): Readable => Readable.from([bytes], { objectMode: false });
    return this.#private.write(name, async () => ({ body: body(), size: bytes.length, attributes: {} }));
  }

  /** Undefined if the entry has gone since it was listed, as when another entity's upload has ended. */
  async #read(key: string): Promise<Entry | undefined> {
    try {
      return JSON.parse(await consumeFile(this.#private, { key, size: 0 }, text)) as Entry;
    } catch (error) {
      if (error instanceof SyntaxError || (error instanceof FreshetError && error.code === "fileChanged")) return;
      throw error;
    }
  }
}
