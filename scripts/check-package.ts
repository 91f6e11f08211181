// Installs Freshet outside the checkout, as a user would, and tries it: from `npm pack`, or with --git from a git URL.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const CHECKOUT = resolve(".");
const SQLITE = "node_modules/better-sqlite3";
const INSTALL = ["install", "--no-audit", "--no-fund", "--prefer-offline", "@types/node@20"];

const PROGRAM = `import { openFreshet, type Run } from "freshet";

const { runs } = await openFreshet({ config: "freshet.yaml" }).run({ transfers: ["sales"] });
const statuses: Run["status"][] = runs.map(({ status }) => status);
// @ts-expect-error The types are real ones, and not \`any\`.
runs[0]?.nothing;
console.log(statuses.join());
`;

const home = mkdtempSync(join(tmpdir(), "freshet-package-"));
const freshet = join(home, "node_modules/.bin/freshet");
try {
  writeFileSync(join(home, "package.json"), JSON.stringify({ private: true, type: "module" }));
  if (process.argv.includes("--git")) run("npm", [...INSTALL, `git+${pathToFileURL(CHECKOUT)}`]);
  else installPacked();
  assert(!existsSync(join(home, "node_modules/@temporalio")), "Temporal's packages are optional");
  tryCommands();
  tryLibrary();
  await tryService();
  const strays = readdirSync(home).filter((name) => name.endsWith(".log"));
  assert.deepEqual(strays, []);
  console.log("Installed elsewhere, the command, the library with its types, and the page all work.");
} finally {
  rmSync(home, { recursive: true, force: true });
}

function run(program: string, args: readonly string[], cwd: string = home): { stdout: string; stderr: string } {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: "utf8" });
  assert.equal(status, 0, `${program} ${args.join(" ")} failed:\n${stdout}${stderr}`);
  return { stdout, stderr };
}

/** SQLite is the one thing that may need compiling, which takes minutes, so the checkout's build of it is used. */
function installPacked(): void {
  const { stdout } = run("npm", ["pack", "--silent", "--pack-destination", home], CHECKOUT);
  const { version } = JSON.parse(readFileSync(join(CHECKOUT, SQLITE, "package.json"), "utf8")) as { version: string };
  run("npm", [...INSTALL, "--ignore-scripts", `./${stdout.trim().split("\n").at(-1)}`, `better-sqlite3@${version}`]);
  const binding = join(SQLITE, "build/Release/better_sqlite3.node");
  cpSync(join(CHECKOUT, binding), join(home, binding));
}

/** A dependency's warning would be a line that pino didn't write. */
function requireOnlyLogs(stderr: string): void {
  const others = stderr.split("\n").filter((line) => line !== "" && !line.startsWith('{"level":'));
  assert.deepEqual(others, []);
}

function tryCommands(): void {
  assert.equal(run(freshet, ["init"]).stderr, "");
  const { stdout, stderr } = run(freshet, ["run"]);
  assert.match(stdout, /orders +backfill \(first run\) +succeeded +2 +0 +0 +rows/);
  requireOnlyLogs(stderr);

  // Each driver must load. Nothing listens on this port, so each then fails in its own words.
  const nowhere = "127.0.0.1:1";
  const shares = {
    bucket: {
      type: "s3",
      bucket: "b",
      prefix: "p",
      endpoint: `http://${nowhere}`,
      accessKeyId: "a",
      secretAccessKey: "s",
    },
    database: { type: "postgres", url: `postgres://user@${nowhere}/db` },
  };
  const transfers = Object.keys(shares).map((share) => [share, { source: "landing", share, entities: { orders: {} } }]);
  const config = {
    sources: { landing: { type: "local", path: "landing" } },
    shares,
    transfers: Object.fromEntries(transfers),
  };
  writeFileSync(join(home, "drivers.yaml"), JSON.stringify(config));
  const drivers = spawnSync(freshet, ["plan", "--json", "--config", "drivers.yaml"], { cwd: home, encoding: "utf8" });
  const { plans } = JSON.parse(drivers.stdout) as { plans: { error?: { code: string } }[] };
  assert.deepEqual(
    plans.map(({ error }) => error?.code),
    ["unreachable", "unreachable"],
  );
  requireOnlyLogs(drivers.stderr);
}

function tryLibrary(): void {
  writeFileSync(join(home, "program.ts"), PROGRAM);
  const compilerOptions = { module: "nodenext", target: "es2023", strict: true, skipLibCheck: false, types: ["node"] };
  writeFileSync(join(home, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["program.ts"] }));
  run(join(CHECKOUT, "node_modules/.bin/tsc"), []);
  assert.deepEqual(run(process.execPath, ["program.js"]), { stdout: "succeeded\n", stderr: "" });
}

async function tryService(): Promise<void> {
  const token = run(freshet, ["token", "add", "check", "--role", "viewer"]).stdout.trim();
  const service = spawn(freshet, ["serve", "--port", "0", "--json"], { cwd: home, stdio: ["ignore", "pipe", "pipe"] });
  const [stderr, exit] = [text(service.stderr), once(service, "exit")];
  try {
    const ended = exit.then(async () => assert.fail(`serve has ended:\n${await stderr}`));
    const [line] = (await Promise.race([once(createInterface(service.stdout), "line"), ended])) as [string];
    const { url } = JSON.parse(line) as { url: string };
    const get = async (path: string): Promise<string> => {
      const response = await fetch(new URL(path, url), { headers: { authorization: `Bearer ${token}` } });
      assert.equal(response.status, 200, path);
      return response.text();
    };
    assert.match(await get("/api/v1/transfers"), /"name":"sales"/);
    const [, script = "no script"] = /<script[^>]+src="([^"]+)"/.exec(await get("/")) ?? [];
    assert.match(await get(script), /Backfill recommended/);
  } finally {
    service.kill();
  }
  assert.deepEqual(await exit, [0, null]);
  requireOnlyLogs(await stderr);
}
