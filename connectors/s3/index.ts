import { z } from "zod";
import type {
  Connector,
  ConnectorRole,
  FileShareSpec,
  FileSourceSpec,
  Location,
  RenamedRoot,
} from "../../src/ports/connector.js";
import { asFolder, defining, operational, parsed, section, text, ttl } from "../../src/ports/settings.js";
import { configuredEndpoint, isAwsEndpoint } from "./endpoint.js";
import { ACLS, isDirectoryBucket, type S3Settings } from "./settings.js";

const bucketName = text.refine(
  (name) => !/[/\s]/.test(name),
  "Expected a bucket's name alone. Put the folder in prefix, and leave out s3://.",
);
const prefix = z.union([z.literal(""), text]).transform(asFolder);

/** A boolean, also as text, which is what a variable gives. */
const flag = z.preprocess((value) => (value === "true" || value === "false" ? value === "true" : value), z.boolean());

const bucket = {
  type: defining(z.literal("s3"), "A bucket in S3, or in any store that speaks its protocol."),
  bucket: defining(bucketName, "The bucket's name."),
  prefix: defining(prefix.default(""), "A folder within the bucket. Default: its root."),
  region: operational(text.optional(), "Default: the AWS SDK's own, and then `us-east-1`."),
  endpoint: defining(
    parsed(plainUrl, "Expected a URL with no credentials in it, such as http://127.0.0.1:9000.").optional(),
    "The URL of a store other than AWS. Default: what `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL` or the profile gives.",
  ),
  forcePathStyle: operational(
    flag.optional(),
    "Name the bucket in a request's path, and not in its host. Default: true for a store other than AWS.",
  ),
  accessKeyId: operational(text.optional(), "Omit this and `secretAccessKey` to use the AWS SDK's own chain."),
  secretAccessKey: operational(text.optional(), "The access key's secret."),
  sessionToken: operational(text.optional(), "For a temporary access key."),
  profile: operational(text.optional(), "A profile in the shared AWS files."),
  roleArn: operational(text.optional(), "A role to assume."),
  externalId: operational(text.optional(), "The external id that the role requires."),
  requesterPays: operational(flag.optional(), "Agree to pay for the requests, as a Requester Pays bucket requires."),
  checkEtags: operational(
    flag.optional(),
    "Check downloads against ETags. Turn it off for a store whose ETags only look like MD5s. Default: true.",
  ),
};

const writtenBucket = {
  ...bucket,
  bucket: defining(
    bucketName.refine(
      (name) => !isDirectoryBucket(name),
      "Freshet can read a directory bucket (S3 Express One Zone), but can't write to one. Use a general purpose bucket.",
    ),
    "The bucket's name.",
  ),
  kmsKeyId: operational(
    text.refine((id) => /^[!-~]+$/.test(id), "Expected a KMS key's id, ARN or alias.").optional(),
    "The KMS key that encrypts what Freshet writes. Default: the bucket's own encryption.",
  ),
  acl: operational(z.enum(ACLS).optional(), "A canned ACL for what Freshet writes. Default: none is sent."),
};

/** The settings for signing in. A private place that gives any of them inherits none, since they only work as a set. */
const CREDENTIALS = ["accessKeyId", "secretAccessKey", "sessionToken", "profile", "roleArn", "externalId"] as const;

const privatePlace = z.preprocess(
  (written, context) => {
    if (typeof written === "object" && written !== null && !Array.isArray(written)) return written;
    const [whole, name, folder] =
      /^(?:s3:\/\/([^/]+)|(?!\w+:\/\/))(.*)$/s.exec(text.safeParse(written).data ?? "") ?? [];
    if (!whole) context.addIssue("Expected a prefix, s3://bucket/prefix, or a mapping with bucket and prefix.");
    return { bucket: name, prefix: folder };
  },
  section({ ...writtenBucket, prefix: operational(prefix, "A folder within the bucket.") })
    .partial()
    .superRefine(checkCredentials),
);

const sourceSettings = section({ ...bucket, ttl })
  .superRefine(checkCredentials)
  .superRefine(checkEndpoint);

const scratchSettings = section({ ...writtenBucket, ttl })
  .superRefine(checkCredentials)
  .superRefine(checkEndpoint);

const shareSettings = section({
  ...writtenBucket,
  private: operational(
    privatePlace.optional(),
    "A prefix, an `s3://bucket/prefix`, or a mapping of the settings that differ, for a place that consumers can't " +
      "read. Default: `_freshet_<name>/` beside the prefix. Required for a share at a bucket's root. A mapping with " +
      "any credential setting of its own inherits none of the share's.",
  ),
})
  .superRefine(checkCredentials)
  .superRefine(checkEndpoint)
  .refine(
    (settings) =>
      !isSamePlace(withEndpoint(settings), privateSettings(settings, settings.private)) || settings.prefix !== "",
    {
      path: ["private"],
      error:
        "A share at a bucket's root has no sibling to hold previous generations. Set private to a place that " +
        "consumers can't read, such as s3://another-bucket/freshet/, or give the share a prefix.",
    },
  );

const source: ConnectorRole<FileSourceSpec, z.output<typeof sourceSettings>> = {
  holds: "files",
  settings: sourceSettings,
  resolve(written) {
    const settings = withEndpoint(written);
    return {
      holds: "files",
      ttl: written.ttl,
      secrets: secretsOf(settings),
      locate: (name) => locate(settings, name),
      renamedRoot: renamedRoot(written, settings),
      async open(options) {
        const { S3Store } = await import("./store.js");
        return new S3Store(settings, options);
      },
    };
  },
};

