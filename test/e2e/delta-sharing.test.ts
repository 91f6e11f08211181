import { describe, expect, test } from "vitest";
import { DAY, HOUR } from "../../src/domain/duration.js";
import { createDailyProject } from "../support/daily-project.js";
import { download, ORDERS, serveSharing, sharingClient } from "../support/delta/sharing.js";
import { hasMinio } from "../support/minio.js";
import { createProject } from "../support/project.js";

const SALES = { transfers: ["sales"] };
const WAGES = "/shares/bank/schemas/payroll/tables/wages";
const READS = [["/version"], ["/metadata"], ["/query", {}], ["/changes"]];

/** `bank` has the same store as `acme`, so only the config tells their tables apart. */
async function start({ to = "delta", ...options } = {}) {
  const project = await createProject({ to, primaryKeys: ["id"] });
  project.edit(({ shares, transfers }) => {
    shares.bank = structuredClone(shares.acme);
    transfers.payroll = { source: "landing", share: "bank", entities: { wages: { location: "orders/" } } };
  });
  await project.put({ "1.csv": "id,tenant\n1,north\n2,south\n" });
  await project.engine().run();
  const server = await serveSharing(project, options);
  return { project, ...server, ana: server.add("ana") };
}

describe("the protocol", () => {
  test("gives a table's version, schema and files, under names in any case", async () => {
    const { project, ana, accesses } = await start();
    await project.put({ "2.csv": "id,tenant\n3,east\n" });
    await project.run();
    const headers = { "delta-sharing-capabilities": "responseformat=delta,parquet" };
    const metadata = await ana("/shares/ACME/schemas/Sales/tables/ORDERS/metadata", undefined, { headers });
    expect(Object.fromEntries(metadata.headers)).toMatchObject({
      "content-type": "application/x-ndjson; charset=utf-8",
      "delta-table-version": "1",
    });
    expect(metadata.headers.has("delta-sharing-capabilities")).toBe(false);
    const { metaData, files } = await project.share.snapshot();
    const { id, schemaString } = metaData;
    const extent = { size: [...files.values()].reduce((sum, { size }) => sum + size, 0), numFiles: 2 };
    expect(metadata.lines).toEqual([
      { protocol: { minReaderVersion: 1 } },
      {
        metaData: {
          id,
          name: "orders",
          format: { provider: "parquet" },
          schemaString,
          partitionColumns: [],
          configuration: { enableChangeDataFeed: "true" },
          ...extent,
        },
      },
    ]);
    for (const [path, method] of [
      [`${ORDERS}/version`, "GET"],
      [ORDERS, "HEAD"],
    ]) {
      const { status, headers, text } = await ana(path, undefined, { method });
      expect([status, headers.get("delta-table-version"), text]).toEqual([200, "1", ""]);
    }
    expect(accesses()).toEqual([
      "metadata ACME.Sales.ORDERS served",
      ...Array(2).fill("version acme.sales.orders served"),
    ]);

    expect((await ana(`${ORDERS}/query`, "")).lines.slice(0, 2)).toEqual(metadata.lines);
    const ids = async (query) => (await ana.files(ORDERS, query)).map((file) => file.id);
    const all = await ids({});
    expect(new Set(all).size).toBe(2);
    expect([await ids({ version: 1 }), await ids({ limitHint: 3 })]).toEqual([all, all]);
    expect(await ids({ limitHint: 2 })).toEqual(all.slice(0, 1));
    expect(await ids({ limitHint: 1, predicateHints: ["id = 3"] })).toEqual(all);
  });

  test("refuses history and malformed requests for good, and never answers with the latest instead", async () => {
    const { project, ana } = await start();
    await project.backfill();
    const bodies = [
      { version: 0 },
      { timestamp: "2026-01-01T00:00:00Z" },
      { startingVersion: 0 },
      { limitHint: "x" },
      "{",
      [],
    ];
    for (const [path, body] of [
      ...bodies.map((one) => [`${ORDERS}/query`, one]),
      [`${ORDERS}/version?startingTimestamp=2026-01-01T00:00:00Z`],
      [`${ORDERS}/metadata?version=0`],
      [`${ORDERS}/changes?startingVersion=0`],
      ["/shares?maxResults=-1"],
      ["/shares?pageToken=nonsense"],
    ]) {
      const answer = await ana(path, body);
      expect([path, body, answer.status, answer.body.errorCode]).toEqual([path, body, 400, "INVALID_PARAMETER_VALUE"]);
    }
    expect((await ana("/nothing")).body).toEqual({ errorCode: "RESOURCE_DOES_NOT_EXIST", message: expect.any(String) });
  });

  test("pages by name, and gives a name that it forbids another", async () => {
    const { project, ana } = await start();
    project.edit(({ transfers }) => {
      const entities = { a: { location: "orders/" }, b: { location: "orders/", target: "eu/b 1.0?" } };
      transfers["extra.v2"] = { source: "landing", share: "acme", entities };
    });
    expect(await ana.tables()).toEqual(["sales.orders"]);
    await project.engine().run();
    expect((await ana("/shares")).text).toBe('{"items":[{"name":"acme"}]}');
    expect((await ana("/shares/Acme")).body).toEqual({ share: { name: "acme" } });
    const [extra, sales] = (await ana("/shares/acme/schemas")).body.items;
    expect([extra.name, sales]).toEqual([expect.stringMatching(/^extra_v2_\w{8}$/), { name: "sales", share: "acme" }]);
    const [, odd] = (await ana(`/shares/acme/schemas/${extra.name}/tables`)).body.items;
    expect(odd).toEqual({ name: expect.stringMatching(/^eu_b_1_0__\w{8}$/), schema: extra.name, share: "acme" });
    const [file] = await ana.files(`/shares/acme/schemas/${odd.schema}/tables/${odd.name}`);
    expect((await download(file.url)).bytes).toHaveLength(file.size);

    const page = async (query) => (await ana(`/shares/acme/all-tables?${query}`)).body;
    const none = await page("maxResults=0");
    const first = await page(`maxResults=2&pageToken=${none.nextPageToken}`);
    expect([none.items, first.items.map(({ name }) => name)]).toEqual([[], ["a", odd.name]]);
    project.edit(({ transfers }) => delete transfers["extra.v2"].entities.a);
    expect(await page(`maxResults=2&pageToken=${first.nextPageToken}`)).toEqual({
      items: [{ name: "orders", schema: "sales", share: "acme" }],
    });
  });

  test("has a table of notices once there is one", async () => {
    const project = await createDailyProject({ to: "delta" });
    await project.deliver(1, 2);
    await project.fill(1, 5);
    await project.range(1, 1);
    const ana = (await serveSharing(project)).add("ana");
    expect(await ana.tables()).toEqual(["sales._freshet_notices_orders", "sales.orders"]);
    const [{ stats }] = await ana.files(ORDERS.replace("orders", "_freshet_notices_orders"));
    expect(JSON.parse(stats)).toMatchObject({ numRecords: 1, minValues: { kind: "range" } });
  });
});

