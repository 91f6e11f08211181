import { writeFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { serveOnLoopback } from "../support/loopback.js";
import { hasMinio } from "../support/minio.js";
import { createProject, type Project } from "../support/project.js";

afterEach(() => vi.unstubAllEnvs());

const role = (name: string): string => `arn:aws:iam::123456789012:role/${name}`;

/** Leaves the command no way to sign in but `variables` and the project's file of profiles. */
function useEnvironment(project: Project, variables: Record<string, string>): void {
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  const fixed = {
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: project.path("profiles"),
    AWS_SHARED_CREDENTIALS_FILE: project.path("absent"),
    // Should the SDK ignore the address of STS, it must not reach AWS.
    https_proxy: "http://127.0.0.1:1",
  };
  for (const [name, value] of Object.entries({ ...fixed, ...variables })) vi.stubEnv(name, value);
}

/** Runs one transfer for each way of signing in to `share`. */
function runEach(project: Project, share: object, ways: readonly object[]): ReturnType<Project["cli"]> {
  project.edit((config) => {
    const { sales } = config.transfers;
    config.shares = Object.fromEntries(ways.map((way, at) => [`s${at}`, { ...share, ...way, prefix: `s${at}/` }]));
    config.transfers = Object.fromEntries(ways.map((_, at) => [`t${at}`, { ...sales, share: `s${at}` }]));
  });
  return project.cli("run", "--json");
}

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
    useEnvironment(project, {
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_ENDPOINT_URL_STS: share.endpoint,
    });

    const ways = [{}, { profile: "keys" }, { profile: "process" }, { roleArn: role("writer") }];
    const { runs } = (await runEach(project, share, ways)).json;
    expect(runs.map(({ error, files }) => error ?? files.loaded)).toEqual([1, 1, 1, 1]);
  });

  test("signs in with a web identity, from the environment or a profile, and never prints its token", async () => {
    const project = await createProject({ to: "s3" });
    await project.put({ "a.csv": "id\n1\n" });
    const { accessKeyId, secretAccessKey, ...share } = project.config.shares.acme;
    const token = "a-web-identity-token";
    const roles: string[] = [];
    const sts = await serveOnLoopback(async (request, response) => {
      const { RoleArn, WebIdentityToken } = Object.fromEntries(new URLSearchParams(await text(request)));
      roles.push(RoleArn);
      if (WebIdentityToken !== token || RoleArn === role("refused")) {
        const error = `<Code>AccessDenied</Code><Message>Not authorized</Message>`;
        response.writeHead(403).end(`<ErrorResponse><Error>${error}</Error></ErrorResponse>`);
        return;
      }
      response.end(`<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
        <AccessKeyId>${accessKeyId}</AccessKeyId><SecretAccessKey>${secretAccessKey}</SecretAccessKey>
        <Expiration>2099-01-01T00:00:00Z</Expiration>
      </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`);
    });
    onTestFinished(() => sts.close());
    writeFileSync(project.path("token"), token);
    const profile = (name) => `[profile ${name}]\nrole_arn = ${role(name)}\nweb_identity_token_file = token\n`;
    writeFileSync(project.path("profiles"), profile("named") + profile("refused"));
    useEnvironment(project, {
      AWS_ROLE_ARN: role("pod"),
      AWS_WEB_IDENTITY_TOKEN_FILE: project.path("token"),
      AWS_ENDPOINT_URL_STS: sts.endpoint,
    });

    const { json, stdout, stderr } = await runEach(project, share, [{}, { profile: "named" }, { profile: "refused" }]);
    expect(json.runs.map(({ error, files }) => error?.code ?? files.loaded)).toEqual([1, 1, "accessDenied"]);
    expect(new Set(roles)).toEqual(new Set(["pod", "named", "refused"].map(role)));
    expect(stdout + stderr).not.toContain(token);
  });
});
