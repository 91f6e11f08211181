import {
  DeleteObjectCommand,
  DeleteObjectsCommand,
  ListObjectVersionsCommand,
  PutObjectCommand,
} from "@aws-sdk/client-s3";
import { FreshetError } from "../../src/domain/errors.js";
import { counted } from "../../src/domain/phrases.js";
import type { Bucket } from "./bucket.js";
import { faultOf, isUnsupported, required, S3Fault } from "./errors.js";
import { decodeKey } from "./keys.js";
import { canBeBatched } from "./removal.js";

const PROBE = ".freshet-versioning-check.tmp";
const LOCKED = /object lock|WORM|retention|legal hold/i;

interface ObjectVersion {
  /** Relative to the store's root. */
  readonly key: string;
  readonly id: string;
  readonly isLatest: boolean;
  readonly isMarker: boolean;
}

interface Page {
  readonly versions: readonly ObjectVersion[];
  readonly next: { readonly KeyMarker: string; readonly VersionIdMarker: string | undefined } | undefined;
}

interface DeleteFailure {
  readonly key: string;
  readonly fault: S3Fault;
}

/** Implements `ObjectStore.eraseOldVersions`. */
export async function eraseOldVersions(
  bucket: Bucket,
  prefix: string,
  isDue: (key: string) => boolean,
): Promise<number> {
  const first = await firstPage(bucket, prefix);
  if (!first) return 0;
  const isOwn = ({ key }: ObjectVersion): boolean => key === prefix + PROBE || isDue(key);
  let [others, markers] = [0, 0];
  await deleteWhere(bucket, prefix, first, (version) => {
    if (!version.isLatest) return isOwn(version);
    if (version.isMarker && isOwn(version)) markers++;
    else if (version.isMarker) others++;
    return false;
  });
  // The latest delete markers go last: with an old version still under one, deleting it would bring the file back.
  if (markers > 0) {
    const again = await fetchPage(bucket, prefix, undefined);
    await deleteWhere(bucket, prefix, again, (version) => version.isLatest && version.isMarker && isOwn(version));
  }
  return others;
}

/** The first page of versions. Undefined for a bucket without versioning that can't be asked for versions. */
async function firstPage(bucket: Bucket, prefix: string): Promise<Page | undefined> {
  try {
    return await fetchPage(bucket, prefix, undefined);
  } catch (error) {
    const isDenied = faultOf(error)?.code === "AccessDenied";
    if (!isDenied && !isUnsupported(error)) throw error;
    if (!(await isVersioned(bucket, prefix))) return undefined;
    if (!isDenied) throw error;
    throw new FreshetError(
      "accessDenied",
      `${bucket.urlOf(prefix)} keeps removed data as old versions, and listing them was denied.`,
      "Allow s3:ListBucketVersions on the bucket and s3:DeleteObjectVersion on its objects, and run the command again.",
      { cause: error },
    );
  }
}

/**
 * Finds out whether a bucket is versioned by writing and removing an empty file, which needs no permission that a share
 * lacks.
 */
function isVersioned(bucket: Bucket, prefix: string): Promise<boolean> {
  const place = bucket.locate(prefix + PROBE);
  return bucket.call(`Checking whether ${bucket.urlOf(prefix)} keeps old versions`, async (client, options) => {
    await client.send(new PutObjectCommand({ ...place, ...bucket.writeOptions, Body: Buffer.alloc(0) }), options);
    return (await client.send(new DeleteObjectCommand(place), options)).DeleteMarker === true;
  });
}

