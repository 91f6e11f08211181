import { createProject, daysAgo } from "./project.js";
import { createTableProject } from "./table-project.js";

const file = (...rows) => `k,c,gone\n${rows.join("\n")}\n`;
const MERGE = { primaryKeys: ["k"], cursor: "c", deleteFlags: ["gone"] };

async function started(settings) {
  const project = await createProject({ ttl: "10d", ...settings });
  project.edit((config) => Object.assign(config.transfers.sales, { concurrency: 1 }));
  await project.put({ "in/old.csv": file("1,1,0", "2,1,0") }, daysAgo(20));
  await project.put({ "in/a.csv": file("3,1,0"), "b.csv": file("4,1,0") }, daysAgo(2));
  return project;
}

async function changed(settings) {
  const project = await started(settings);
  await project.run();
  await project.remove("in/old.csv", "b.csv");
  await project.put({ "in/a.csv": file("3,2,0"), "in/new.csv": file("5,1,0", "1,2,1") }, daysAgo(1));
  return project;
}

async function flagged(settings, edit) {
  const project = await changed(settings);
  project.set(edit);
  await project.flag({ onExpired: "keep" });
  return project;
}

/** Each gives a project that is about to do one kind of work, and says which request does it. */
export function scenariosFor(to) {
  const table = to !== "local" && to !== "s3";
  const keyed = table ? { to, ...MERGE } : { to };
  return [
    ["a first run", "run", () => started(keyed)],
    ["a sync", "run", () => changed(keyed)],
    ...(table ? [["an append sync", "run", () => changed({ to })]] : []),
    ...(table ? [["a sync with withheld columns", "run", () => changed({ ...keyed, select: ["k"] })]] : []),
    ["a backfill that keeps history", "run", () => flagged(keyed, { version: "2" })],
    ["a backfill to a narrower location", "run", () => flagged(keyed, { location: "orders/in/" })],
    [
      "a rollback",
      "rollback",
      async () => {
        const project = await flagged(keyed, { version: "2" });
        await project.run();
        return project;
      },
    ],
  ];
}

/** The same for a table source. */
export function tableScenariosFor(to) {
  async function changed(settings) {
    const project = await createTableProject({
      to,
      ...settings,
      ...(to === "local" && { fileOptions: { format: "csv" } }),
    });
    await project.insert([1, 1, "a"], [2, 2, "b"]);
    await project.run();
    await project.source.execute("DELETE FROM orders WHERE id = 1");
    await project.insert([3, 2, "c"]);
    return project;
  }
  async function flagged() {
    const project = await changed({ cursor: "placed" });
    await project.flag({ onExpired: "keep" });
    return project;
  }
  return [
    ["an append from a table", "run", () => changed({ cursor: "placed" })],
    ["a backfill from a table", "run", flagged],
  ];
}
