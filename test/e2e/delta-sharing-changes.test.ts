import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { DAY } from "../../src/domain/duration.js";
import { hasPython, Python } from "../support/delta/python.js";
import { download, ORDERS, serveSharing, type sharingClient } from "../support/delta/sharing.js";
import { hasMinio } from "../support/minio.js";
import { createProject, daysAgo, type Project } from "../support/project.js";
import { draw, sampleCases, sampleSize, sampleTests } from "../support/sample.js";

sampleTests(9);

const SALES = { transfers: ["sales"] };
const python = new Python();
afterAll(() => python.stop());

describe.skipIf(!hasPython)("load_table_changes_as_pandas", () => {
  async function start(settings: object) {
    const project = await createProject(settings);
    const { keeper, url } = await serveSharing(project);
    const profile = project.path("ana.share");
    writeFileSync(profile, JSON.stringify(keeper.add("ana", { share: "acme", endpoint: url })));
    const replay = (options: object) =>
      python.call("replay_shared", { profile, table: "acme.sales.orders", ...options });
    return { project, replay };
  }

  test.each(sampleCases(["delta", ...(hasMinio ? ["delta on S3"] : [])], 1))("rebuilds a table in %s", async (to) => {
    const { project, replay } = await start({ to, primaryKeys: ["id"], deleteFlags: ["gone"] });
    await project.put({ "00.csv": `id,v,gone\n${[1, 2, 3, 4, 5, 6].map((id) => `${id},0,false\n`).join("")}` });
    await project.run();
    await project.put({ "01.csv": "id,v,gone\n2,1,false\n" });
    await project.run();
    await project.put({ "02.csv": "id,v,gone\n3,2,true\n7,2,false\n" });
    await project.run();
    const { changes, times } = await replay({ starting_version: 1 });
    expect(changes).toEqual(["1 update_postimage 2", "1 update_preimage 2", "2 delete 3", "2 insert 7"]);
    const [first, second] = times.map((time: number) => new Date(time).toISOString());
    expect((await replay({ starting_timestamp: second })).changes).toEqual(changes.slice(2));
    expect((await replay({ starting_timestamp: first, ending_timestamp: first })).changes).toEqual(changes.slice(0, 2));
    expect((await replay({ starting_version: 3 })).changes).toEqual([]);

    const rounds = sampleSize(4, 40);
    for (let round = 0; round < rounds; round++) {
      const [header, more] = round > 0 ? [",note", `,n${round}`] : ["", ""];
      const ids = new Set([0, 1, 2].map((at) => draw(`id ${round} ${at}`) % 12));
      const rows = [...ids].map((id) => `${id},${round},${draw(`gone ${round} ${id}`) % 4 === 0}${more}\n`);
      await project.put({ [`${10 + round}.csv`]: `id,v,gone${header}\n${rows.join("")}` });
      await project.run();
      if (round === rounds / 2) await project.backfill();
    }
    const { replayed, unmatched, live } = await replay({ starting_version: 0 });
    expect([replayed, unmatched]).toEqual([live, []]);
    expect(live.length).toBe((await project.rows()).length);
    expect((await python.on(project.share, "read")).rows).toHaveLength(live.length);
  });

  test("deletes the rows that age out of a window, and starts again after a shorter one", async () => {
    const { project, replay } = await start({ to: "delta", primaryKeys: ["id"], where: { seen: { last: "5d" } } });
    const rows = [4.5, 2.5, 0].map((age, id) => `${id},${daysAgo(age).toISOString()}\n`);
    await project.put({ "1.csv": `id,seen\n${rows.join("")}` });
    await project.run();
    project.options.now = () => Date.now() + DAY;
    await project.run();
    expect((await replay({ starting_version: 1 })).changes).toEqual(["1 delete 0"]);
    const { replayed, live } = await replay({ starting_version: 0 });
    expect([replayed, live.length]).toEqual([live, 2]);
    project.set({ where: { seen: { last: "2d" } } });
    await project.run();
    await expect(replay({ starting_version: 1 })).rejects.toThrow(/version available is 3/);
  });

  test("has only the rows of a rewritten file, in a table without keys", async () => {
    const { project, replay } = await start({ to: "delta" });
    await project.put({ "1.csv": "id\n1\n1\n", "2.csv": "id\n2\n" });
    await project.run();
    await project.put({ "2.csv": "id\n3\n3\n" });
    await project.run();
    expect((await replay({ starting_version: 1 })).changes).toEqual(["1 delete 2", "1 insert 3", "1 insert 3"]);
    const { replayed, live } = await replay({ starting_timestamp: "2000-01-01T00:00:00Z" });
    expect(replayed).toEqual(live);
  });
});

