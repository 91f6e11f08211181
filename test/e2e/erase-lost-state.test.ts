import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { sampleCases } from "../support/sample.js";
import { scratchFolder } from "../support/stores.js";

const erase = (project, email: string) => project.engine().erase({}, { where: { email: [email] } });
const lose = (project) => rmSync(project.path(".freshet"), { recursive: true });
const blockers = async (project) => (await project.attempt("backfill", { adopt: true })).blockers;

const SHARES = [
  { to: "duckdb" },
  { to: "delta" },
  { to: "local", export: { format: "csv" } },
  { to: "local", export: { format: "csv" }, pattern: "changes", primaryKeys: ["id"] },
];

test.for(sampleCases(SHARES, 1))(
  "a backup from before an erasure that matched nothing waits for erasures/, in %j",
  async (share) => {
    const project = await createProject(share);
    const delivered = async () =>
      (share.export ? Object.values(await project.files()) : await project.rows()).join().match(/\w+@x/g);
    await project.put({ "1.csv": "id,email\n2,bob@x\n" });
    await project.run();
    const [backup, copy] = [join(scratchFolder(), "state.bak"), join(scratchFolder(), "erasures")];
    await project.engine().backUpState(backup);
    await erase(project, "ann@x");
    expect(await delivered()).toEqual(["bob@x"]);
    cpSync(project.path(".freshet/erasures"), copy, { recursive: true });
    lose(project);
    await project.engine().restoreState(backup);
    await project.put({ "2.csv": "id,email\n1,ann@x\n" });
    expect((await project.attempt("run")).status).toBe("blocked");
    expect(await blockers(project)).toMatchObject([
      { code: "lostErasures", message: expect.stringMatching(/1 erasure, and this state knows none.*erasures\/ back/) },
    ]);
    cpSync(copy, project.path(".freshet/erasures"), { recursive: true });
    await project.backfill({ adopt: true });
    expect(await delivered()).toEqual(["bob@x"]);
  },
);

test.for(sampleCases(["delta", "duckdb"], 1))(
  "a new state adopts %s once every erasure has been run again, or is told to forget them",
  async (to) => {
    const project = await createProject({ to, backfill: { maxShrink: 1 } });
    await project.put({ "1.csv": "id,email\n1,ann@x\n2,bob@x\n3,cat@x\n" });
    await project.run();
    for (const email of ["ann@x", "cat@x"]) await erase(project, email);
    lose(project);
    for (const email of ["ann@x", "ann@x"]) await erase(project, email);
    expect(await blockers(project)).toMatchObject([{ message: expect.stringContaining("this state knows 1,") }]);
    await erase(project, "cat@x");
    await project.backfill({ adopt: true });
    expect(await project.rows()).toEqual(["2,bob@x"]);

    lose(project);
    expect((await project.cli("backfill", "sales", "--full", "--adopt", "--forget-erasures")).code).toBe(0);
    expect(await project.rows()).toHaveLength(3);
  },
);
