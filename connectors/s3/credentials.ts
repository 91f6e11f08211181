import type { S3ClientConfig } from "@aws-sdk/client-s3";
import type { S3Settings } from "./settings.js";

type Credentials = NonNullable<S3ClientConfig["credentials"]>;
type Provider = Extract<Credentials, () => unknown>;

/** Undefined leaves it to the SDK's own chain. */
export function credentialsFor(settings: S3Settings): Credentials | undefined {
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
