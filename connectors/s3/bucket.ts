import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { PutObjectRequest, S3Client } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import { createClient, payerHeader } from "./client.js";
import { forgetCredentials } from "./credentials.js";
import { explainS3, hasBadCredentials, interrupted, isRefusedConnection, isStall } from "./errors.js";
import type { S3Settings } from "./settings.js";
import type { Tuning } from "./tuning.js";

/**
 * The most attempts at a request. Fewer for a refused connection, which is usually a wrong endpoint, and for a stall,
 * which costs a whole timeout.
 */
const ATTEMPTS = { any: 8, refused: 5, stalled: 3 } as const;

export interface SendOptions {
  readonly abortSignal: AbortSignal;
}

/** The connection to one prefix of a bucket: where its keys are, and how requests are retried and explained. */
export class Bucket {
  readonly settings: S3Settings;
  readonly tuning: Tuning;
  readonly client: S3Client;
  /** The ACL and encryption options for every request that creates an object. */
  readonly writeOptions: Pick<PutObjectRequest, "ACL" | "ServerSideEncryption" | "SSEKMSKeyId">;
  /** `writeOptions` and the Requester Pays setting as headers, for a request that doesn't go through the SDK. */
  readonly writeHeaders: Readonly<Record<string, string>>;
  /** Fires when the caller's signal does, or on `close`. */
  readonly signal: AbortSignal;
  readonly #closing = new AbortController();

  constructor(settings: S3Settings, tuning: Tuning, signal: AbortSignal) {
    this.settings = settings;
    this.tuning = tuning;
    this.signal = AbortSignal.any([signal, this.#closing.signal]);
    setMaxListeners(0, this.signal);
    this.client = createClient(settings, tuning, this.signal);
    const { acl, kmsKeyId } = settings;
    this.writeOptions = { ACL: acl, ...(kmsKeyId && { ServerSideEncryption: "aws:kms", SSEKMSKeyId: kmsKeyId }) };
    this.writeHeaders = {
      ...payerHeader(settings),
      ...(acl && { "x-amz-acl": acl }),
      ...(kmsKeyId && {
        "x-amz-server-side-encryption": "aws:kms",
        "x-amz-server-side-encryption-aws-kms-key-id": kmsKeyId,
      }),
    };
  }

  locate(key: string): { readonly Bucket: string; readonly Key: string } {
    return { Bucket: this.settings.bucket, Key: this.settings.prefix + key };
  }

  urlOf(key: string): string {
    return `s3://${this.settings.bucket}/${this.settings.prefix}${key}`;
  }

  /** Repeats `attempt` while it fails transiently. What it then throws isn't transient, so nested calls don't multiply. */
  async call<T>(action: string, attempt: (client: S3Client, options: SendOptions) => Promise<T>): Promise<T> {
    const options = { abortSignal: this.signal };
    const failures = { any: 0, refused: 0, stalled: 0 };
    while (!this.signal.aborted) {
      try {
        const result = await attempt(this.client, options);
        if (!this.signal.aborted) return result;
      } catch (thrown) {
        const error = this.explain(thrown, action);
        if (hasBadCredentials(error)) forgetCredentials(this.settings);
        if (!error.transient) throw error;
        failures.any++;
        if (isRefusedConnection(error)) failures.refused++;
        if (isStall(error)) failures.stalled++;
        if (isSpent(failures)) throw givenUp(error, failures.any);
        await this.#waitAfter(failures.any);
      }
    }
    throw interrupted(action);
  }

  explain(error: unknown, action: string): FreshetError {
    return this.signal.aborted ? interrupted(action) : explainS3(error, action, this.settings);
  }

  close(): void {
    this.#closing.abort();
    this.client.destroy();
  }

  /** The wait ends early if the signal fires. */
  async #waitAfter(failures: number): Promise<void> {
    const delay = this.tuning.retryDelay * 2 ** (failures - 1) * (1 + Math.random());
    await setTimeout(delay, undefined, { signal: this.signal }).catch(() => {});
  }
}

function isSpent({ any, refused, stalled }: Record<keyof typeof ATTEMPTS, number>): boolean {
  return any >= ATTEMPTS.any || refused >= ATTEMPTS.refused || stalled >= ATTEMPTS.stalled;
}

function givenUp(error: FreshetError, attempts: number): FreshetError {
  return new FreshetError(error.code, `${error.problem} Gave up after ${attempts} attempts.`, error.nextStep, {
    cause: error.cause,
    dataFree: error.alertText === error.message,
  });
}
