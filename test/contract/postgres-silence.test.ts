import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { PostgresDatabase } from "../../connectors/postgres/database.js";
import { bytesOf } from "../../connectors/postgres/session.js";
import { parseUrl } from "../../connectors/postgres/url.js";
import { HOUR } from "../../src/domain/duration.js";
import { createDatabase, hasPostgres } from "../support/postgres/database.js";
import { scratchFolder } from "../support/stores.js";

/**
 * A way to the server that falls silent, and closes nothing, when a connection carries `trigger`. With `all`, later
 * connections are silent from the start.
 */
async function relay(url: string, trigger: string, all = false) {
  const target = new URL(url);
  const [sockets, muted] = [[], new EventTarget()];
  let isDown = false;
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect(Number(target.port), target.hostname);
    let isSilent = isDown;
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.push(from.on("error", () => {}));
      from.on("end", () => isSilent || to.end());
      from.on("data", (chunk) => {
        isSilent ||= chunk.includes(trigger);
        if (!isSilent) return void to.write(chunk);
        from.pause();
        isDown = all;
        muted.dispatchEvent(new Event("silent"));
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { url: url.replace(`:${target.port}/`, `:${server.address().port}/`), silent: once(muted, "silent") };
}

function open(url: string, { timeout = HOUR, signal = new AbortController().signal } = {}) {
  const settings = { server: parseUrl(`${url}?sslmode=disable`), home: "/", lockWait: HOUR, timeout, probeAfter: 100 };
  const database = new PostgresDatabase("share", settings, { signal, scratch: scratchFolder() });
  onTestFinished(() => database.close());
  return Object.assign((work) => database.transaction("write", "t", work), { close: () => database.close() });
}

describe.skipIf(!hasPostgres)("a silent postgres server", () => {
  const ROWS = "SELECT 'row ' || n FROM generate_series(1, 100000) n";
  const copyIn = async (session) => {
    await session.run("CREATE TEMPORARY TABLE t (line text)");
    await session.copyIn("COPY t FROM STDIN", bytesOf(new URL(import.meta.url).pathname));
  };

  it.for([
    ["a query", "pg_sleep", (session) => session.query("SELECT pg_sleep(0)")],
    ["a COPY out", "row 5000", (session) => session.copyOut(`COPY (${ROWS}) TO STDOUT`, async () => {})],
    ["a COPY in", "A way to the server", copyIn],
    ["a commit", "COMMIT\0", async () => {}],
  ])("is given up on in %s, and its session is ended", async ([, trigger, work]) => {
    const database = await createDatabase();
    const { url, silent } = await relay(database.url, trigger);
    await expect(open(url)(work)).rejects.toMatchObject({
      code: "unreachable",
      message: expect.stringMatching(/was silent for .* the connection has been lost/),
    });
    await silent;
    const ours = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'freshet'";
    await vi.waitUntil(async () => (await database.query(ours)).length === 0, { timeout: 60_000 });
  });

  it("is waited for while it works, up to timeout, and Freshet's own work doesn't count", async () => {
    const { url } = await createDatabase();
    const pause = () => new Promise((resolve) => setTimeout(resolve, 600));
    await open(url)(async (session) => {
      await session.run("SELECT pg_sleep(0.8)");
      expect(await session.copyOut("COPY (SELECT 1) TO STDOUT", pause)).toBe(1);
    });
    const endless = open(url, { timeout: 2000 })((session) => session.run("SELECT pg_sleep(600)"));
    await expect(endless).rejects.toThrow(/within 2 seconds|silent for 2 seconds.*raise timeout/);
  });

  it("holds up neither an interruption nor closing", async () => {
    const database = await createDatabase();
    const { url, silent } = await relay(database.url, "pg_sleep", true);
    const stop = new AbortController();
    const outcome = open(url, { signal: stop.signal })((session) => session.run("SELECT pg_sleep(0)"));
    await silent.then(() => stop.abort());
    await expect(outcome).rejects.toMatchObject({ code: "interrupted" });

    const deaf = await relay(database.url, "X\0\0\0\x04");
    const idle = open(deaf.url);
    await idle(async () => {});
    await Promise.all([idle.close(), deaf.silent]);
  });
});
