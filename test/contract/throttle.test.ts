import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { copyFile } from "../../src/engine/connections/store-files.js";
import { Throttle } from "../../src/engine/connections/throttle.js";
import { openLocal } from "../support/open-stores.js";
import { contentOf, fileAt, scratchFolder, textAt } from "../support/stores.js";

const NEVER = new AbortController().signal;
const FILE = { key: "a", size: 0 };

beforeEach(() => vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => vi.useRealTimers());

function storeOf(body = () => Readable.from([])) {
  return {
    stat: vi.fn(async () => undefined),
    read: vi.fn(async () => ({ body: body(), size: 0, attributes: {} })),
    async *list() {
      yield* [[FILE], [FILE], [FILE]];
    },
  };
}

/** The fake milliseconds that some work takes. */
async function timed(work) {
  const start = performance.now();
  const took = work().then(() => performance.now() - start);
  await vi.runAllTimersAsync();
  return took;
}

test.each([undefined, {}])("with the limit %j, sources are given back as they are", (limit) => {
  const [throttle, source] = [new Throttle(limit, NEVER), storeOf()];
  expect(throttle.store(source)).toBe(source);
  expect(throttle.tables(source)).toBe(source);
});

test("pages, look-ups, reads and queries of several sources share one budget", async () => {
  const throttle = new Throttle({ requests: 10 }, NEVER);
  const [store, tables] = [throttle.store(storeOf()), throttle.tables({ describe: vi.fn(), histogram: vi.fn() })];
  const listed = async () => {
    for await (const _ of store.list(""));
  };
  const work = () =>
    Promise.all([listed(), store.stat("a"), store.read(FILE), tables.describe("t"), tables.histogram("t")]);
  expect(await timed(work)).toBe(600);
});

test("an idle spell earns no burst", async () => {
  const source = storeOf();
  const store = new Throttle({ requests: 10 }, NEVER).store(source);
  await vi.advanceTimersByTimeAsync(60_000);
  for (let count = 0; count < 50; count++) store.stat("a");
  await vi.advanceTimersByTimeAsync(950);
  expect(source.stat).toHaveBeenCalledTimes(10);
});

test("bytes flow evenly across bodies, however large their chunks", async () => {
  const store = new Throttle({ bytes: 1000 }, NEVER).store(storeOf(() => Readable.from([Buffer.alloc(2000)])));
  let received = 0;
  for (const _ of [1, 2]) (await store.read(FILE)).body.on("data", (chunk) => (received += chunk.length));
  const seen = [];
  for (const milliseconds of [0, 1000, 1000, 2000]) {
    await vi.advanceTimersByTimeAsync(milliseconds);
    seen.push(received);
  }
  expect(seen).toEqual([50, 1050, 2050, 4000]);
});

test("a rate finer than the timers is still reached", async () => {
  const store = new Throttle({ requests: 10_000 }, NEVER).store(storeOf());
  const work = async () => {
    for (let count = 0; count < 1000; count++) await store.stat("a");
  };
  expect(await timed(work)).toBeLessThanOrEqual(101);
});

test("a query waits until the last extract is paid for, less the time that it took", async () => {
  const part = join(scratchFolder(), "part");
  writeFileSync(part, Buffer.alloc(2500));
  const extract = async () => {
    vi.advanceTimersByTime(1000);
    return { parts: [part, part] };
  };
  const tables = new Throttle({ bytes: 1000 }, NEVER).tables({ extract, lowest: async () => "1" });
  await tables.extract("t", {});
  expect(await timed(() => tables.lowest("t"))).toBe(4000);
});

test("aborting ends every wait at once", async () => {
  const stop = new AbortController();
  const source = storeOf(() => Readable.from([Buffer.alloc(100)]));
  const store = new Throttle({ requests: 0.01, bytes: 1 }, stop.signal).store(source);
  const waits = Promise.allSettled([buffer((await store.read(FILE)).body), store.stat("a")]);
  await vi.advanceTimersByTimeAsync(10);
  stop.abort();
  expect((await waits).map(({ reason }) => reason.code)).toEqual(["interrupted", "interrupted"]);
  expect([vi.getTimerCount(), source.stat.mock.calls]).toEqual([0, []]);
});

test("a body passes on its source's error, and frees its source and its timer when destroyed", async () => {
  const [broken, abandoned] = [new PassThrough(), new PassThrough()];
  const throttle = new Throttle({ bytes: 1 }, NEVER);
  const first = await throttle.store(storeOf(() => broken)).read(FILE);
  broken.destroy(new Error("cut short"));
  await vi.advanceTimersByTimeAsync(10);
  await expect(buffer(first.body)).rejects.toThrow("cut short");

  const second = await throttle.store(storeOf(() => abandoned)).read(FILE);
  abandoned.write(Buffer.alloc(100));
  await vi.advanceTimersByTimeAsync(10);
  second.body.destroy();
  await vi.advanceTimersByTimeAsync(10);
  expect([abandoned.destroyed, vi.getTimerCount()]).toEqual([true, 0]);
});

test("a local file is neither read in place nor copied around the limit", async () => {
  vi.useRealTimers();
  const [source, share] = [openLocal(scratchFolder()), openLocal(scratchFolder())];
  await source.write("a", contentOf("hello"));
  const [file, read] = [await fileAt(source, "a"), vi.spyOn(source, "read")];
  const store = new Throttle({ bytes: 1e9 }, NEVER).store(source);
  await copyFile({ store, file }, share, "a");
  expect([store.pathOf, store.expiryRules, read.mock.calls.length]).toEqual([undefined, undefined, 1]);
  expect(await textAt(share, "a")).toBe("hello");
  await expect(store.requireFolder("gone/")).rejects.toMatchObject({ code: "notFound" });
});
