import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Session } from "../../connectors/postgres/session.js";
import { PostgresShare } from "../../connectors/postgres/share.js";
import { LOCAL_POOL } from "../../src/engine/tasks/pool.js";
import { hasPostgres } from "../support/postgres/database.js";
import { postgresPlace } from "../support/postgres/kinds.js";
import { createProject } from "../support/project.js";

const FILES = { "a.csv": "id,note\n1,a\n", "b.csv": "id,note\n2,b\n", "c.csv": "id,note\n3,c\n" };

function spy(object, method: string) {
  const spied = vi.spyOn(object, method);
  onTestFinished(() => spied.mockRestore());
  return spied;
}

/** A project whose units have one file each. */
async function start(files = {}, entity = {}, atOnce = 2) {
  const place = await postgresPlace();
  const project = await createProject({ to: place, ...entity });
  await project.put({ ...FILES, ...files });
  spy(LOCAL_POOL, "unitSize").mockReturnValue({ files: 1, bytes: Infinity, atOnce });
  const [copyIn, fill] = [spy(Session.prototype, "copyIn"), spy(PostgresShare.prototype, "fill")];
  return {
    ...place,
    project,
    copyIn,
    fill,
    ids: async () => (await place.reader.query("SELECT id::text FROM acme.orders ORDER BY 1")).map(({ id }) => id),
    shadows: () =>
      place.admin.query("SELECT FROM pg_tables WHERE schemaname = '_freshet_acme' AND tablename ^@ 'orders'"),
    /** Holds back the next read of `key` until a file has been loaded, and `work` is done. */
    beforeReading(key: string, work = async () => {}) {
      const { run } = LOCAL_POOL;
      const spied = spy(LOCAL_POOL, "run").mockImplementation(async (connections, unit) => {
        if (unit.files[0].key === key) {
          spied.mockRestore();
          const isLoaded = () => copyIn.mock.settledResults.some(({ type }) => type === "fulfilled");
          await vi.waitUntil(isLoaded, { timeout: 60_000 });
          await work();
        }
        return run(connections, unit);
      });
    },
  };
}

describe.skipIf(!hasPostgres)("a shadow that is filled while later files are read", () => {
  it("is loaded once, and is whole to a snapshot that is older than it", async () => {
    const { project, reader, copyIn, beforeReading, ids, shadows } = await start();
    const old = await reader.connect();
    await old.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    beforeReading("c.csv");
    await project.run();
    expect(copyIn).toHaveBeenCalledTimes(3);
    expect([await ids(), await shadows()]).toEqual([["1", "2", "3"], []]);
    expect((await old.query("SELECT FROM acme.orders")).rowCount).toBe(3);

    await project.put({ "d.csv": "id,note\n4,d\n" });
    await project.run();
    expect(await ids()).toEqual(["1", "2", "3", "4"]);
    expect((await project.engine().verify({})).verifications).toMatchObject([{ differences: [] }]);
  });

  it.each([
    ["a wider type", "id,note\n3.5,c\n", ["1.0", "2.0", "3.5"]],
    ["another column", "id,note,more\n3,c,x\n", ["1", "2", "3"]],
  ])("is built afresh if a later file has %s", async (_, file, expected) => {
    const { project, beforeReading, ids, shadows } = await start({ "c.csv": file });
    beforeReading("c.csv");
    await project.run();
    expect([await ids(), await shadows()]).toEqual([expected, []]);
  });

  it("is built afresh if the server ends its transaction", async () => {
    const { project, admin, writer, beforeReading, ids, shadows } = await start();
    beforeReading("c.csv", async () => {
      await admin.query(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '${writer.role}'`);
    });
    await project.run();
    expect([await ids(), await shadows()]).toEqual([["1", "2", "3"], []]);
  });

  it("is built afresh if its rows aren't the table's, as when a touched file keeps its rank", async () => {
    const { project, reader, fill, shadows } = await start();
    await project.run();
    const ranks = () => reader.query("SELECT _freshet_file_modified FROM acme.orders ORDER BY id");
    const before = await ranks();
    await project.put(FILES, new Date(Date.now() - 60_000));
    await project.backfill();
    expect(fill).toHaveBeenCalledTimes(2);
    expect([await ranks(), await shadows()]).toEqual([before, []]);
  });

  it("goes if a later file is bad", async () => {
    const { project, beforeReading, tables, shadows } = await start({ "c.csv": 'id,note\n3,"c\n' });
    beforeReading("c.csv");
    expect(await project.attempt()).toMatchObject({ status: "failed", error: { code: "badFile" } });
    expect([await tables(), await shadows()]).toEqual([[], []]);
  });

  it("goes if the backfill is paused, which then resumes from the archive", async () => {
    const more = { "d.csv": "id,note\n4,d\n", "e.csv": "id,note\n5,e\n" };
    const { project, fill, beforeReading, ids, shadows } = await start(more, {}, 1);
    const engine = project.engine();
    beforeReading("c.csv", async () => {
      const [{ id }] = (await engine.listBackfills()).backfills;
      await engine.manageBackfill("pause", id);
    });
    const paused = await project.attempt();
    expect([paused.status, await shadows()]).toEqual(["paused", []]);
    await engine.manageBackfill("resume", paused.backfillId);
    expect(fill).toHaveBeenCalledTimes(1);
    expect(await ids()).toEqual(["1", "2", "3", "4", "5"]);
  });

  it.each([{ where: { note: ["a"] } }, { select: ["id"] }, { primaryKeys: ["id"] }])(
    "isn't made under %j",
    async (entity) => {
      const { project, fill } = await start({}, entity);
      await project.run();
      expect(fill).not.toHaveBeenCalled();
    },
  );

  it("isn't made by a dry run", async () => {
    const { project, fill } = await start();
    await project.plan();
    expect(fill).not.toHaveBeenCalled();
  });
});