describe("a recipient", () => {
  test("can't tell another's share from one that doesn't exist", async () => {
    const { ana, add, accesses } = await start();
    const bo = add("bo", "bank");
    expect([await ana.tables(), await bo.tables("bank")]).toEqual([["sales.orders"], ["payroll.wages"]]);
    expect(await bo.files(WAGES)).toHaveLength(1);
    const lists = ["", "/schemas", "/all-tables", "/schemas/payroll/tables"].map((rest) => [`/shares/bank${rest}`]);
    const tables = [WAGES, WAGES.replace("bank", "acme"), ORDERS.replace("orders", "wages"), `${ORDERS}%2F..%2Fwages`];
    const unreal = (text) => text.replace("bank", "x").replace("payroll", "y").replace("wages", "z");
    for (const [path, body] of [
      ...lists,
      ...tables.flatMap((table) => READS.map(([rest, body]) => [table + rest, body])),
    ]) {
      const { status, text } = await ana(path, body);
      expect([path, status, unreal(text)]).toEqual([path, 404, (await ana(unreal(path), body)).text]);
    }
    expect(accesses("ana")).toContain("query bank.payroll.wages notFound");
  });

  test("is shut out at once when revoked or expired, and no other kind of token opens the door", async () => {
    const { project, url, ana, add, keeper, later, accesses } = await start();
    const brief = add("brief", "acme", "10m");
    const [[anas], [briefs]] = [await ana.files(), await brief.files()];
    expect(briefs.expirationTimestamp).toBe(Date.parse(keeper.list().recipients[1].expiresAt));
    expect((await fetch(`${url}/api/v1/me`, { headers: { authorization: `Bearer ${ana.bearerToken}` } })).status).toBe(
      401,
    );
    await project.engine().backUpState(project.path("backup.db"));
    keeper.revoke("ana");
    later(HOUR / 2);

    const admin = (await project.cli("token", "add", "root", "--role", "admin")).stdout.trim();
    const strangers = ["", "freshet_share_0", admin].map((bearerToken) => sharingClient({ ...ana, bearerToken }));
    for (const client of [ana, brief, ...strangers]) {
      for (const [path, body] of [
        ["/shares"],
        ["/shares/acme/all-tables"],
        ...READS.map(([rest, body]) => [ORDERS + rest, body]),
      ]) {
        const { status, body: error } = await client(path, body);
        expect([path, status, error.errorCode]).toEqual([path, 401, "UNAUTHENTICATED"]);
      }
    }
    expect([(await download(anas.url)).status, (await download(briefs.url)).status]).toEqual([403, 403]);
    // The refusals of one minute share a line, and these may straddle two.
    expect(accesses("ana").slice(0, 2)).toEqual(["query acme.sales.orders served", "list  revoked"]);
    expect(accesses("ana").length).toBeLessThanOrEqual(3);
    expect(keeper.list().recipients).toMatchObject([{ name: "brief", status: "expired" }]);

    await project.engine().restoreState(project.path("backup.db"));
    expect((await ana("/shares")).status).toBe(401);
    expect((await add("ana")("/shares")).status).toBe(200);
    expect((await ana("/shares")).status).toBe(401);
  });

  test("reads what the config gives its share now, and nothing that is retired or that another has written", async () => {
    const { project, ana, add, keeper, logs } = await start();
    const bo = add("bo", "bank");
    const [file] = await ana.files();
    const answers = async () => [(await ana(`${ORDERS}/query`, {})).status, (await download(file.url)).status];
    project.set({ enabled: false });
    expect(await answers()).toEqual([200, 200]);
    project.set({ enabled: undefined });
    await project.engine().retire(SALES);
    expect([await answers(), await ana.tables()]).toEqual([[404, 404], []]);
    await project.engine().reinstate(SALES);

    project.edit(({ transfers }) => Object.assign(transfers.sales, { share: "bank" }));
    expect([await answers(), await bo.tables("bank")]).toEqual([[404, 404], ["payroll.wages"]]);
    project.edit(({ transfers }) => {
      delete transfers.payroll;
      Object.assign(transfers.sales, { share: "acme" }).entities.orders.target = "wages";
    });
    expect([await ana.tables(), await bo.tables("bank")]).toEqual([[], []]);

    project.edit((config) => {
      delete config.shares.bank;
      delete config.transfers.sales.entities.orders.target;
      config.transfers = { trade: { ...config.transfers.sales, renamedFrom: "sales" } };
    });
    expect([await answers(), await ana.tables()]).toEqual([[200, 200], ["trade.orders"]]);
    expect([(await bo("/shares")).body.items, keeper.list().recipients[1].status]).toEqual([[], "shareGone"]);

    await project.share.tamper("orders", "UPDATE {} SET tenant = 'planted'");
    expect((await ana(`${ORDERS}/query`, {})).status).toBe(404);
    expect(logs.join()).toContain("another writer has changed it");
  });

  test("isn't served a table that has moved to its share until the other's rows are out of it", async () => {
    const { project, add } = await start();
    const bo = add("bo", "bank");
    project.edit(({ transfers }) => Object.assign(transfers.sales, { share: "bank" }));
    project.set({ where: { tenant: "suoth" } });
    const [run] = (await project.engine().run(SALES)).runs;
    expect(run.blockers).toMatchObject([{ code: "shrink" }]);
    expect(await bo.tables("bank")).toEqual(["payroll.wages"]);
    project.set({ where: { tenant: "south" } });
    await project.engine().run(SALES);
    expect(await bo.tables("bank")).toEqual(["payroll.wages", "sales.orders"]);
  });

  test("learns nothing of the store from a failure, and its log is kept for 90 days", async () => {
    const { project, ana, logs, later, accesses } = await start();
    await project.share.files.put("orders/_delta_log/00000000000000000001.json", "{");
    const { status, text } = await ana(`${ORDERS}/metadata`);
    expect([status, text.includes(project.home), logs.join().includes("is damaged")]).toEqual([500, false, true]);
    expect(accesses()).toEqual(["metadata acme.sales.orders failed"]);
    later(91 * DAY);
    await ana("/shares/acme");
    expect(accesses()).toEqual(["list acme served"]);
  });
});