/** Deletes all that it can, and then throws if any version was refused. */
async function deleteWhere(
  bucket: Bucket,
  prefix: string,
  first: Page,
  isDue: (version: ObjectVersion) => boolean,
): Promise<void> {
  let refusal: DeleteFailure | undefined;
  let refused = 0;
  for (let page: Page | undefined = first; page !== undefined; ) {
    const due = page.versions.filter(isDue);
    // The next page starts after a version of this one, which must still exist when it is asked for.
    page = page.next && (await fetchPage(bucket, prefix, page.next));
    const refusals = await deleteVersions(bucket, due);
    refusal ??= refusals[0];
    refused += refusals.length;
  }
  if (!refusal) return;
  const { key, fault } = refusal;
  const problem = `${counted(refused, "old version")} of removed data couldn't be deleted, such as one of ${bucket.urlOf(key)}: ${fault.message}.`;
  if (LOCKED.test(fault.message)) {
    const step =
      "Object Lock holds it. Run the command again once its retention has ended or its legal hold is lifted.";
    throw new FreshetError("locked", problem, step);
  }
  if (fault.code !== "AccessDenied") throw new FreshetError("io", problem, "Run the command again.");
  const step = "Allow s3:DeleteObjectVersion on these objects, and run the command again.";
  throw new FreshetError("accessDenied", problem, step);
}

async function deleteVersions(bucket: Bucket, versions: readonly ObjectVersion[]): Promise<DeleteFailure[]> {
  const action = `Deleting old versions in ${bucket.urlOf("")}`;
  const nameOf = ({ key, id }: ObjectVersion): { Key: string; VersionId: string } => ({
    Key: bucket.locate(key).Key,
    VersionId: id,
  });
  const isBatched = (version: ObjectVersion): boolean => canBeBatched(nameOf(version).Key);
  const { bucket: Bucket, prefix } = bucket.settings;
  const refusals: DeleteFailure[] = [];
  const refusalOf = (key: string, error: unknown): DeleteFailure => {
    const fault = faultOf(error);
    if (fault?.status !== 400 && fault?.status !== 403) throw error;
    return { key, fault };
  };

  const batch = versions.filter(isBatched);
  if (batch.length > 0) {
    const input = { Bucket, Delete: { Objects: batch.map(nameOf) } };
    await bucket
      .call(action, async (client, options) => {
        const { Deleted = [], Errors = [] } = await client.send(new DeleteObjectsCommand(input), options);
        required(Deleted.length + Errors.length > 0 || undefined, "word on the versions");
        for (const { Key = "", Code = "", Message = "" } of Errors.filter(({ Code }) => !/^NoSuch/.test(Code ?? ""))) {
          const fault = new S3Fault(Code, `the store answered ${Code} (${Message.replace(/\.$/, "")})`);
          refusals.push({ key: Key.slice(prefix.length), fault });
        }
      })
      .catch((error: unknown) => refusals.push(...batch.map(({ key }) => refusalOf(key, error))));
  }
  for (const version of versions.filter((one) => !isBatched(one))) {
    await bucket
      .call(action, (client, options) => client.send(new DeleteObjectCommand({ Bucket, ...nameOf(version) }), options))
      .catch((error: unknown) => refusals.push(refusalOf(version.key, error)));
  }
  return refusals;
}

function fetchPage(bucket: Bucket, prefix: string, after: Page["next"]): Promise<Page> {
  const { Bucket, Key: Prefix } = bucket.locate(prefix);
  const input = { Bucket, Prefix, MaxKeys: bucket.tuning.pageSize, EncodingType: "url", ...after } as const;
  return bucket.call(`Listing the old versions in ${bucket.urlOf(prefix)}`, async (client, options) => {
    const page = await client.send(new ListObjectVersionsCommand(input), options);
    const versions = [page.Versions ?? [], page.DeleteMarkers ?? []].flatMap((entries, kind) =>
      entries.map(({ Key, VersionId, IsLatest }) => ({
        key: decodeKey(required(Key, "key for a version"), page.EncodingType).slice(bucket.settings.prefix.length),
        id: VersionId || "null",
        isLatest: required(IsLatest, "word on which version is the latest"),
        isMarker: kind === 1,
      })),
    );
    if (!required(page.IsTruncated, "word on whether more pages follow")) return { versions, next: undefined };
    const KeyMarker = decodeKey(required(page.NextKeyMarker, "key for the next page"), page.EncodingType);
    const isStuck = KeyMarker === after?.KeyMarker && page.NextVersionIdMarker === after.VersionIdMarker;
    if (isStuck) throw new S3Fault("IncompleteAnswer", "the store gave the same page twice");
    return { versions, next: { KeyMarker, VersionIdMarker: page.NextVersionIdMarker } };
  });
}
