import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chownSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import getPort from "get-port";
import type { TestProject } from "vitest/node";
import { MEMORY_FOLDER } from "../memory-folder.js";
import { CHECKOUT, findOrInstall, type Peer, skipWithout } from "../peers.js";
import { supervise } from "../server-process.js";

export const POSTGRESQL: Peer = { title: "PostgreSQL", program: "initdb", condaPackage: "postgresql" };

/** A superuser's way in. */
export interface PostgresAccess {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string;
}

declare module "vitest" {
  interface ProvidedContext {
    postgres: PostgresAccess | null;
  }
}

/** Vitest's global set-up: one PostgreSQL for the whole run. */
export default async function setup(project: TestProject): Promise<() => unknown> {
  const found = await findPostgres();
  if ("missing" in found) {
    project.provide("postgres", null);
    return skipWithout(POSTGRESQL, found.missing);
  }
  const { access, stop } = await startPostgres(found.bin);
  project.provide("postgres", access);
  return stop;
}

/** PostgreSQL refuses to run as root. */
export function serverUser(): { uid: number; gid: number } | { uid?: undefined } {
  if (process.getuid?.() !== 0) return {};
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

function serverCanReach(path: string): boolean {
  return spawnSync("/bin/sh", ["-c", 'test -x "$0"', path], { ...serverUser(), cwd: "/" }).status === 0;
}

/** The folder of its programs. A checkout that the server's user can't enter, as under /root, can't hold them. */
export async function findPostgres(): Promise<{ bin: string } | { missing: string }> {
  // The folder in memory may forbid running programs.
  const onDisk = tmpdir() === MEMORY_FOLDER ? "/tmp" : tmpdir();
  const elsewhere = serverCanReach(CHECKOUT) ? undefined : join(onDisk, "freshet-peers");
  if (elsewhere) {
    mkdirSync(elsewhere, { recursive: true, mode: 0o755 });
    if (statSync(elsewhere).uid !== process.getuid?.()) return { missing: `${elsewhere} belongs to another user` };
  }
  const program = await findOrInstall(POSTGRESQL, elsewhere);
  if ("missing" in program) return program;
  const path = realpathSync(program.path);
  return serverCanReach(path) ? { bin: dirname(path) } : { missing: `the user nobody may not run ${path}` };
}

/** By default it trades durability for speed. `settings` are the server's own. */
export async function startPostgres(
  bin: string,
  settings: Record<string, string> = { fsync: "off", full_page_writes: "off", wal_init_zero: "off" },
): Promise<{ access: PostgresAccess; stop(): Promise<void> }> {
  const folder = await mkdtemp(join(tmpdir(), "freshet-postgres-"));
  const data = join(folder, "data");
  const user = serverUser();
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH, HOME: folder, LC_ALL: "C", TZ: "UTC" } };
  const password = `secret${randomBytes(16).toString("hex")}`;
  await writeFile(join(folder, "password"), password);
  if (user.uid !== undefined) {
    for (const path of [folder, join(folder, "password")]) chownSync(path, user.uid, user.gid);
  }

  const common = ["-D", data, "-U", "admin", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"];
  const init = (...locale: string[]) => promisify(execFile)(join(bin, "initdb"), [...common, ...locale], options);
  // A collation under which "a" sorts before "B", so that tests of byte order can fail.
  await init("--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
    .catch(() => init("--locale=en_US.UTF-8"))
    .catch(() => init("--locale=C"));

  const access = { host: "127.0.0.1", port: await getPort({ host: "127.0.0.1" }), user: "admin", password };
  const all = { listen_addresses: access.host, port: access.port, unix_socket_directories: "", ...settings };
  const args = ["-D", data, ...Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`])];
  const server = spawn(join(bin, "postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
  const isReady = (output: string) => output.includes("ready to accept connections");
  // SIGQUIT is its immediate shutdown, which unlike SIGKILL ends its children and frees its shared memory.
  const stop = await supervise(server, { title: POSTGRESQL.title, folder, stopSignal: "SIGQUIT", isReady });
  return { access, stop };
}
