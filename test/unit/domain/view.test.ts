import { expect, test } from "vitest";
import { DEFAULTS, fingerprintOf } from "../../../src/domain/definition.js";
import { hashedLike, tableUnder, upgradedBaseline, viewChanges } from "../../../src/domain/view.js";
import { valuesTag } from "../../../src/engine/sources/tables/position.js";

const OWN = { identity: "7", text: "FROM low", columns: ["n INTEGER"] };
const hashes = (view) => {
  const definition = { ...DEFAULTS, sourceLocation: "a", shareLocation: "b", pattern: "append", view };
  return [fingerprintOf(definition), valuesTag(definition)];
};

test.for([
  ["a view", OWN, (beneath) => ({ ...OWN, beneath })],
  ["a table under row security", null, tableUnder],
])("the hashes of %s survive an upgrade, and move with the next change beneath", ([, stored, viewWith]) => {
  const baseline = upgradedBaseline(stored, viewWith({ low: "1" }));
  const [same, changed] = ["1", "2"].map((low) => hashedLike(baseline, viewWith({ low })));
  expect([hashes(baseline), hashes(same), viewChanges(baseline, same)]).toEqual([hashes(stored), hashes(stored), []]);
  expect(hashes(changed).filter((hash) => hashes(stored).includes(hash))).toEqual([]);
  expect(viewChanges(baseline, changed)).toMatchObject([{ code: "viewDefinition", diff: "- 1\n+ 2" }]);
});

test("a hidden definition is no change, and nor is what lay beneath it", () => {
  const seen = { ...OWN, beneath: { middle: "FROM low", low: "1", other: "1" } };
  expect(viewChanges(seen, { ...OWN, beneath: { middle: null, other: "1" } })).toEqual([]);
  expect(viewChanges(seen, { ...OWN, beneath: { middle: null, other: "2" } })).toHaveLength(1);
});
