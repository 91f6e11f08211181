import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createProject, daysAgo } from "../support/project.js";

const HEADER = "id,tenant,version,note\n";
const MERGE = { location: "orders/", primaryKeys: ["id"], cursor: "version" };

test("customers in one command each get the winners of their own settings", async () => {
  const project = await createProject({ ...MERGE, where: { tenant: "acme" } });
  project.edit(({ transfers: { sales } }) =>
    Object.assign(sales.entities, {
      birch: { ...structuredClone(MERGE), where: { tenant: "birch" } },
      by_name: { ...structuredClone(MERGE), fileOrder: "name", where: { tenant: "acme" } },
      by_tenant: { ...MERGE, primaryKeys: ["id", "tenant"], where: { tenant: "acme" } },
      early: { ...structuredClone(MERGE), globs: ["b.csv"], where: { tenant: "acme" } },
    }),
  );
  await project.put({ "b.csv": `${HEADER}1,acme,1,b\n2,acme,1,b\n` }, daysAgo(2));
  await project.put({ "a.csv": `${HEADER}1,birch,2,a\n2,acme,1,a\n` }, daysAgo(1));
  await project.engine().run();
  const tables: string[][] = [];
  for (const name of ["orders", "birch", "by_name", "by_tenant", "early"]) tables.push(await project.rows(name));
  expect(tables).toEqual([
    ["2,acme,1,a"],
    ["1,birch,2,a"],
    ["2,acme,1,b"],
    ["1,acme,1,b", "2,acme,1,a"],
    ["1,acme,1,b", "2,acme,1,b"],
  ]);
});

test("a winner is found at any position in its file", async () => {
  const project = await createProject(MERGE);
  const lines = Array.from({ length: 300 }, (_, at) => `${at % 130},acme,1,n${at}`);
  await project.put({ "a.csv": `${HEADER}${lines.join("\n")}\n` });
  await project.run();
  expect(await project.rows()).toEqual(lines.slice(-130).sort());
});

test("rows taken back from a share are ranked one by one, even if they have the same position", async () => {
  const project = await createProject({ ...MERGE, ttl: "30d", backfill: { onExpired: "keep" } });
  await project.put({ "a.csv": `${HEADER}1,acme,1,a\n2,acme,1,a\n` }, daysAgo(40));
  await project.run();
  await project.remove("a.csv");
  await project.share.execute("UPDATE orders SET _freshet_row = 1");
  rmSync(project.path(".freshet/archive"), { recursive: true });
  await project.put({ "b.csv": `${HEADER}1,acme,2,b\n` });
  await project.backfill();
  expect(await project.rows()).toEqual(["1,acme,2,b", "2,acme,1,a"]);
});
