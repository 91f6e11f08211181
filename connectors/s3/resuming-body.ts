import type { IncomingMessage } from "node:http";
import { PassThrough, type Readable, Transform } from "node:stream";
import { finished } from "node:stream/promises";
import type { FreshetError } from "../../src/domain/errors.js";
import type { DownloadCheck } from "./download-check.js";
import { S3Fault } from "./errors.js";

const MAX_RESUMPTIONS = 5;

export interface ResumableDownload {
  readonly size: number;
  readonly stallTimeout: number;
  readonly check: DownloadCheck | undefined;
  explain(error: unknown): FreshetError;
  /** The same version's bytes from `offset` on; undefined when the store can't give them. */
  resume(offset: number): Promise<IncomingMessage | undefined>;
}

/** Holds back the last chunk until the check has passed, so that no reader ever has all of a damaged file. */
function checking(check: DownloadCheck, explain: ResumableDownload["explain"]): Transform {
  let held: Buffer | undefined;
  return new Transform({
    transform(chunk: Buffer, _encoding, done): void {
      check.update(chunk);
      const previous = held;
      held = chunk;
      done(null, previous);
    },
    flush(done): void {
      check.finish().then(
        () => done(null, held),
        (error: unknown) => done(explain(error)),
      );
    },
  });
}

/**
 * Gives exactly `size` bytes or an explained error, and frees its connection however it ends. When a connection breaks
 * after giving some bytes, another carries on from there.
 */
export function resumingBody(first: IncomingMessage, download: ResumableDownload): Readable {
  const { size, stallTimeout } = download;
  const body = download.check ? checking(download.check, download.explain) : new PassThrough();
  let response = first;
  let received = 0;

  async function relay(): Promise<void> {
    response.pipe(body, { end: false });
    response.on("data", (chunk: Buffer) => {
      received += chunk.length;
    });
    // A connection that is quiet because the reader is busy hasn't stalled, so its timeout is put off.
    const patience = setInterval(() => {
      if (response.isPaused()) response.socket?.setTimeout(stallTimeout);
    }, stallTimeout / 4).unref();
    try {
      await finished(response);
    } finally {
      clearInterval(patience);
      // A broken response may still hold bytes, which must be neither passed on nor counted after this.
      response.unpipe(body).removeAllListeners("data");
    }
    if (received !== size) throw new S3Fault("IncompleteBody", `the store sent ${received} bytes instead of ${size}`);
  }

  async function relayAll(): Promise<void> {
    for (let resumptions = 0; ; resumptions++) {
      const start = received;
      try {
        return await relay();
      } catch (error) {
        const canResume = !body.destroyed && start < received && received < size && resumptions < MAX_RESUMPTIONS;
        const rest = canResume && download.explain(error).transient ? await download.resume(received) : undefined;
        if (body.destroyed) rest?.destroy();
        if (rest === undefined || body.destroyed) throw error;
        response = rest;
      }
    }
  }

  relayAll().then(
    () => body.end(),
    (error: unknown) => body.destroy(download.explain(error)),
  );
  body.once("close", () => response.destroy());
  // The body can fail before anything reads it. The reader then finds the error on the stream.
  body.on("error", () => {});
  return body;
}
