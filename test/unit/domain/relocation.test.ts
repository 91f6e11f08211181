import { expect, test } from "vitest";
import { relocation } from "../../../src/domain/relocation.js";

test.each([
  ["s3://b/in/", "s3://b/in/", "eu/a", false, "eu/a"],
  ["s3://b/in/", "s3://b/in/eu/", "eu//a", false, "/a"],
  ["s3://b/in/", "s3://b/in/eu/", "europe/a", false, undefined],
  ["s3://b/in/eu/", "s3://b/", "a", false, "in/eu/a"],
  ["s3://b/in/", "s3://b/in2/", "a", true, "a"],
  ["s3://b/in/", "s3://c/in/", "a", true, "a"],
  ["./", "./in/", "in/a", false, "a"],
  ["../", "../in/", "in/a", false, "a"],
  ["../", "../../in/", "a", true, "a"],
])("from %s to %s, the key %s", (from, to, key, moved, rekeyed) => {
  const found = relocation(from, to);
  expect([found.moved, found.rekey(key)]).toEqual([moved, rekeyed]);
});
