export interface S3Settings {
  readonly bucket: string;
  /** Empty, or ends with "/". */
  readonly prefix: string;
  readonly region?: string;
  readonly endpoint?: string;
  readonly accessKeyId?: string;
  readonly secretAccessKey?: string;
  readonly sessionToken?: string;
  readonly profile?: string;
  readonly roleArn?: string;
  readonly externalId?: string;
}

const ACCESS = [
  "endpoint",
  "accessKeyId",
  "secretAccessKey",
  "sessionToken",
  "profile",
  "roleArn",
  "externalId",
] as const;

/** Whether one credential at one endpoint reaches both stores. */
export function haveSameAccess(one: S3Settings, other: S3Settings): boolean {
  return ACCESS.every((field) => one[field] === other[field]);
}
