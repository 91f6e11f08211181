import { spawn } from "node:child_process";
import { readdirSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { hasOpenssl } from "../support/certificate.js";
import { hasMinio } from "../support/minio.js";
import { BIN, createProject, outcomeOf } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { standInDatabase } from "../support/snowflake/database.js";
import { stageInS3 } from "../support/snowflake/s3-stage.js";
import { scratchFolder } from "../support/stores.js";

sampleTests(1);

async function start(settings = {}) {
  const database = await standInDatabase();
  const stage = await stageInS3(database.standIn);
  const project = await createProject({ to: database, primaryKeys: ["id"] });
  project.edit((config) => Object.assign(config.shares.acme, settings));
  await project.put({ "a.csv": "id,note\n1,a\n2,b\n" });
  const temporary = scratchFolder();
  const env = { ...process.env, ...stage.env, TMPDIR: temporary };
  const child = spawn(process.execPath, [BIN, "run", "--json"], { cwd: project.home, env });
  onTestFinished(() => void child.kill("SIGKILL"));
  return { project, stage, child, temporary };
}

describe.skipIf(!hasMinio || !hasOpenssl)("an upload to a snowflake stage in S3", () => {
  it("that arrived, and whose answer was lost, is loaded once", async () => {
    const { project, stage, child } = await start();
    stage.fault = () => "loseAnswer";
    const { code, json } = await outcomeOf(child);
    expect([code, json.runs[0].error ?? null]).toEqual([0, null]);
    expect(await project.rows()).toEqual(["1,a", "2,b"]);
  });

  it("that is refused fails the run with the cause", async () => {
    const { stage, child } = await start();
    stage.fault = () => "refuse";
    const { error } = (await outcomeOf(child)).json.runs[0];
    expect(error).toMatchObject({ code: "unreachable", message: expect.stringMatching(/An upload .* failed.*403/) });
  });

  it("that stalls ends at the timeout, and so does the process", async () => {
    const { stage, child, temporary } = await start({ timeout: "5s" });
    stage.fault = () => "stall";
    const { code, json } = await outcomeOf(child);
    expect([code, json.runs[0].error.code, readdirSync(temporary)]).toEqual([1, "unreachable", []]);
  });

  it("that stalls ends at a signal, and so does the process", async () => {
    const { stage, child, temporary } = await start();
    stage.fault = () => child.kill("SIGTERM") && "stall";
    const { json } = await outcomeOf(child);
    expect([json.runs[0].error.code, readdirSync(temporary)]).toEqual(["interrupted", []]);
  });
});
