import { beforeEach } from "vitest";
import { QUICK_END_TO_END } from "./quick-files.js";
import { draw, testsIn } from "./sample.js";
import { LEFT_TO_TEST } from "./sample-settings.js";

beforeEach(({ task, skip }) => {
  const oneIn = QUICK_END_TO_END[task.file.name] ?? 1;
  skip((testsIn(task.file).indexOf(task) + draw(task.file.name)) % oneIn !== 0, LEFT_TO_TEST);
});
