// Seeded sequences of arrivals, expiry, narrowing edits and reverts. After each run the share is what the config says.
import { expect, test } from "vitest";
import { createProject, daysAgo } from "../support/project.js";
import { auditReceipts } from "../support/receipt-audit.js";
import { draw, sampleSize } from "../support/sample.js";

const REGIONS = ["EU", "UK", "US"];
const COLUMNS = ["id", "region", "note"];
const EDITS = {
  where: [{ region: ["EU", "UK"] }, { region: ["EU"] }, { region: ["UK"] }, { region: ["EU"], note: ["x"] }],
  select: [undefined, ["id", "region"], ["id", "note"], ["note"]],
  globs: [undefined, ["!a/**"], ["!b/**"], ["!a/**", "!b/**"]],
};

function expected(files, { where, select = COLUMNS, globs = [] }, isKeyed) {
  const rows = files.filter(({ key }) => !globs.includes(`!${key[0]}/**`)).flatMap((file) => file.rows);
  return (isKeyed ? [...new Map(rows.map((row) => [row.id, row])).values()] : rows)
    .filter((row) => Object.entries(where).every(([name, values]) => values.includes(row[name])))
    .map((row) => select.map((name) => row[name]).join())
    .sort();
}

test.for([...Array(sampleSize(2, 40)).keys()])("sequence %i", async (round) => {
  let draws = 0;
  const pick = (items) => items[draw(`withdrawal ${round} ${draws++}`) % items.length];
  const isKeyed = round % 2 === 0;
  const settings = { where: EDITS.where[0] };
  const project = await createProject({ ttl: "10d", ...settings, ...(isKeyed && { primaryKeys: ["id"] }) });
  const checkReceipts = auditReceipts(project);
  const files = [];
  for (let step = 0; step < 9; step++) {
    const first = pick([1, 2, 3]);
    const rows = [0, 1, 2].map((at) => ({ id: first + at, region: pick(REGIONS), note: pick(["x", "y"]) }));
    const key = `${pick(["a", "b", "c"])}/${step}.csv`;
    files.push({ key, rows });
    await project.put({ [key]: [COLUMNS, ...rows.map(Object.values)].join("\n") }, daysAgo(40 - step));
    for (const name of step === 0 ? [] : [pick(Object.keys(EDITS)), pick(Object.keys(EDITS))])
      settings[name] = pick(EDITS[name]);
    project.set(settings);
    await project.run({ allowShrink: true });
    const found = [await project.rows(), await project.reasons()];
    expect(found, `step ${step}: ${JSON.stringify(settings)}`).toEqual([expected(files, settings, isKeyed), []]);
    if (!settings.globs?.includes(`!${key[0]}/**`) && pick([true, false])) await project.remove(key);
  }
  await checkReceipts();
});
