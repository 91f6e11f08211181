import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { openTokens } from "../../src/index.js";
import { exposureWarning, listenError, urlOf } from "../../src/server/listen.js";
import { createTwoTransfers } from "../support/api-app.js";
import { outcomeOf } from "../support/project.js";
import { createReceiver } from "../support/receiver.js";
import { serve } from "../support/served.js";

const SECRET = "hunter2hunter2";

test("serve runs what it is asked to, follows the CLI's tokens, keeps secrets, and stops cleanly", async () => {
  const [project, receiver] = [await createTwoTransfers(), await (await createReceiver()).listen()];
  const alerts = [{ type: "webhook", url: receiver.url, secret: SECRET }];
  project.edit((config) => Object.assign(config, { alerts, publicUrl: "https://freshet.example/" }));
  const { url, signIn, token, api, stop, output } = await serve(project, "--log-level", "debug", "--read-only-config");
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(signIn).toMatch(/^https:\/\/freshet\.example\/#token=freshet_[0-9a-f]{64}$/);

  const added = await project.cli("token", "add", "ana", "--role", "operator", "--transfer", "sales", "--json");
  const ana = added.json.token;
  const me = { name: "ana", role: "operator", transfers: ["sales"], readOnlyConfig: true };
  expect((await api("GET", "/me", undefined, ana)).body).toEqual(me);
  await project.fill(2, 7);
  expect((await api("POST", "/transfers/sales/backfills", { mode: "full" }, ana)).status).toBe(202);
  await expect.poll(() => receiver.alerts("backfill.published"), { timeout: 30_000 }).toHaveLength(1);
  expect(await project.amounts()).toBe("10:1 20:7 30:1");

  const listed = await project.cli("token", "list");
  expect(listed.stdout).toMatch(/admin +admin +\(all\).*\nana +operator +sales /);
  expect((await project.cli("token", "revoke", "ana")).code).toBe(0);
  expect((await api("GET", "/me", undefined, ana)).status).toBe(401);

  const { yaml, revision } = (await api("GET", "/transfers/sales/config")).body;
  const refused = await api("PUT", "/transfers/sales/config", { yaml: `${yaml}concurrency: 2\n`, revision });
  expect([refused.status, refused.text]).toEqual([403, expect.stringContaining("--read-only-config")]);
  expect(readFileSync(project.path("freshet.yaml"), "utf8")).not.toContain("concurrency");

  const large = JSON.stringify({ note: "x".repeat(1024 * 1024) });
  for (const body of [large, Readable.from([large.slice(0, 9), large.slice(9)].map((part) => Buffer.from(part)))]) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const init = { method: "POST", headers, body, duplex: "half" };
    const response = await fetch(`${url}/api/v1/transfers/sales/dismissals`, init);
    expect([response.status, (await response.json()).error.code]).toEqual([413, "tooLarge"]);
  }

  const paths = ["", "/plan", "/runs", "/events", "/config"].map((path) => `/transfers/sales${path}`);
  const answers = await Promise.all([...paths, "/activity", "/backfills", "/me"].map((path) => api("GET", path)));
  // A browser opens connections ahead of need, and `fetch` has left others idle.
  const unused = connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});
  onTestFinished(() => void unused.destroy());
  await once(unused, "connect");
  expect(await stop()).toBe(0);

  const state = readdirSync(project.path(".freshet"))
    .filter((name) => name.startsWith("state.db"))
    .map((name) => readFileSync(project.path(`.freshet/${name}`), "latin1"));
  const seen = [...answers.map(({ text }) => text), ...state, output.stderr, listed.stdout].join();
  expect(output.stderr).toContain("backfill succeeded");
  for (const secret of [token, ana, SECRET, "T0PS3CRET"]) expect(seen.includes(secret), secret).toBe(false);
});

test("only the first start that listens prints a sign-in link", async () => {
  const project = await createTwoTransfers();
  const taken = new URL((await (await createReceiver()).listen()).url).port;
  const busy = await project.cli("serve", "--port", taken);
  expect([busy.code, busy.stderr]).toEqual([1, expect.stringContaining(`Port ${taken} of 127.0.0.1 is in use.`)]);

  async function startAndStop(signal) {
    const child = project.start("serve", "--port", "0");
    const outcome = outcomeOf(child);
    await once(child.stdout, "readable");
    child.kill(signal);
    return outcome;
  }
  const first = await startAndStop("SIGINT");
  expect(first.stdout).toMatch(/^Freshet is serving (http:\S+)\nSign in: \1\/#token=freshet_/);
  openTokens({ config: project.path("freshet.yaml") }).revoke("admin");
  const second = await startAndStop("SIGTERM");
  expect(second.stdout).toContain("`freshet token add");
  expect(second.stdout).not.toContain("#token=");
  expect([first.code, second.code, first.stderr]).toEqual([0, 0, ""]);
});

test("a bad option or token is bad usage", async () => {
  const project = await createTwoTransfers();
  for (const [args, named] of [
    [["serve", "--port", "65536"], "from 0 to 65535"],
    [["serve", "--port", "0", "--host", "127.0.0.1:80"], "without a port"],
    [["token", "add", "ana"], "--role"],
    [["token", "add", "ana", "--role", "viewer", "--transfer", "payroll", "sale"], 'Did you mean "sales"?'],
  ]) {
    expect(await project.cli(...args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(named) });
  }
  const tokens = openTokens({ config: project.path("freshet.yaml") });
  const first = tokens.add("ana", "viewer").token;
  expect(() => tokens.add("ana", "admin")).toThrow("already a token");
  for (const name of ["", "schedule", "a\nb"]) expect(() => tokens.add(name, "admin")).toThrow("can't be named");
  expect(() => tokens.revoke("anna")).toThrow('Did you mean "ana"?');
  tokens.revoke("ana");
  const second = tokens.add("ana", "operator").token;
  expect([tokens.find(first), tokens.find(second).role]).toEqual([undefined, "operator"]);
});

test("an address beyond loopback brings a warning, and one that the machine lacks an error", () => {
  const warned = (address) => exposureWarning({ address }) !== undefined;
  expect(["127.0.0.1", "127.8.0.1", "::1", "::ffff:127.0.0.1"].filter(warned)).toEqual([]);
  expect(["0.0.0.0", "::", "192.0.2.1"].every(warned)).toBe(true);
  expect(urlOf({ address: "::1", port: 80 })).toBe("http://[::1]:80");
  const error = listenError(Object.assign(new Error("listen"), { code: "EADDRNOTAVAIL" }), "192.0.2.1", 80);
  expect([error.code, error.problem]).toEqual(["usage", '--host "192.0.2.1" is not an address of this machine.']);
});