const scratch: ConnectorRole<FileSourceSpec, z.output<typeof scratchSettings>> = {
  ...source,
  settings: scratchSettings,
};

const share: ConnectorRole<FileShareSpec, z.output<typeof shareSettings>> = {
  holds: "files",
  settings: shareSettings,
  resolve(written) {
    const settings = withEndpoint(written);
    const hidden = privateSettings(written, written.private);
    return {
      holds: "files",
      secrets: [...secretsOf(settings), ...secretsOf(hidden)],
      locate: (name) => locate(settings, name),
      renamedRoot: renamedRoot(written, settings),
      privateAddress: (target) => locate(hidden, target).address,
      async open(options) {
        const { S3Store } = await import("./store.js");
        const privatePlace = new S3Store(hidden, options);
        return { store: new S3Store(settings, { ...options, privatePlace }), private: privatePlace };
      },
    };
  },
};

export const s3: Connector = { source, share, scratch };

/** Settings with the endpoint that their requests go to, which the environment may give. */
function withEndpoint<Settings extends Partial<S3Settings>>(settings: Settings): Settings & Partial<S3Settings> {
  const url = settings.endpoint === undefined ? plainUrl(configuredEndpoint(settings.profile)?.url ?? "") : undefined;
  if (url === undefined) return settings;
  return isAwsEndpoint(url) ? { ...settings, awsEndpoint: url } : { ...settings, endpoint: url };
}

function renamedRoot(written: S3Settings, settings: S3Settings): RenamedRoot | undefined {
  const rootOf = (one: S3Settings): string => locate({ ...one, prefix: "" }, "").place;
  return written.endpoint === settings.endpoint ? undefined : { from: rootOf(written), to: rootOf(settings) };
}

/** ACLs that open a file to nobody but the bucket's owner. */
const OWNER_ACLS: readonly S3Settings["acl"][] = ["bucket-owner-full-control", "bucket-owner-read", "private"];

function privateSettings(written: S3Settings, own: Partial<S3Settings> = {}): S3Settings {
  const outer = withEndpoint(written);
  const reach = withEndpoint({ endpoint: own.endpoint ?? written.endpoint, profile: own.profile ?? written.profile });
  const { endpoint, awsEndpoint } = reach;
  const { bucket = outer.bucket, region = outer.region, requesterPays = outer.requesterPays } = own;
  // A KMS key works only in its own region.
  const sharesKeys = endpoint === outer.endpoint && region === outer.region;
  const signer = CREDENTIALS.some((field) => own[field] !== undefined) ? own : outer;
  const sameBucket = bucket === outer.bucket && endpoint === outer.endpoint;
  const prefix = own.prefix ?? (sameBucket ? outer.prefix.replace(/[^/]+\/$/, "_freshet_$&") : "");
  return {
    ...Object.fromEntries(CREDENTIALS.map((field) => [field, signer[field]])),
    bucket,
    prefix,
    endpoint,
    awsEndpoint,
    forcePathStyle: own.forcePathStyle ?? (endpoint === outer.endpoint ? outer.forcePathStyle : undefined),
    checkEtags: own.checkEtags ?? (endpoint === outer.endpoint ? outer.checkEtags : undefined),
    region,
    requesterPays,
    kmsKeyId: own.kmsKeyId ?? (sharesKeys ? outer.kmsKeyId : undefined),
    acl: own.acl ?? (OWNER_ACLS.includes(outer.acl) ? outer.acl : undefined),
  };
}

function isSamePlace(one: S3Settings, other: S3Settings): boolean {
  return locate(one, "").address === locate(other, "").address;
}

function locate(settings: S3Settings, folder: string): Location {
  const url = `${settings.endpoint ?? "s3:/"}/${settings.bucket}/${settings.prefix}${folder}`;
  return { place: url, address: url };
}

function secretsOf({ accessKeyId, secretAccessKey, sessionToken, externalId }: S3Settings): string[] {
  return [accessKeyId, secretAccessKey, sessionToken, externalId].filter((secret) => secret !== undefined);
}

function plainUrl(written: string): string | undefined {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) return undefined;
  return url.origin + url.pathname.replace(/\/+$/, "");
}

function checkEndpoint(
  settings: S3Settings & { readonly private?: Partial<S3Settings> },
  context: z.RefinementCtx,
): void {
  if (settings.endpoint !== undefined) return;
  for (const profile of new Set([settings.profile, settings.private?.profile ?? settings.profile])) {
    const configured = configuredEndpoint(profile);
    if (!configured || plainUrl(configured.url) !== undefined) continue;
    const message = `${configured.origin} names this store, and isn't a URL such as http://127.0.0.1:9000 with no credentials in it. Correct that, or set endpoint.`;
    context.addIssue({ code: "custom", path: [], message });
    return;
  }
}

function checkCredentials(settings: Partial<S3Settings>, context: z.RefinementCtx): void {
  const needs = (given: keyof S3Settings, needed: keyof S3Settings): void => {
    if (settings[given] === undefined || settings[needed] !== undefined) return;
    context.addIssue({ code: "custom", path: [given], message: `Needs ${needed} too. Add that, or remove this.` });
  };
  needs("accessKeyId", "secretAccessKey");
  needs("secretAccessKey", "accessKeyId");
  needs("sessionToken", "accessKeyId");
  needs("externalId", "roleArn");
  if (settings.profile !== undefined && settings.accessKeyId !== undefined) {
    context.addIssue({ code: "custom", path: ["profile"], message: "Can't be used with an access key. Remove one." });
  }
}
