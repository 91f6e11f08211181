import { type ErrorCode, explain, FreshetError, messageOf, systemCode } from "../../src/domain/errors.js";
import type { S3Settings } from "./settings.js";

/** What went wrong with a request. It stands in for the SDK's error, whose fields can hold an access key id. */
export class S3Fault extends Error {
  /** S3's error code, or the system's. */
  readonly code: string;
  readonly status: number | undefined;

  constructor(code: string, message: string, status?: number) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/** Credentials couldn't be got, so nothing was asked of the store. */
export class SignInFailure extends Error {
  override readonly cause: Error;

  constructor(cause: Error) {
    super("Signing in failed");
    this.cause = cause;
  }
}

interface SdkError extends Error {
  readonly $metadata?: { readonly httpStatusCode?: number; readonly clockSkewCorrected?: boolean };
  readonly $response?: { readonly headers?: Readonly<Record<string, string | undefined>> };
}

interface Classification {
  readonly code: ErrorCode;
  readonly nextStep: string;
  readonly transient?: boolean;
}

interface Diagnosis {
  readonly fault: S3Fault;
  readonly classification: Classification | undefined;
}

const NOT_SIGNED_IN: Classification = {
  code: "accessDenied",
  nextStep: "Check accessKeyId and secretAccessKey, or the profile, role or web identity.",
};

const BAD_CREDENTIALS =
  /^(InvalidAccessKeyId|InvalidClientTokenId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|InvalidTokenId|TokenRefreshRequired)$/;
const BAD_KEY =
  /^(KeyTooLong|InvalidURI|InvalidObjectName|XMinio(Invalid(Object|Resource)Name|ObjectExistsAs|ParentIs))/;
const DAMAGED_IN_TRANSIT = /^(BadDigest|IncompleteBody|RequestTimeout|OperationAborted|IncompleteAnswer)$/;
/** STS and KMS report throttling with a 400 and one of these codes. */
const THROTTLED = /^(KMS\.)?Throttling(Exception)?$/;
const NO_CONNECTION = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)$/;
const BROKEN_CONNECTION = /^(ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT|ERR_STREAM_PREMATURE_CLOSE|HPE_.*)$/;
const TLS_FAILURE = /CERT|^ERR_(SSL|TLS)_|^UNABLE_TO_|^EPROTO$/;

/** Gives anything that a request threw a code and a next step. `action` is like "Reading s3://bucket/key". */
export function explainS3(error: unknown, action: string, settings: S3Settings): FreshetError {
  if (error instanceof FreshetError || !(error instanceof Error)) return explain(error, action);
  const { fault, classification } =
    error instanceof SignInFailure ? ofSignIn(error.cause, settings) : ofRequest(error, settings, "the store");
  if (classification === undefined) return explain(fault, action);
  return new FreshetError(classification.code, `${action} failed: ${fault.message}.`, classification.nextStep, {
    cause: fault,
    transient: classification.transient,
    dataFree: true,
  });
}

/** What the store said, for an error from `explainS3`. */
export function faultOf(error: unknown): S3Fault | undefined {
  return error instanceof FreshetError && error.cause instanceof S3Fault ? error.cause : undefined;
}

export function isUnsupported(error: unknown): boolean {
  const fault = faultOf(error);
  return fault?.code === "NotImplemented" || fault?.status === 501 || fault?.status === 405;
}

export function isRefusedConnection(error: unknown): boolean {
  return NO_CONNECTION.test(faultOf(error)?.code ?? "");
}

export function hasBadCredentials(error: unknown): boolean {
  return BAD_CREDENTIALS.test(faultOf(error)?.code ?? "");
}

export function isStall(error: unknown): boolean {
  return faultOf(error)?.code === "ETIMEDOUT";
}

/**
 * Fails if a response lacks a value. A success status proves little: a copy can fail after sending one, and a proxy can
 * send one of its own.
 */
export function required<T>(value: T | undefined, what: string): T {
  if (value === undefined || value === "") throw new S3Fault("IncompleteAnswer", `the store's answer has no ${what}`);
  return value;
}

export function interrupted(action: string): FreshetError {
  return explain(new DOMException("Aborted", "AbortError"), action);
}

function ofRequest(error: SdkError, settings: S3Settings, server: string): Diagnosis {
  const fault = toFault(error, settings, server);
  return { fault, classification: classify(fault, error) };
}

/** The fault has none of a refusal's status and code, which callers would take for the store's word on a file or a feature. */
function ofSignIn(error: SdkError, settings: S3Settings): Diagnosis {
  const { fault, classification } = ofRequest(error, settings, "STS");
  const isAboutNetwork = classification?.code === "unreachable" || classification?.transient || fault.status === 407;
  return {
    fault: new S3Fault(isAboutNetwork ? fault.code : "SignInFailure", `while signing in, ${fault.message}`),
    classification: isAboutNetwork ? classification : NOT_SIGNED_IN,
  };
}

