import dns from "node:dns";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { inspect } from "node:util";
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { serveOnLoopback } from "../support/loopback.js";
import { createBucket, hasMinio } from "../support/minio.js";
import { openProxiedS3, openS3 } from "../support/open-stores.js";
import { keysIn, scratchFolder } from "../support/stores.js";

const NO_KEY = { accessKeyId: undefined, secretAccessKey: undefined };
const ROLE = { roleArn: "arn:aws:iam::123456789012:role/reader", externalId: "agreed-word" };

beforeEach(() => {
  const folder = scratchFolder();
  for (const name of Object.keys(process.env).filter((name) => /^AWS_(?!EC2_METADATA_DISABLED|SDK_JS)/.test(name))) {
    vi.stubEnv(name, undefined);
  }
  vi.stubEnv("AWS_CONFIG_FILE", join(folder, "config"));
  vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", join(folder, "credentials"));
  // Should the SDK ignore a stand-in's address, it must not reach AWS.
  const { lookup } = dns;
  vi.spyOn(dns, "lookup").mockImplementation((host, ...rest) => {
    if (host !== "127.0.0.1") throw new Error(`A test tried to reach ${host}`);
    lookup(host, ...rest);
  });
});

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

/** A stand-in for STS that always gives this answer. Returns the parameters of the requests that it gets. */
async function answerAsSts(status, xml) {
  const requests = [];
  const sts = await serveOnLoopback(async (request, response) => {
    requests.push(Object.fromEntries(new URLSearchParams(await text(request))));
    response.writeHead(status).end(xml);
  });
  onTestFinished(() => sts.close());
  vi.stubEnv("AWS_ENDPOINT_URL_STS", sts.endpoint);
  return requests;
}

describe.skipIf(!hasMinio)("credentials", () => {
  it("come from the environment when none are given", async () => {
    const bucket = await createBucket();
    vi.stubEnv("AWS_ACCESS_KEY_ID", bucket.settings.accessKeyId);
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", bucket.settings.secretAccessKey);
    expect(await keysIn(openS3(bucket, NO_KEY))).toEqual([]);
  });

  it("come from a named profile, and an unknown one is named", async () => {
    const bucket = await createBucket();
    const { accessKeyId, secretAccessKey } = bucket.settings;
    const profile = `[sales]\naws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\n`;
    // A new path, since the SDK remembers that the first was absent.
    vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", join(scratchFolder(), "credentials"));
    writeFileSync(process.env.AWS_SHARED_CREDENTIALS_FILE, profile);
    expect(await keysIn(openS3(bucket, { ...NO_KEY, profile: "sales" }))).toEqual([]);
    await expect(keysIn(openS3(bucket, { ...NO_KEY, profile: "salse" }))).rejects.toMatchObject({
      code: "accessDenied",
      message: expect.stringContaining("salse"),
    });
  });

  it("come from a role, which is assumed once for all the stores of a process", async () => {
    const { bucket, proxy, store } = await openProxiedS3(ROLE);
    const requests = await answerAsSts(
      200,
      `<AssumeRoleResponse><AssumeRoleResult><Credentials>
        <AccessKeyId>role-key</AccessKeyId><SecretAccessKey>role-secret</SecretAccessKey>
        <SessionToken>role-token</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration>
      </Credentials></AssumeRoleResult></AssumeRoleResponse>`,
    );
    proxy.inject({}, { status: 404 });
    for (const key of ["a", "b"]) await store.stat(key);
    const later = openS3(bucket, { ...ROLE, endpoint: proxy.endpoint, prefix: "other/" });
    store.close();
    expect(await later.presign("a", 1000)).toContain("X-Amz-Security-Token=role-token");
    expect(requests).toMatchObject([{ RoleArn: ROLE.roleArn, ExternalId: ROLE.externalId }]);
    expect(proxy.requests.map(({ headers }) => headers["x-amz-security-token"])).toEqual(["role-token", "role-token"]);

    await openS3(bucket, { ...ROLE, externalId: "another-word" }).presign("a", 1000);
    expect(requests.at(-1)).toMatchObject({ ExternalId: "another-word" });
    proxy.reset();
    proxy.inject({}, { status: 400, code: "ExpiredToken" });
    await expect(keysIn(later)).rejects.toMatchObject({ code: "accessDenied" });
    await openS3(bucket, ROLE).presign("a", 1000);
    expect(requests).toHaveLength(3);
  });

  it.each([
    [400, "ExpiredTokenException"],
    [404, "NotFound"],
    [501, "NotImplemented"],
  ])("fail as a sign-in when STS answers %i, which says nothing of a file or a feature", async (status, code) => {
    await answerAsSts(status, `<ErrorResponse><Error><Code>${code}</Code></Error></ErrorResponse>`);
    const store = openS3(await createBucket(), ROLE);
    const failure = { code: "accessDenied", message: expect.stringContaining(`STS answered ${status} ${code}`) };
    await expect(store.stat("a")).rejects.toMatchObject(failure);
    await expect(store.expiryRules()).rejects.toMatchObject(failure);
  });

  it("fail with accessDenied, and without the external id, when the role is refused", async () => {
    const error = `<Code>AccessDenied</Code><Message>No role for ${ROLE.externalId}</Message>`;
    await answerAsSts(403, `<ErrorResponse><Error>${error}</Error></ErrorResponse>`);
    const failure = await keysIn(openS3(await createBucket(), ROLE)).catch((error) => error);
    expect(failure).toMatchObject({ code: "accessDenied", message: expect.stringContaining("No role for ***") });
    expect(inspect(failure, { depth: null })).not.toContain(ROLE.externalId);
  });
});
