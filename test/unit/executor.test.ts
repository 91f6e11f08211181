import { expect, test } from "vitest";
import { Executor } from "../../src/engine/tasks/executor.js";

/** Runs the tasks 1 to 4 in turn. `wish(saved)` is the stop that the state asks for once those are checkpointed. */
async function execute(wish, run = async (task) => task) {
  const saved = [];
  const executor = new Executor((mayYield) => {
    const kind = wish(saved);
    return kind && (mayYield || kind !== "yield") ? { kind } : undefined;
  });
  const stop = await executor.run({
    pending: [1, 2, 3, 4],
    atOnce: 1,
    run: (task) => run(task, executor),
    checkpoint: (result) => void saved.push(result),
  });
  return [stop?.kind, saved];
}

test.each([
  ["nothing stops it", () => undefined, [undefined, [1, 2, 3, 4]]],
  ["it is paused at the start", () => "paused", ["paused", []]],
  ["it is cancelled part-way", (saved) => saved.length === 2 && "cancelled", ["cancelled", [1, 2]]],
  ["a run is waiting from the start, it still does one task", () => "yield", ["yield", [1]]],
  ["a run comes after the last task", (saved) => saved.length === 4 && "yield", [undefined, [1, 2, 3, 4]]],
])("when %s", async (_, wish, expected) => {
  expect(await execute(wish)).toEqual(expected);
});

test("a pause that a task has seen ends the attempt, even if it is lifted at once", async () => {
  let isPaused = false;
  const run = async (task, executor) => {
    isPaused = task === 2;
    executor.halt();
    isPaused = false;
    return task;
  };
  expect(await execute(() => isPaused && "paused", run)).toEqual(["paused", [1, 2]]);
});
