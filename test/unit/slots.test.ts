import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { SILENT_AFTER, Slots } from "../../src/engine/connections/slots.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Each task waits for ever: on a call to the connection `on`, or without one on its own work. */
function slotsOf(size) {
  const slots = new Slots(size);
  const started = [];
  const ends = new Map();
  const add = (name, connections, on?, more = {}) =>
    slots.run({ connections, ...more }, (watch) => {
      started.push(name);
      const wait = () => new Promise((resolve) => ends.set(name, resolve));
      return on ? watch.call(on, wait) : wait();
    });
  return { slots, started, add, end: (name) => ends.get(name)() };
}

test("tasks that are merely long keep their slots, and the queue keeps its order", async () => {
  const { started, add, end } = slotsOf(1);
  const first = add("a", ["s"]);
  add("b", ["s"], undefined, { after: first });
  add("c", ["t"]);
  await vi.advanceTimersByTimeAsync(10 * SILENT_AFTER);
  expect(started).toEqual(["a"]);
  end("a");
  await vi.advanceTimersByTimeAsync(1);
  expect(started).toEqual(["a", "b"]);
});

test.each([
  ["one source, to many shares", (at) => [["dead", `share ${at}`], "dead"]],
  ["one share, from many sources", (at) => [[`source ${at}`, "dead"], "dead"]],
  ["two sources, to the healthy task's share", (at) => [[`dead ${at % 2}`, "acme"], `dead ${at % 2}`]],
])("fifty tasks on %s that never answer don't hold up a healthy one", async (_name, taskAt) => {
  const { started, add } = slotsOf(8);
  for (let at = 0; at < 50; at++) add(at, ...taskAt(at));
  add("healthy", ["fine", "acme"]);
  await vi.advanceTimersByTimeAsync(SILENT_AFTER);
  expect(started).toContain("healthy");
  await vi.advanceTimersByTimeAsync(20 * SILENT_AFTER);
  expect(started.length).toBeLessThanOrEqual(17);
});

test("a source that hangs in long calls can't take every slot either", async () => {
  const { started, add, end } = slotsOf(8);
  for (let at = 0; at < 20; at++) add(at, ["hung", at < 8 ? "acme" : `share ${at}`]);
  for (const name of ["first", "second"]) add(name, ["fine", "acme"]);
  await vi.advanceTimersByTimeAsync(1);
  expect(started.slice(8)).toEqual([8, "first"]);
  end("first");
  await vi.advanceTimersByTimeAsync(1);
  expect(started.slice(8)).toEqual([8, "first", "second"]);
});

test("a connection that answers again lets its queue go on, within the limit", async () => {
  const { slots, started, add, end } = slotsOf(8);
  for (let at = 0; at < 20; at++) add(at, ["flaky"], "flaky");
  await vi.advanceTimersByTimeAsync(2 * SILENT_AFTER);
  expect([started.length, slots.silence("flaky"), slots.silence("other")]).toEqual([8, 2 * SILENT_AFTER, 0]);
  for (const name of started) end(name);
  await vi.advanceTimersByTimeAsync(1);
  expect([started.length, slots.silence("flaky")]).toEqual([16, 0]);
});