describe("the change data feed", () => {
  const changeFiles = (project: Project): string[] => {
    const folder = project.path("share/orders/_change_data");
    return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
  };

  /** Version 1 moves the row 2 from south to north, so only its pre-image has south. */
  async function start() {
    const project = await createProject({ to: "delta", primaryKeys: ["id"] });
    const server = await serveSharing(project);
    const ana = server.add("ana");
    let count = 0;
    const sync = async (rows: string): Promise<void> => {
      await project.put({ [`${++count}.csv`]: `id,tenant\n${rows}\n` });
      await project.run();
    };
    await sync("1,north\n2,south\n3,west");
    await sync("2,north");
    /** The kinds of the files, or else the first version available. */
    const from = async (version: number, client: ReturnType<typeof sharingClient> = ana): Promise<unknown> => {
      const { status, body, lines } = await client(`${ORDERS}/changes?startingVersion=${version}`);
      if (status === 200) return lines.slice(2).flatMap(Object.keys);
      return status === 400 && Number(/first version available is (\d+)/.exec(body.message)?.[1]);
    };
    return { project, ...server, ana, sync, from };
  }

  test.each([
    ["a withdrawal of rows", { where: { tenant: ["north"] } }, 3],
    ["a withdrawal that only old versions need", { where: { tenant: ["north", "west"] } }, 2],
    ["a withdrawal of a column", { select: ["id"] }, 3],
    ["a mask", { mask: { tenant: "hash" } }, 3],
  ])("closes at the edit for %s, and starts again after it", async (_name, settings, first) => {
    const { project, ana, sync, from } = await start();
    expect(await from(0)).toEqual(["add", "cdf"]);
    const { url } = (await ana(`${ORDERS}/changes?startingVersion=1`)).lines[2].cdf;
    expect((await download(url)).bytes.includes("south")).toBe(true);
    project.set(settings);
    expect(await from(1)).toBe(2);
    await project.run();
    expect([changeFiles(project), (await download(url)).status]).toEqual([[], 404]);
    await sync("1,north");
    expect([await from(0), await from(first - 1), await from(first)]).toEqual([first, first, ["cdf"]]);
  });

  test.each(["south", "west"])("has nothing of an erased value, past or live: %s", async (value) => {
    const { project, sync, from } = await start();
    await project.engine().erase(SALES, { where: { tenant: [value] } });
    const first = Number(await from(0));
    expect([first > 1, changeFiles(project), await from(first)]).toEqual([true, [], []]);
    await sync("1,east");
    expect([await from(first - 1), await from(first)]).toEqual([first, ["cdf"]]);
  });

  test("starts after a recipient was added, and after a prune", async () => {
    const { project, add, sync, from } = await start();
    const bo = add("bo");
    await sync("1,east");
    expect([await from(1, bo), await from(2, bo), await from(1)]).toEqual([2, ["cdf"], ["cdf", "cdf"]]);
    await project.engine().prune(SALES);
    expect([await from(2), changeFiles(project)]).toEqual([3, []]);
  });

  test("loses a killed commit's change file at once, and the others after keepPreviousFor", async () => {
    const { project, sync, from } = await start();
    const [file = ""] = changeFiles(project);
    copyFileSync(file, file.replace("freshet-1-", "freshet-2-"));
    await sync("1,east");
    expect([changeFiles(project).length, await from(1)]).toEqual([2, ["cdf", "cdf"]]);
    await project.attempt("run", {}, { now: () => Date.now() + 8 * DAY });
    expect([changeFiles(project), await from(1)]).toEqual([[], 3]);
  });

  test("starts after the commits of an earlier release", async () => {
    const { project, sync, from } = await start();
    const commit = project.path(`share/orders/_delta_log/${"1".padStart(20, "0")}.json`);
    writeFileSync(commit, readFileSync(commit, "utf8").replace('"changeFeed"', '"other"'));
    await sync("1,east");
    expect([await from(0), await from(2)]).toEqual([2, ["cdf"]]);
  });

  test("refuses a range that makes no sense, and a table that has one of its columns", async () => {
    const { project, ana } = await start();
    const refusal = async (query: string): Promise<string> => (await ana(`${ORDERS}/changes?${query}`)).body.message;
    expect(await refusal("")).toBe("Give startingVersion or startingTimestamp.");
    expect(await refusal("startingVersion=3")).toMatch(/is 3, but the table's latest version is 1/);
    expect(await refusal("startingVersion=0&endingVersion=2")).toMatch(/^endingVersion is 2/);
    expect(await refusal("startingVersion=1&endingVersion=0")).toMatch(/before its start/);
    expect(await refusal("startingTimestamp=soon")).toMatch(/must be like/);
    await project.put({ "9.csv": "id,tenant,_change_type\n1,north,x\n" });
    await project.run();
    expect(await refusal("startingVersion=0")).toMatch(/has a column "_change_type"/);
  });
});
