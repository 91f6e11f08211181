import { once } from "node:events";
import { S3Client, type S3ClientConfig } from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import { SignInFailure } from "./errors.js";
import type { S3Settings } from "./settings.js";

type Credentials = NonNullable<S3ClientConfig["credentials"]>;
type Provider = Extract<Credentials, () => unknown>;

/** Providers outlive stores, so that a service doesn't call STS for each run and each sharing request. */
const cache = new Map<string, Provider>();

/**
 * Credentials that every store with the same way of signing in shares, and that the SDK renews before they expire.
 * `config` is for the client that fetches them. `signal` ends a wait for them, and leaves the fetch to other stores.
 */
export function sharedCredentials(
  settings: S3Settings,
  config: () => S3ClientConfig,
  signal: AbortSignal,
): Credentials {
  const own = credentialsFor(settings);
  if (typeof own === "object") return own;
  return async () => {
    const key = cacheKey(settings);
    const provider = cache.get(key) ?? new S3Client({ ...config(), credentials: own }).config.credentials;
    cache.set(key, provider);
    const waiting = new AbortController();
    const stopped = once(signal, "abort", { signal: waiting.signal }).then(() => Promise.reject(signal.reason));
    try {
      signal.throwIfAborted();
      return await Promise.race([provider(), stopped]);
    } catch (error) {
      if (signal.aborted) throw error;
      cache.delete(key);
      throw error instanceof Error && !(error instanceof FreshetError) ? new SignInFailure(error) : error;
    } finally {
      stopped.catch(() => {});
      waiting.abort();
    }
  };
}

/** Call it when the store has refused the credentials, so that the next run fetches new ones. */
export function forgetCredentials(settings: S3Settings): void {
  cache.delete(cacheKey(settings));
}

function cacheKey(settings: S3Settings): string {
  const { accessKeyId, secretAccessKey, sessionToken, profile, roleArn, externalId, region } = settings;
  const variables = Object.entries(process.env).filter(([name]) => name.startsWith("AWS_"));
  return JSON.stringify([accessKeyId, secretAccessKey, sessionToken, profile, roleArn, externalId, region, variables]);
}

/** The credentials that the settings give. Undefined leaves them to the SDK's own chain. */
function credentialsFor(settings: S3Settings): Credentials | undefined {
  const { accessKeyId, secretAccessKey, sessionToken, profile, roleArn, externalId } = settings;
  const keys =
    accessKeyId !== undefined && secretAccessKey !== undefined
      ? { accessKeyId, secretAccessKey, sessionToken }
      : undefined;
  const own = keys ?? (profile === undefined ? undefined : lazily((providers) => providers.fromIni({ profile })));
  if (roleArn === undefined) return own;
  return lazily((providers) =>
    providers.fromTemporaryCredentials({
      masterCredentials: own,
      params: { RoleArn: roleArn, ExternalId: externalId, RoleSessionName: "freshet" },
    }),
  );
}

/** The providers take a while to load, and most stores need none of them. */
function lazily(create: (providers: typeof import("@aws-sdk/credential-providers")) => Provider): Provider {
  let provider: Promise<Provider> | undefined;
  return async (properties) => {
    provider ??= import("@aws-sdk/credential-providers").then(create);
    return (await provider)(properties);
  };
}
