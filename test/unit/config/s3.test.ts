import { expect, test, vi } from "vitest";
import { load, problemsOf, routeOf } from "./config-file.js";

vi.mock("../../../connectors/s3/store.js", () => ({
  S3Store: class {
    constructor(readonly settings: unknown) {}
  },
}));

const KEY = { accessKeyId: "id", secretAccessKey: "secret" };
const OWN_KEY = { accessKeyId: "own id", secretAccessKey: "own secret" };
const ROLE = { roleArn: "role", externalId: "external" };
const share = (settings) => ({ share: { type: "s3", bucket: "out", prefix: "shares/acme", ...settings } });

test.each([
  [undefined, "s3://out/shares/_freshet_acme/"],
  [{}, "s3://out/shares/_freshet_acme/"],
  [OWN_KEY, "s3://out/shares/_freshet_acme/"],
  [{ bucket: "out" }, "s3://out/shares/_freshet_acme/"],
  ["hidden", "s3://out/hidden/"],
  [{ prefix: "hidden" }, "s3://out/hidden/"],
  ["s3://other", "s3://other/"],
  ["s3://other/hidden", "s3://other/hidden/"],
  [{ bucket: "other" }, "s3://other/"],
  [{ bucket: "out", endpoint: "http://127.0.0.1:9000/" }, "http://127.0.0.1:9000/out/"],
])("private: %j is at %s", (written, address) => {
  expect(routeOf(share({ private: written })).share.privateAddress("orders/")).toBe(`${address}orders/`);
});

test.each([
  [{ ...KEY, sessionToken: "token", ...ROLE }, { bucket: "other" }, { ...KEY, sessionToken: "token", ...ROLE }],
  [{ ...KEY, sessionToken: "token", ...ROLE }, OWN_KEY, OWN_KEY],
  [{ profile: "usual" }, OWN_KEY, OWN_KEY],
  [{ ...KEY, ...ROLE }, { profile: "own" }, { profile: "own" }],
  [{ ...KEY, ...ROLE }, { roleArn: "own" }, { roleArn: "own" }],
])("under a share with %j, private: %j signs in with %j", async (outer, own, expected) => {
  const stores = await routeOf(share({ ...outer, region: "eu-west-1", private: own })).share.open({});
  const { bucket, prefix, endpoint, ...access } = stores.private.settings;
  expect(access).toEqual({ ...expected, region: "eu-west-1" });
  expect(stores.store.settings).toMatchObject(outer);
});

test("a private place's own key is a secret too", () => {
  expect(load(share({ ...KEY, private: OWN_KEY })).secrets).toEqual(expect.arrayContaining(["secret", "own secret"]));
});

test.each([
  [{ accessKeyId: "id" }, /acme.accessKeyId: Needs secretAccessKey/],
  [{ ...KEY, profile: "usual" }, /acme.profile: Can't be used with an access key/],
  [{ ...KEY, private: { accessKeyId: "own" } }, /acme.private.accessKeyId: Needs secretAccessKey/],
  [{ ...KEY, private: { sessionToken: "own" } }, /acme.private.sessionToken: Needs accessKeyId/],
  [{ ...ROLE, private: { externalId: "own" } }, /acme.private.externalId: Needs roleArn/],
  [{ private: { ...OWN_KEY, profile: "own" } }, /acme.private.profile: Can't be used with an access key/],
  [{ private: { buckt: "other" } }, /acme.private.buckt: Unknown setting. Did you mean "bucket"/],
  [{ private: ["other"] }, /acme.private: Expected a prefix, s3:/],
  [{ private: "s3://" }, /acme.private: Expected a prefix, s3:/],
  [{ private: "gs://other/hidden" }, /acme.private: Expected a prefix, s3:/],
  [{ prefix: "" }, /acme.private: A share at a bucket's root/],
  [{ prefix: "/", private: OWN_KEY }, /acme.private: A share at a bucket's root/],
  [{ bucket: "s3://out" }, /acme.bucket: .*leave out s3:/],
])("%j is refused", (settings, problem) => {
  expect(problemsOf(share(settings))).toEqual([expect.stringMatching(problem)]);
});
