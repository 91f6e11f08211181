import { HeadObjectCommand } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import type { SourceFile } from "../../src/domain/source-file.js";
import type { Bucket } from "./bucket.js";
import { download } from "./download.js";
import { faultOf } from "./errors.js";
import { isArchivedInHead } from "./storage-class.js";

/** Finds out which objects are archived, where a listing doesn't say. */
export class ArchiveCheck {
  readonly #bucket: Bucket;
  /**
   * Set once a read has met an archived object that was listed as readable. From then on, only a read can tell whether
   * an object is archived.
   */
  #distrustsListings = false;

  constructor(bucket: Bucket) {
    this.#bucket = bucket;
  }

  /** Passes on the outcome of a read or a copy of one of this store's objects, and notes if it failed as archived. */
  watch<Result>(reading: Promise<Result>): Promise<Result> {
    return reading.catch((error: unknown) => {
      this.#distrustsListings ||= isRefusal(error);
      throw error;
    });
  }

  /** Marks a file from a listing or a HEAD as `maybe` archived, once listings have proved unreliable. */
  qualify(file: SourceFile): SourceFile {
    return this.#distrustsListings && !file.archived ? { ...file, archived: "maybe" } : file;
  }

  /** A file that has gone counts as not archived, so that reading it reports the real problem. */
  async isArchived({ key, size, archived }: SourceFile): Promise<boolean> {
    const bucket = this.#bucket;
    try {
      if (this.#distrustsListings) {
        const { body } = await download(bucket, { key, size }, size > 0 ? { start: 0, end: 1 } : undefined);
        await body.toArray();
        return false;
      }
      // Unlike a read, this doesn't move an Intelligent-Tiering object back to its most expensive tier.
      const head = await bucket.call(`Reading ${bucket.urlOf(key)}`, (client, options) =>
        client.send(new HeadObjectCommand(bucket.locate(key)), options),
      );
      return isArchivedInHead(head, archived === "unlessRestored" || undefined);
    } catch (error) {
      if (isRefusal(error) || faultOf(error)?.status === 404) return isRefusal(error);
      throw error;
    }
  }
}

function isRefusal(error: unknown): boolean {
  return error instanceof FreshetError && error.code === "archived";
}
