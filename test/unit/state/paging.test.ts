import { describe, expect, onTestFinished, test } from "vitest";
import { PAGE_SIZE } from "../../../state/pages.js";
import { SpillMap } from "../../../state/spill-map.js";
import { keysOf, openState, record } from "./fixtures.js";

/** In byte order, which for the last two is not JavaScript's. */
const ODD = [
  "",
  "\0",
  "\0\0",
  "\n",
  "/a",
  "007",
  "7",
  "A",
  "a",
  "a\0b",
  "a ",
  "a//b",
  "e\u0301",
  "é",
  "\uFF5E",
  "\u{1F600}",
];
const numbered = (count, prefix = "") => Array.from({ length: count }, (_, at) => prefix + `${at}`.padStart(5, "0"));

function ledgerOf(records) {
  const state = openState();
  state.ledger("other").put([record("theirs")]);
  state.ledger("g").put(records);
  return state.ledger("g");
}

function spillMapOf(values) {
  const map = new SpillMap();
  onTestFinished(() => map.close());
  for (const value of values) map.add(value);
  return map;
}

describe.each([
  ["a ledger", ledgerOf],
  ["a SpillMap", spillMapOf],
])("%s", (_, fill) => {
  const holding = (keys) => fill(keys.toReversed().map((key) => record(key)));

  test.each([0, 1, PAGE_SIZE, 2 * PAGE_SIZE + 1])("pages through %i keys", async (count) => {
    expect(await keysOf(holding(numbered(count)).pages())).toEqual(numbered(count));
  });

  test("keeps odd keys apart, and in byte order wherever a page ends", async () => {
    const held = holding(ODD);
    expect([await keysOf(held.pages()), ODD.map((key) => held.get(key).key)]).toEqual([ODD, ODD]);
    for (const at of ODD.keys()) {
      const keys = [...numbered(PAGE_SIZE - 1 - at), ...ODD.map((key) => `k${key}`)];
      expect(await keysOf(holding(keys).pages())).toEqual(keys);
    }
  });

  test("gives back every field", () => {
    const marks = {
      missedAt: 5,
      absence: "expired",
      kept: true,
      pending: "write",
      writtenBy: "b",
      saved: true,
      skipped: "bad",
    };
    const full = record("a", { size: 2 ** 50, modified: 1_700_000_000_123.456, rows: 3, ...marks });
    const held = fill([full, record("b")]);
    expect(["a", "b", "c"].map((key) => held.get(key))).toEqual([full, record("b"), undefined]);
  });
});

test("a ledger's pending records may be settled while they are read", async () => {
  const writes = numbered(PAGE_SIZE + 5).map((key) => record(key, { pending: "write" }));
  const ledger = ledgerOf([...writes, record("gone", { pending: "remove" })]);
  let settled = 0;
  for await (const page of ledger.pending("write")) {
    ledger.put(page.map((one) => ({ ...one, pending: null })));
    settled += page.length;
  }
  expect([settled, await keysOf(ledger.pending("write"))]).toEqual([writes.length, []]);
  expect(await keysOf(ledger.pending("remove"))).toEqual(["gone"]);
});

test("a ledger absorbs another, whose records win", () => {
  const state = openState();
  const [live, intent] = [state.ledger("live"), state.ledger("intent")];
  live.put([record("a"), record("b"), record("c")]);
  intent.put([record("b", { version: "v2" }), record("d")]);
  live.delete(["c", "d"]);
  live.absorb(intent);
  expect(["a", "b", "c", "d"].map((key) => live.get(key)?.version)).toEqual(["v1", "v2", undefined, "v1"]);
  expect(intent.count()).toBe(0);
});

test("in a SpillMap the first value for a key stands", () => {
  const map = spillMapOf([record("b"), record("a"), record("b", { version: "v2" })]);
  expect([map.size, map.has("a"), map.has("c"), [...map]]).toEqual([2, true, false, [record("a"), record("b")]]);
  expect([...spillMapOf([])]).toEqual([]);
});

test("a ledger's news are the files that it doesn't hold just as they are", () => {
  const held = {
    same: {},
    size: { size: 99 },
    version: { version: "other" },
    modified: { modified: 1.5 },
    pending: { pending: "write" },
    skipped: { skipped: "bad" },
    missed: { missedAt: 1 },
  };
  const ledger = ledgerOf(Object.entries(held).map(([key, change]) => ({ ...record(key), ...change })));
  const [, ...news] = [...Object.keys(held), "same\0too", "theirs"].map((key) => record(key));
  expect(ledger.news([record("same"), ...news])).toEqual(news);
});