describe.each(["delta", ...(hasMinio ? ["delta on S3"] : [])])("a URL of Freshet's own, for %s,", (to) => {
  test("gives ranges, and is refused once it is altered or has expired", async () => {
    const { project, ana, add, later, accesses } = await start({ to, proxyFiles: true });
    const [{ url, size }] = await ana.files();
    const whole = await project.share.bytes(`orders/${[...(await project.share.snapshot()).files.keys()][0]}`);
    const head = await download(url, { method: "HEAD" });
    expect([head.status, head.headers.get("content-length"), head.bytes.length]).toEqual([200, String(size), 0]);
    for (const [range, status, bytes, extent] of [
      [undefined, 200, whole, null],
      ["bytes=4-9", 206, whole.subarray(4, 10), `bytes 4-9/${size}`],
      ["bytes=-8", 206, whole.subarray(-8), `bytes ${size - 8}-${size - 1}/${size}`],
      [`bytes=1-${size * 2}`, 206, whole.subarray(1), `bytes 1-${size - 1}/${size}`],
      ["bytes=0-1,8-9", 200, whole, null],
      [`bytes=${size}-`, 416, Buffer.alloc(0), `bytes */${size}`],
    ]) {
      const got = await download(url, { headers: range && { range } });
      expect([range, got.status, got.bytes, got.headers.get("content-range")]).toEqual([range, status, bytes, extent]);
    }
    expect(accesses()).toEqual(["query acme.sales.orders served", "file acme.sales.orders served"]);

    const [[path, proof], [othersPath]] = [url.split("?"), (await add("bo", "bank").files(WAGES))[0].url.split("?")];
    const changed = (at) => url.slice(0, at) + (url[at] === "1" ? "2" : "1") + url.slice(at + 1);
    const spots = [path.length - 40, path.length - 1, url.indexOf("expires=") + 8, url.length - 1];
    for (const altered of [path, `${url}0`, `${othersPath}?${proof}`, ...spots.map(changed)])
      expect([altered, (await download(altered)).status]).toEqual([altered, 403]);
    later(HOUR);
    const late = await download(url);
    expect([late.status, JSON.parse(late.bytes).message]).toEqual([403, expect.stringContaining("has expired")]);
  });

  test("outlasts a merge, so that a read can finish, but not a prune, which leaves no old version", async () => {
    const { project, ana } = await start({ to, proxyFiles: true });
    const [before] = await ana.files();
    await project.put({ "2.csv": "id,tenant\n1,north\n" });
    await project.run();
    expect((await ana.files()).map(({ id }) => id)).not.toContain(before.id);
    expect((await download(before.url)).bytes.includes("south")).toBe(true);

    project.set({ where: { tenant: "north" } });
    expect((await project.engine().prune(SALES)).prunes).toMatchObject([{ status: "succeeded" }]);
    expect((await download(before.url)).status).toBe(404);
    const keys = await project.share.keys("orders/");
    const contents = await Promise.all(keys.map((key) => project.share.bytes(`orders/${key}`)));
    expect(keys.filter((_, at) => contents[at].includes("south"))).toEqual([]);
    expect(await project.rows()).toEqual(["1,north"]);
  });
});

