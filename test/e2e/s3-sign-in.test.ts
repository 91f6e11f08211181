import { writeFileSync } from "node:fs";
import { afterEach, describe, expect, test, vi } from "vitest";
import { hasMinio } from "../support/minio.js";
import { createProject } from "../support/project.js";

afterEach(() => vi.unstubAllEnvs());

// The command has its own, bundled copy of the SDK, which loads each provider of credentials when it is first needed.
describe.skipIf(!hasMinio)("the command", () => {
  test("signs in through the environment, a profile, a profile's process and a role", async () => {
    const project = await createProject({ to: "s3" });
    await project.put({ "a.csv": "id\n1\n" });
    const { accessKeyId, secretAccessKey, ...share } = project.config.shares.acme;
    const printed = { Version: 1, AccessKeyId: accessKeyId, SecretAccessKey: secretAccessKey };
    writeFileSync(project.path("keys.json"), JSON.stringify(printed));
    writeFileSync(
      project.path("profiles"),
      `[profile keys]\naws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\n` +
        "[profile process]\ncredential_process = cat keys.json\n",
    );
    const variables = {
      AWS_PROFILE: undefined,
      AWS_SESSION_TOKEN: undefined,
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_CONFIG_FILE: project.path("profiles"),
      AWS_SHARED_CREDENTIALS_FILE: project.path("absent"),
      AWS_ENDPOINT_URL_STS: share.endpoint,
      // Should the SDK ignore that address, it must not reach AWS.
      https_proxy: "http://127.0.0.1:1",
    };
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);

    const ways = [
      {},
      { profile: "keys" },
      { profile: "process" },
      { roleArn: "arn:aws:iam::123456789012:role/writer" },
    ];
    project.edit((config) => {
      const { sales } = config.transfers;
      config.shares = Object.fromEntries(ways.map((way, at) => [`s${at}`, { ...share, ...way, prefix: `s${at}/` }]));
      config.transfers = Object.fromEntries(ways.map((_, at) => [`t${at}`, { ...sales, share: `s${at}` }]));
    });
    const { runs } = JSON.parse((await project.cli("run", "--json")).stdout);
    expect(runs.map(({ error, files }) => error ?? files.loaded)).toEqual([1, 1, 1, 1]);
  });
});