function toFault(error: SdkError, settings: S3Settings, server: string): S3Fault {
  if (error instanceof S3Fault) return error;
  const detail = redact(messageOf(error).split("\n")[0] ?? "", settings).replace(/\.$/, "");
  const system = systemCode(error);
  if (system === "ECONNRESET" || system === "EPIPE") return new S3Fault(system, `the connection broke (${system})`);
  if (system !== undefined) return new S3Fault(system, detail || system);
  if (error.name === "TimeoutError") return new S3Fault("ETIMEDOUT", `${server} stopped answering`);
  const status = error.$metadata?.httpStatusCode;
  if (status === undefined) return new S3Fault(error.name, detail);
  if (status < 300) return new S3Fault("IncompleteAnswer", `${server}'s answer can't be parsed`);
  // The answer to a HEAD has no body to carry a code.
  const code = error.$response?.headers?.["x-minio-error-code"] ?? error.name;
  const named = /^(Unknown|Error|\d+)$/.test(code) ? "" : ` ${code}`;
  const said = BAD_CREDENTIALS.test(code) || /^(Unknown(Error)?)?$/.test(detail) ? "" : ` (${detail})`;
  return new S3Fault(code, `${server} answered ${status}${named}${said}`, status);
}

function classify({ code, status }: S3Fault, error: SdkError): Classification | undefined {
  const region = error.$response?.headers?.["x-amz-bucket-region"];
  if (code === "NoSuchBucket") return { code: "notFound", nextStep: "Create the bucket, or correct its name." };
  if (code === "NoSuchKey" || code === "PreconditionFailed" || status === 412) {
    return { code: "fileChanged", nextStep: "The file has changed or gone since it was listed: run again." };
  }
  // Another request for the key is under way, and may yet fail.
  if (code === "ConditionalRequestConflict") return { code: "locked", nextStep: "Run again.", transient: true };
  if (BAD_KEY.test(code)) {
    return { code: "badKey", nextStep: "This store can't hold that key: rename the file, or exclude it with a glob." };
  }
  if (code === "InvalidObjectState") {
    return { code: "archived", nextStep: "Restore the object from its archive storage class, and run again." };
  }
  if (code === "ChecksumMismatch" || code === "EtagMismatch") {
    const nextStep = "Nothing of it was delivered. Check the network and any proxy, and run again.";
    const orElse = " If the store's ETags aren't MD5s, as on MinIO with --no-compat, set checkEtags to false.";
    return { code: "unreachable", nextStep: code === "EtagMismatch" ? nextStep + orElse : nextStep, transient: true };
  }
  if (code === "AccessControlListNotSupported") {
    return {
      code: "config",
      nextStep: "The bucket has ACLs turned off: remove acl, or use bucket-owner-full-control.",
    };
  }
  if (/^kms[.:]/i.test(code) && !THROTTLED.test(code) && (status ?? 0) < 500) {
    return {
      code: "accessDenied",
      nextStep: "Check kmsKeyId, and that the key is enabled and its policy allows this.",
    };
  }
  if (status === 407) {
    return { code: "accessDenied", nextStep: "Check the user and password in HTTPS_PROXY or HTTP_PROXY." };
  }
  if (code === "RequestTimeTooSkewed" || error.$metadata?.clockSkewCorrected) {
    return { code: "accessDenied", nextStep: "Set this machine's clock.", transient: true };
  }
  if (BAD_CREDENTIALS.test(code)) return NOT_SIGNED_IN;
  if (status === 301 || code === "AuthorizationHeaderMalformed" || code === "IllegalLocationConstraintException") {
    return { code: "config", nextStep: `Set region to ${region ?? "the bucket's region"}.` };
  }
  if (code === "AccessDenied" || status === 401 || status === 403) {
    return { code: "accessDenied", nextStep: "Check the credentials, and that their policy allows this." };
  }
  if (status === 507 || /QuotaExceeded$/.test(code)) {
    return { code: "diskFull", nextStep: "Free some space in the store and run again." };
  }
  if (TLS_FAILURE.test(code)) {
    return { code: "unreachable", nextStep: "Check the endpoint's scheme; for a private CA, set NODE_EXTRA_CA_CERTS." };
  }
  const busy = status === 408 || status === 429 || (status !== undefined && status >= 500 && status !== 501);
  if (busy || [THROTTLED, DAMAGED_IN_TRANSIT, NO_CONNECTION, BROKEN_CONNECTION].some((codes) => codes.test(code))) {
    return { code: "unreachable", nextStep: "Check the endpoint and the network, and run again.", transient: true };
  }
  if (status !== undefined) return { code: "io", nextStep: "Check the bucket, region and endpoint, and run again." };
  return undefined;
}

function redact(text: string, { accessKeyId, secretAccessKey, sessionToken, externalId }: S3Settings): string {
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN } = process.env;
  return [
    sessionToken,
    AWS_SESSION_TOKEN,
    secretAccessKey,
    AWS_SECRET_ACCESS_KEY,
    accessKeyId,
    AWS_ACCESS_KEY_ID,
    externalId,
  ]
    .reduce<string>((rest, secret) => (secret ? rest.replaceAll(secret, "***") : rest), text)
    .replace(/\b(AKIA|ASIA)[A-Z0-9]{16}\b/g, "***");
}
