import { required, S3Fault } from "./errors.js";

/** An ETag without quotes. Stores differ on whether they quote it, even between a listing and a read. */
export function versionOf(etag: string | undefined): string {
  return required(etag?.replace(/^(W\/)?"|"$/g, ""), "ETag");
}

export function ifMatch(version: string | undefined): string | undefined {
  return version === undefined ? undefined : `"${version}"`;
}

/** Checks a response's ETag, for stores that ignore If-Match. */
export function requireVersion(etag: string | undefined, version: string | undefined): void {
  if (version !== undefined && etag !== undefined && versionOf(etag) !== version) {
    throw new S3Fault("PreconditionFailed", "the store has another version of it");
  }
}
