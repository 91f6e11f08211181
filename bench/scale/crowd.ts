import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import type { Activity, TransferStatus } from "../../src/index.js";
import { CSV_SET, csvFiles, KB, randomFiles } from "../data.js";
import type { Lab } from "../lab.js";
import type { Command } from "../measure.js";
import { type Finding, seconds, type Trial } from "../trial.js";

const CUSTOMERS = 50;
const ENTITIES_EACH = 10;
/** In seconds: for a command, and for what the page asks as it opens and polls. */
const PATIENCE = { command: 5, page: 1 } as const;
const IDLE_VISITS = 10;

type Api = <Answer>(path: string, body?: object) => Promise<Answer>;

/** `status` and the page's requests among 500 entities, at rest and while the service backfills the CSV set. */
export const CROWD: Trial = {
  name: "crowd",
  async run(lab: Lab): Promise<Finding[]> {
    const freshet = await lab.project(await lab.newFolder(), await crowdedConfig(lab));
    await lab.run(freshet("run"));
    const status = async (): Promise<number> => {
      const { seconds, output } = await lab.measure(freshet("status", "--json"));
      const { transfers } = JSON.parse(output) as { transfers: TransferStatus[] };
      assert.equal(transfers.flatMap(({ entities }) => entities).length, CUSTOMERS * ENTITIES_EACH + 1);
      return seconds;
    };
    const idleStatus = await status();
    return withService(lab, freshet("serve", "--port", "0", "--json"), async (api) => {
      let visits = 0;
      const idlePage = await slowestRequest(api, () => ++visits < IDLE_VISITS);
      const [busyPage] = await duringBackfill(api, async () => {});
      const [, busyStatus] = await duringBackfill(api, status);
      return [
        seconds("500 entities: `status`", idleStatus, PATIENCE.command),
        seconds("500 entities: `status` during a backfill", busyStatus, PATIENCE.command),
        seconds("500 entities: the page's slowest request", idlePage, PATIENCE.page),
        seconds("500 entities: the page's slowest request during a backfill", busyPage, PATIENCE.page),
      ];
    });
  },
};

async function crowdedConfig(lab: Lab): Promise<object> {
  const named = (prefix: string, count: number, value: (name: string) => object): object =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [prefix + at, value(prefix + at)]));
  const entities = (): object => named("entity", ENTITIES_EACH, () => ({}));
  return {
    sources: {
      files: { type: "local", path: await randomFiles(lab, 10, KB) },
      orders: { type: "local", path: await csvFiles(lab, CSV_SET) },
    },
    shares: {
      ...named("customer", CUSTOMERS, (name) => ({ type: "local", path: `shares/${name}` })),
      warehouse: { type: "duckdb", path: "warehouse.duckdb" },
    },
    transfers: {
      ...named("customer", CUSTOMERS, (share) => ({ source: "files", share, entities: entities() })),
      large: { source: "orders", share: "warehouse", entities: { orders: {} } },
    },
  };
}

async function withService<Result>(lab: Lab, command: Command, use: (api: Api) => Promise<Result>): Promise<Result> {
  const [program, ...args] = command;
  const child = spawn(program, args, { env: lab.environment, stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(child, "exit");
  try {
    const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    const [url, token] = (JSON.parse(line) as { signIn: string }).signIn.split("/#token=");
    return await use(async <Answer>(path: string, body?: object): Promise<Answer> => {
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
      const method = body ? "POST" : "GET";
      const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
      return (await response.json()) as Answer;
    });
  } finally {
    child.kill();
    await ended;
  }
}

/** Gives the page's slowest request, and the result of other work that starts with the backfill. */
async function duringBackfill<Result>(api: Api, work: () => Promise<Result>): Promise<[number, Result]> {
  const entityIn = ({ transfers }: Activity): Activity["transfers"][number]["entities"][number] | undefined =>
    transfers.find(({ name }) => name === "large")?.entities[0];
  const before = entityIn(await api("/activity"))?.lastRun?.id;
  await api("/transfers/large/backfills", { mode: "full" });
  const isUnderWay = (activity: Activity): boolean => entityIn(activity)?.backfills.length !== 0;
  const results = await Promise.all([slowestRequest(api, isUnderWay), work()]);
  const run = entityIn(await api("/activity"))?.lastRun;
  assert.deepEqual([run?.status, run?.id === before], ["succeeded", false]);
  return results;
}

/** Asks what the page does for the overview and for one transfer, for as long as `goesOn`. */
async function slowestRequest(api: Api, goesOn: (activity: Activity) => boolean): Promise<number> {
  let slowest = 0;
  const timed = async <Answer>(path: string): Promise<Answer> => {
    const start = performance.now();
    const answer = await api<Answer>(path);
    slowest = Math.max(slowest, (performance.now() - start) / 1000);
    return answer;
  };
  while (goesOn(await timed("/activity"))) {
    for (const path of ["/transfers/customer0", "/transfers/large", "/backfills"]) await timed(path);
    await setTimeout(250);
  }
  return slowest;
}
