import { expect, test } from "vitest";
import { isSameFile, UNKNOWN_VERSION } from "../../../src/domain/ledger.js";

const FILE = { key: "a.csv", size: 1, version: "v1", modified: 0 };

test("a file is the same by its size and a known version, never by its time", () => {
  const edits = [{ modified: 9 }, { size: 2 }, { version: "v2" }];
  expect(edits.map((edit) => isSameFile(FILE, { ...FILE, ...edit }))).toEqual([true, false, false]);
  const unknown = { ...FILE, version: UNKNOWN_VERSION };
  expect(isSameFile(unknown, unknown)).toBe(false);
});
