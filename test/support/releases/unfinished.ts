// A release fixture with work under way: commits that were cut off, and paused backfills. Each entity is named for its state.
import { expect, vi } from "vitest";
import { HOUR } from "../../../src/domain/duration.js";
import { FreshetError } from "../../../src/domain/errors.js";
import { LOCAL_POOL } from "../../../src/engine/tasks/pool.js";
import { intercepting } from "../share-faults.js";
import { inLanding, PLACES, TABLE_SHARES } from "./places.js";
import { createReleaseProject, MADE_AT, ordersOf, requireSuccess } from "./project.js";
import { fact } from "./shares.js";

const entities = (dataset, ...names) => `{ ${names.map((name) => `${name}: { use: ${dataset} }`).join(", ")} }`;
const inTable = (share) =>
  entities(
    "merged",
    "reached",
    "unreached",
    "paused_range",
    ...(share === "duckdb" ? ["paused_full", "switched"] : []),
  );

const CONFIG = `${PLACES}
transfers:
${TABLE_SHARES.map((name) => `  ${name}: { source: landing, share: ${name}, entities: ${inTable(name)} }`).join("\n")}
  mirror: { source: landing, share: bucket, entities: ${entities("files", "reached", "unreached", "paused_range")} }
  folder: { source: duckdbMart, share: folder, entities: ${entities("unloaded", "reached", "unreached")} }
`;

/** Whether a call to a share is the one that commits: in a table, a mirror or an unload. */
const commits = (name, [first]) =>
  (name === "apply" && !first.generation) ||
  name === "copyFrom" ||
  (name === "private.write" && first.endsWith("/manifest.json"));

/** Connectors whose share stops answering at its commit: just after it has taken effect, or just before. */
function cutOff(reached, isCommit = commits) {
  let silent = false;
  return intercepting(async (name, call, args) => {
    if (!silent && !isCommit(name, args)) return call();
    if (!silent && reached) await call();
    silent = true;
    throw new FreshetError("unreachable", "No answer.", "Run again.");
  });
}

export async function makeUnfinished() {
  const project = await createReleaseProject(CONFIG);
  const put = (...orders) => project.put(inLanding(ordersOf(...orders)), MADE_AT - HOUR);
  const scope = (transfer, entity) => ({ transfers: [transfer], entities: [entity] });
  const statusOf = ({ runs }) => runs.at(-1).blockers[0]?.code ?? runs.at(-1).status;
  await project.mart(
    `CREATE TABLE facts (id BIGINT, placed DATE, region VARCHAR, amount DECIMAL(9,2)); ${fact(1, 1)}; ${fact(2, 2)}`,
  );
  await put(1, "1,1,EU,1.50,false");
  await put(2, "2,1,EU,2.50,false");
  await put(3, "3,1,EU,3.50,false");
  requireSuccess(await project.engine().run());

  await put(4, "3,2,EU,3.75,false");
  await put(5, "1,5,EU,1.50,true");
  await project.mart(fact(3, 3));
  for (const transfer of [...TABLE_SHARES, "mirror", "folder"]) {
    for (const entity of ["reached", "unreached"])
      expect(statusOf(await project.engine(cutOff(entity === "reached")).run(scope(transfer, entity)))).toBe("failed");
  }
  const switching = cutOff(true, (name) => name === "publish");
  expect(statusOf(await project.engine(switching).backfill(scope("duckdb", "switched")))).toBe("failed");

  /** Connectors that pause an entity's backfill after the first call that `isStep` accepts. */
  function pausing(one, isStep, side = "share") {
    let paused = false;
    return intercepting(async (name, call, args) => {
      const result = await call();
      if (paused || !isStep(name, args)) return result;
      paused = true;
      const [{ id }] = (await project.engine().listBackfills({ ...one, statuses: ["running"] })).backfills;
      await project.engine().manageBackfill("pause", id);
      return result;
    }, side);
  }
  const range = { from: "2026-09-01", to: "2026-09-05" };
  const stagesSlice = (name, [table]) => (name === "apply" && table.generation) || name === "private.copyFrom";
  for (const one of [...TABLE_SHARES, "mirror"].map((transfer) => scope(transfer, "paused_range")))
    expect(statusOf(await project.engine(pausing(one, stagesSlice)).backfill(one, { range }))).toBe("paused");

  const full = scope("duckdb", "paused_full");
  const shape = vi.spyOn(LOCAL_POOL, "unitSize").mockReturnValue({ files: 2, atOnce: 1 });
  const reading = pausing(full, (name) => name === "read", "source");
  expect(statusOf(await project.engine(reading).backfill(full))).toBe("paused");
  shape.mockRestore();
  return project;
}