test("adding a recipient says what is wrong, and has defaults", async () => {
  const { project, keeper } = await start();
  project.edit(({ shares }) => Object.assign(shares, { files: { type: "local", path: "./files" } }));
  const good = { share: "acme", endpoint: "https://data.example.com" };
  for (const [name, change, message] of [
    ["ana", {}, /already a recipient "ana"/],
    ["a\nb", {}, /can't be named "a\\nb"/],
    ["bo", { share: "acne" }, /no share "acne".*"acme"/],
    ["bo", { share: "files" }, /"files" can't be served over Delta Sharing/],
    ["bo", { endpoint: undefined }, /Give an endpoint.*publicUrl/],
    ...["data.example.com", "ftp://host", "https://me:secret@host", "https://host/?a=1"].map((endpoint) => [
      "bo",
      { endpoint },
      /^The endpoint must be an http or https URL/,
    ]),
    ["bo", { expires: "9999999999d" }, /too long. Use 100000d or less/],
    ...["soon", "0s", "2020-01-01", "2030-02-30"].map((expires) => ["bo", { expires }, /not a time to come/]),
  ])
    expect(() => keeper.add(name, { ...good, ...change })).toThrow(message);
  expect(() => keeper.revoke("anna")).toThrow(/no recipient "anna".*"ana"/);

  const usual = keeper.add("bo", good);
  expect(usual.endpoint).toBe("https://data.example.com/delta-sharing");
  expect(Math.round((Date.parse(usual.expirationTime) - Date.now()) / DAY)).toBe(365);
  const mapped = keeper.add("cy", { ...good, endpoint: "https://host/open/", expires: "2099-06-30" });
  expect(mapped).toMatchObject({ endpoint: "https://host/open", expirationTime: "2099-06-30T00:00:00.000Z" });
  project.edit((config) => Object.assign(config, { publicUrl: "https://host/freshet/" }));
  expect(keeper.add("di", { share: "bank", expires: "never" })).toEqual({
    shareCredentialsVersion: 1,
    endpoint: "https://host/freshet/delta-sharing",
    bearerToken: expect.stringMatching(/^freshet_share_[0-9a-f]{64}$/),
  });
});
