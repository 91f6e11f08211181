import { z } from "zod";
import type { Connector, FileShareSpec, FileSourceSpec, Location, Role } from "../../src/ports/connector.js";
import { asFolder, defining, operational, parsed, section, text, ttl } from "../../src/ports/settings.js";
import type { S3Settings } from "./settings.js";

const bucketName = text.refine(
  (name) => !/[/\s]/.test(name),
  "Expected a bucket's name alone. Put the folder in prefix, and leave out s3://.",
);
const prefix = z.union([z.literal(""), text]).transform(asFolder);

const bucket = {
  type: defining(z.literal("s3"), "A bucket in S3, or in any store that speaks its protocol."),
  bucket: defining(bucketName, "The bucket's name."),
  prefix: defining(prefix.default(""), "A folder within the bucket. Default: its root."),
  region: operational(text.optional(), "Default: the AWS SDK's own, and then `us-east-1`."),
  endpoint: defining(
    parsed(plainUrl, "Expected a URL with no credentials in it, such as http://127.0.0.1:9000.").optional(),
    "The URL of a store other than AWS.",
  ),
  accessKeyId: operational(text.optional(), "Omit this and `secretAccessKey` to use the AWS SDK's own chain."),
  secretAccessKey: operational(text.optional(), "The access key's secret."),
  sessionToken: operational(text.optional(), "For a temporary access key."),
  profile: operational(text.optional(), "A profile in the shared AWS files."),
  roleArn: operational(text.optional(), "A role to assume."),
  externalId: operational(text.optional(), "The external id that the role requires."),
};

/** How to sign in. A private place that gives any of these inherits none, since they only work as a set. */
const CREDENTIALS = ["accessKeyId", "secretAccessKey", "sessionToken", "profile", "roleArn", "externalId"] as const;

const privatePlace = z.preprocess(
  (written, context) => {
    if (typeof written === "object" && written !== null && !Array.isArray(written)) return written;
    const [whole, name, folder] =
      /^(?:s3:\/\/([^/]+)|(?!\w+:\/\/))(.*)$/s.exec(text.safeParse(written).data ?? "") ?? [];
    if (!whole) context.addIssue("Expected a prefix, s3://bucket/prefix, or a mapping with bucket and prefix.");
    return { bucket: name, prefix: folder };
  },
  section({ ...bucket, prefix: operational(prefix, "A folder within the bucket.") })
    .partial()
    .superRefine(checkCredentials),
);

const sourceSettings = section({ ...bucket, ttl }).superRefine(checkCredentials);

const shareSettings = section({
  ...bucket,
  private: operational(
    privatePlace.optional(),
    "A prefix, an `s3://bucket/prefix`, or a mapping of the settings that differ, for a place that consumers can't " +
      "read. Default: `_freshet_<name>/` beside the prefix. Required for a share at a bucket's root. A mapping with " +
      "any credential setting of its own inherits none of the share's.",
  ),
})
  .superRefine(checkCredentials)
  .refine((settings) => !isSamePlace(settings, privateSettings(settings, settings.private)) || settings.prefix !== "", {
    path: ["private"],
    error:
      "A share at a bucket's root has no sibling to hold previous generations. Set private to a place that " +
      "consumers can't read, such as s3://another-bucket/freshet/, or give the share a prefix.",
  });

const source: Role<FileSourceSpec, z.output<typeof sourceSettings>> = {
  holds: "files",
  settings: sourceSettings,
  resolve: (settings) => ({
    holds: "files",
    ttl: settings.ttl,
    secrets: secretsOf(settings),
    locate: (name) => locate(settings, name),
    async open(options) {
      const { S3Store } = await import("./store.js");
      return new S3Store(settings, options);
    },
  }),
};

const share: Role<FileShareSpec, z.output<typeof shareSettings>> = {
  holds: "files",
  settings: shareSettings,
  resolve(settings) {
    const hidden = privateSettings(settings, settings.private);
    return {
      holds: "files",
      secrets: [...secretsOf(settings), ...secretsOf(hidden)],
      locate: (name) => locate(settings, name),
      privateAddress: (target) => locate(hidden, target).address,
      async open(options) {
        const { S3Store } = await import("./store.js");
        return { store: new S3Store(settings, options), private: new S3Store(hidden, options) };
      },
    };
  },
};

export const s3: Connector = { source, share };

function privateSettings(outer: S3Settings, own: Partial<S3Settings> = {}): S3Settings {
  const { bucket = outer.bucket, endpoint = outer.endpoint, region = outer.region } = own;
  const signer = CREDENTIALS.some((field) => own[field] !== undefined) ? own : outer;
  const sameBucket = bucket === outer.bucket && endpoint === outer.endpoint;
  const prefix = own.prefix ?? (sameBucket ? outer.prefix.replace(/[^/]+\/$/, "_freshet_$&") : "");
  return {
    ...Object.fromEntries(CREDENTIALS.map((field) => [field, signer[field]])),
    bucket,
    prefix,
    endpoint,
    region,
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
