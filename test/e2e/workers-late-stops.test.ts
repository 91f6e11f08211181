// A pause or a cancellation that comes too late to take a unit from its worker.
import { setTimeout } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { hasWorkers, startWorker, workersProject } from "../support/workers.js";

/** Longer than the interval at which a coordinator looks for a pause. */
const NOTICED = 1200;

async function manage(project, action) {
  const [{ id }] = (await project.engine().listBackfills()).backfills;
  await project.engine().manageBackfill(action, id);
  await setTimeout(NOTICED);
}

/** A share of `a.csv` and `b.txt`, whose backfill rewrites the first and removes the second. */
async function editedProject() {
  const { project, proxy } = await workersProject({ to: "s3" });
  await project.put({ "a.csv": "old", "b.txt": "x" });
  await startWorker(project);
  await project.run();
  await project.put({ "a.csv": "new!" });
  project.edit((config) => Object.assign(config.transfers.sales.entities.orders, { globs: ["*.csv"] }));
  proxy.reset();
  const marks = () => proxy.requests.filter(({ method, url }) => method === "PUT" && url.includes("mark.json")).length;
  return { project, proxy, marks };
}

describe.skipIf(!hasWorkers)("with workers,", () => {
  it.each(["pause", "cancel"])("a %s during the commit hides no later failure, and repeats nothing", async (action) => {
    const { project, proxy, marks } = await editedProject();
    const commit = proxy.hold({ method: "PUT", url: "mark.json" }, { skip: 1, times: 1 });
    const backfill = project.attempt("backfill");
    await commit.reached;
    await manage(project, action);
    proxy.inject(({ method, url }) => method === "DELETE" || (method === "POST" && url.includes("delete")), {
      status: 403,
    });
    commit.release();
    expect([(await backfill).error?.code, marks()]).toEqual(["filesFailed", 2]);

    proxy.reset();
    expect((await project.attempt("rollback")).status).toBe("succeeded");
    expect(await project.files()).toEqual({ "a.csv": "old" });
  });

  it("a pause that is lifted while the last unit runs doesn't start the backfill over", async () => {
    const { project, proxy, marks } = await editedProject();
    const copy = proxy.hold(({ method, url }) => method === "PUT" && url.includes("share/orders/a.csv"), { times: 1 });
    const backfill = project.attempt("backfill");
    await copy.reached;
    await manage(project, "pause");
    await manage(project, "resume");
    copy.release();
    expect([(await backfill).status, marks()]).toEqual(["succeeded", 2]);
  });
});
