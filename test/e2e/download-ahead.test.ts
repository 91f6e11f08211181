import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Archive } from "../../src/engine/archive/archive.js";
import { LOCAL_POOL } from "../../src/engine/tasks/pool.js";
import { hasMinio } from "../support/minio.js";
import { createProject } from "../support/project.js";
import { intercepting } from "../support/share-faults.js";

describe.skipIf(!hasMinio)("a backfill from a bucket", () => {
  it("downloads the next unit, and no more, before the first is archived", async () => {
    const project = await createProject({ from: "s3" });
    await project.put({ "a.csv": "id\n1\n", "b.csv": "id\n2\n", "c.csv": "id\n3\n" });
    onTestFinished(() => void vi.restoreAllMocks());
    const { unitSize } = LOCAL_POOL;
    vi.spyOn(LOCAL_POOL, "unitSize").mockImplementation((...args) => ({ ...unitSize(...args), files: 1 }));

    const downloaded = new Set<string>();
    const noting = (name, call, [file]) => {
      if (name === "read") downloaded.add(file.key);
      return call();
    };
    const { add } = Archive.prototype;
    let beforeArchiving: string[] | undefined;
    vi.spyOn(Archive.prototype, "add").mockImplementation(async function (this: Archive, draft) {
      await vi.waitUntil(() => downloaded.size > 1, { timeout: 60_000 });
      beforeArchiving ??= [...downloaded];
      return add.call(this, draft);
    });
    const run = await project.attempt("run", {}, { connectors: intercepting(noting, "source") });
    expect([run.status, beforeArchiving]).toEqual(["succeeded", ["orders/a.csv", "orders/b.csv"]]);
    expect(await project.rows()).toEqual(["1", "2", "3"]);
  });
});
