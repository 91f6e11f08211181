import { hash } from "node:crypto";
import { S3Client, type S3ClientConfig } from "@aws-sdk/client-s3";
import { createAgent } from "./agents.js";
import { sharedCredentials } from "./credentials.js";
import type { S3Settings } from "./settings.js";
import type { Tuning } from "./tuning.js";

const FALLBACK_REGION = "us-east-1";
const SDK_CHECKSUM_HEADER = /^x-amz-(checksum-|sdk-checksum-algorithm$)/;

const ignore = (): void => {};
/** Given no logger, the SDK warns on the console. */
const SILENT: S3ClientConfig["logger"] = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** A client with its own connections that makes one attempt per call. */
export function createClient(settings: S3Settings, tuning: Tuning, signal: AbortSignal): S3Client {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const common = {
    region: settings.region ?? defaultRegion(settings.profile),
    profile: settings.profile,
    logger: SILENT,
  };
  const forCredentials = (): S3ClientConfig => ({ ...common, requestHandler: handlerOptions(tuning, false) });
  const client = new S3Client({
    ...common,
    endpoint: settings.endpoint ?? settings.awsEndpoint,
    // The settings have the endpoint that the environment gives, as it was when they were read.
    ignoreConfiguredEndpointUrls: true,
    forcePathStyle: settings.forcePathStyle ?? settings.endpoint !== undefined,
    credentials: sharedCredentials(settings, forCredentials, signal),
    maxAttempts: 1,
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    // The SDK opens a new connection for each request that waits for "100 Continue".
    expectContinueHeader: false,
    requestHandler: handlerOptions(tuning, true),
  });
  client.middlewareStack.remove("loggerMiddleware");
  const payer = payerHeader(settings);
  client.middlewareStack.add(
    (next) => (args) => {
      const request = args.request as OutgoingRequest;
      useContentMd5(request);
      Object.assign(request.headers, payer);
      // The header is set by hand: with `ChecksumMode` the SDK would do the check, and it covers neither composite
      // checksums nor resumed downloads.
      if ("asksForChecksum" in args.input && args.input.asksForChecksum)
        request.headers["x-amz-checksum-mode"] = "ENABLED";
      return next(args);
    },
    { name: "freshetHeaders", step: "build", priority: "low" },
  );
  return client;
}

function handlerOptions(tuning: Tuning, keepAlive: boolean): S3ClientConfig["requestHandler"] {
  // Callers bound their own concurrency. A cap here could leave a write queued behind the reads that feed it.
  const options = { keepAlive, maxSockets: Number.POSITIVE_INFINITY };
  return {
    connectionTimeout: tuning.connectTimeout,
    socketTimeout: tuning.stallTimeout,
    httpAgent: createAgent("http:", options),
    httpsAgent: createAgent("https:", options),
  };
}

/** The Requester Pays header, which every request carries. Presigning moves it into the URL. */
export function payerHeader({ requesterPays }: Pick<S3Settings, "requesterPays">): Record<string, string> {
  return requesterPays ? { "x-amz-request-payer": "requester" } : {};
}

interface OutgoingRequest {
  readonly headers: Record<string, string>;
  readonly body?: string | Uint8Array;
}

/** Every S3-compatible store checks Content-MD5, while many refuse the newer checksums that the SDK prefers. */
function useContentMd5({ headers, body }: OutgoingRequest): void {
  const sdkChecksums = Object.keys(headers).filter((name) => SDK_CHECKSUM_HEADER.test(name));
  for (const name of sdkChecksums) delete headers[name];
  const isUpload = body instanceof Uint8Array;
  if (body === undefined || !(isUpload || sdkChecksums.length > 0)) return;
  Object.assign(headers, isUpload ? uploadChecksums(body) : { "content-md5": hash("md5", body, "base64") });
}

/**
 * An upload's checksum headers. The payload is unsigned: the signature covers the MD5, so a second pass over the bytes
 * would add little.
 */
export function uploadChecksums(body: Uint8Array): Record<string, string> {
  return { "content-md5": hash("md5", body, "base64"), "x-amz-content-sha256": "UNSIGNED-PAYLOAD" };
}

function defaultRegion(profile: string | undefined): () => Promise<string> {
  let region: Promise<string> | undefined;
  return () => {
    region ??= new S3Client({ profile, logger: SILENT }).config.region().catch(() => FALLBACK_REGION);
    return region;
  };
}
