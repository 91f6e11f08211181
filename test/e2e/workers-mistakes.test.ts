// Workers that are set up wrongly, and the ways to reach Temporal.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { connect, createSecureServer } from "node:http2";
import { join } from "node:path";
import getPort from "get-port";
import { describe, expect, it, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { CHECKOUT } from "../support/peers.js";
import { createProject, outcomeOf } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { scratchFolder } from "../support/stores.js";
import { createTableProject } from "../support/table-project.js";
import { hasWorkers, startWorker, temporal, workersSetting } from "../support/workers.js";

sampleTests(4);

async function projectWith(workers = {}, settings = {}) {
  const project = await createProject(settings);
  await project.put({ "a.csv": "id\n1\n" });
  project.edit((config) => Object.assign(config, { workers: workersSetting(workers) }));
  return project;
}

/** Another install of the built command. */
function installed({ version, without }) {
  const home = scratchFolder();
  const manifest = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  writeFileSync(join(home, "package.json"), JSON.stringify({ ...manifest, version: version ?? manifest.version }));
  cpSync(join(CHECKOUT, "dist/bin"), join(home, "dist/bin"), { recursive: true });
  symlinkSync(join(CHECKOUT, "dist/src"), join(home, "dist/src"));
  mkdirSync(join(home, "node_modules"));
  for (const name of readdirSync(join(CHECKOUT, "node_modules")).filter((one) => one !== without)) {
    symlinkSync(join(CHECKOUT, "node_modules", name), join(home, "node_modules", name));
  }
  return join(home, "dist/bin/freshet.js");
}

describe.skipIf(!hasWorkers)("a backfill fails clearly, and changes nothing,", () => {
  it("when the worker has another definition, or can't see the source or the share", async () => {
    const project = await projectWith({}, { to: "local" });
    const home = scratchFolder();
    const give = (change) => {
      const config = structuredClone(project.config);
      change(config.transfers.sales.entities);
      writeFileSync(join(home, "freshet.yaml"), stringify(config));
    };
    give((entities) => Object.assign(entities.orders, { globs: ["*.json"] }));
    const { name } = await startWorker({ home });
    const failure = async () => (await project.attempt()).error.message.replace(`On the worker ${name}: `, "> ");

    expect(await failure()).toMatch(/^> The unit was refused, since .* has another definition of sales.orders/);
    give(() => {});
    expect(await failure()).toMatch(/^> The unit isn't in the share's private place.* must be mounted/);
    for (const folder of ["share", "_freshet_share"]) {
      mkdirSync(project.path(folder), { recursive: true });
      symlinkSync(project.path(folder), join(home, folder));
    }
    expect(await failure()).toMatch(/^> The folder .*landing.* doesn't exist.* its own config, credentials and disks/);
    expect(await project.files()).toEqual({});

    symlinkSync(project.path("landing"), join(home, "landing"));
    await project.run();
    expect(await project.files()).toEqual({ "a.csv": "id\n1\n" });
    expect(existsSync(join(home, ".freshet"))).toBe(false);
  });

  it("when the worker has an older copy of a database under the same path", async () => {
    const project = await createTableProject({});
    project.edit((config) =>
      Object.assign(config, { workers: workersSetting({ scratch: { type: "local", path: scratchFolder() } }) }),
    );
    const home = scratchFolder();
    cpSync(project.home, home, { recursive: true, preserveTimestamps: true });
    await project.insert([1, 1, "a"]);
    await startWorker({ home });
    expect((await project.attempt()).error.message).toMatch(/isn't in the database that the coordinator sees/);
  });

  it("when the worker is of another version", async () => {
    const project = await projectWith();
    await startWorker(project, { bin: installed({ version: "99.0.0" }) });
    expect((await project.attempt()).error.message).toMatch(
      /refused, since this is Freshet 99.0.0.* Install one version/,
    );
  });

  it.each([
    ["no worker runs", async () => ({ waitForWorker: "1s" }), /No worker has taken a unit .* Start `freshet worker`/],
    ["the namespace is wrong", async () => ({ namespace: "nowhere" }), /no namespace "nowhere"\. Create it/],
    [
      "Temporal is down",
      async () => ({ address: `127.0.0.1:${await getPort()}` }),
      /can't be reached .*ECONNREFUSED.* Check `workers.address`/,
    ],
    [
      "a variable is unset",
      async () => ({ apiKey: "$\u007bNO_SUCH_KEY}" }),
      /`workers` setting needs a variable .* NO_SUCH_KEY/,
    ],
  ])("when %s", async (_, settings, message) => {
    const project = await projectWith(await settings());
    expect((await project.attempt()).error.message).toMatch(message);
    project.edit((config) => delete config.workers);
    await project.run();
    expect(await project.rows()).toEqual(["1"]);
  });

  it("without Temporal's packages, which nothing else needs", async () => {
    const project = await projectWith();
    const bin = installed({ without: "@temporalio" });
    const cli = (...args) => outcomeOf(spawn(process.execPath, [bin, ...args, "--json"], { cwd: project.home }));
    const install = /`npm install @temporalio\/activity@\S+ @temporalio\/client@\S+ @temporalio\/worker@\S+`/;
    expect((await cli("run")).json.runs[0].error.message).toMatch(install);
    expect((await cli("worker")).json.error.message).toMatch(install);
    project.edit((config) => delete config.workers);
    expect((await cli("worker")).json.error.message).toMatch(/has no `workers` setting/);
    expect((await cli("run")).code).toBe(0);
  });
});

/** A gateway to the real server that, like a hosted Temporal, wants TLS, a client certificate and an API key. */
async function startGateway(home, apiKey) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(home, name));
  const extensions = ["subjectAltName=DNS:temporal.test", "basicConstraints=critical,CA:FALSE"].flatMap((one) => [
    "-addext",
    one,
  ]);
  const request = [
    "req",
    "-x509",
    "-newkey",
    "ec",
    "-pkeyopt",
    "ec_paramgen_curve:P-256",
    "-nodes",
    "-subj",
    "/CN=temporal.test",
  ];
  execFileSync("openssl", [...request, ...extensions, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const upstream = connect(`http://${temporal.address}`).on("error", () => {});
  const server = createSecureServer({
    key: readFileSync(key),
    cert: readFileSync(cert),
    ca: readFileSync(cert),
    requestCert: true,
  });
  server.on("stream", (stream, headers) => {
    stream.on("error", () => {});
    if (headers.authorization !== `Bearer ${apiKey}`) {
      const refusal = { "content-type": "application/grpc", "grpc-status": 16, "grpc-message": "bad key" };
      return stream.respond(refusal, { endStream: true });
    }
    const call = upstream.request({ ...headers, ":scheme": "http" }).on("error", () => stream.destroy());
    const trailers = {};
    call.on("trailers", (sent) => Object.assign(trailers, sent));
    call.on("response", (answer) => {
      if (stream.destroyed) return;
      const isWhole = "grpc-status" in answer;
      stream.respond(answer, { endStream: isWhole, waitForTrailers: !isWhole });
      if (!isWhole) call.pipe(stream);
    });
    stream
      .on("wantTrailers", () => stream.sendTrailers(trailers))
      .on("close", () => call.close(8))
      .pipe(call);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    upstream.destroy();
    server.close();
  });
  return `127.0.0.1:${server.address().port}`;
}

it.skipIf(!hasWorkers)("a coordinator and a worker reach a namespace with mutual TLS and an API key", async () => {
  const project = await projectWith({ namespace: "deliveries" });
  const apiKey = "key-that-stays-secret";
  const address = await startGateway(project.home, apiKey);
  const tls = { caPath: "cert.pem", certPath: "cert.pem", keyPath: "key.pem", serverName: "temporal.test" };
  const checkWith = async (settings) => {
    project.edit(({ workers }) => Object.assign(workers, { address, apiKey, tls }, settings));
    return (await project.engine().checkConnections()).workers;
  };
  expect((await checkWith({ apiKey: "another-key" })).error.message).toMatch(
    /refused access \(bad key\)\. Check `workers.apiKey`/,
  );
  expect((await checkWith({ tls: { serverName: "temporal.test" } })).error.message).toMatch(
    /can't be reached .*certificate.* `workers.tls`/,
  );
  expect((await checkWith({ tls: { caPath: "none.pem" } })).error.message).toMatch(
    /^Reading workers.tls.caPath: ENOENT/,
  );
  expect(await checkWith({})).toEqual({ ok: true, seen: [] });

  const worker = await startWorker(project, { args: ["--log-level", "debug"] });
  const { code, stdout, stderr } = await project.cli("run", "--log-level", "debug");
  expect([code, await project.rows()]).toEqual([0, ["1"]]);
  expect((await project.cli("validate", "--connect")).stdout).toContain(`Workers: ${worker.name}.`);
  expect(stdout + stderr + worker.stderr()).not.toContain(apiKey);
});
