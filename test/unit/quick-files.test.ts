import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { QUICK_END_TO_END } from "../support/quick-files.js";

test("every file that the quick suite lists exists, so that a rename drops none from it", () => {
  const root = new URL("../../", import.meta.url);
  expect(Object.keys(QUICK_END_TO_END).filter((path) => !existsSync(new URL(path, root)))).toEqual([]);
});
