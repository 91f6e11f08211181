import { type ChildProcess, spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, TestRunner } from "vitest";
import { stringify } from "yaml";
import { CONNECTORS } from "../../src/connectors.js";
import { DAY } from "../../src/domain/duration.js";
import { Engine } from "../../src/engine/engine.js";
import { Lake } from "./delta/lake.js";
import { bucketPlace, folderPlace } from "./places.js";
import { IS_QUICK, LEFT_TO_TEST } from "./sample-settings.js";
import { scratchFolder } from "./stores.js";
import { WAREHOUSES } from "./warehouses.js";

export const BIN = fileURLToPath(new URL("../../dist/bin/freshet.js", import.meta.url));
const ORDERS = { transfers: ["sales"], entities: ["orders"] };

const isAdded = (column: string) => /^_freshet_/i.test(column);

export const PLACES = {
  local: folderPlace,
  s3: (_home, name) => bucketPlace(`${name}/`),
  delta: (home, name) => Lake.create("local", home, name),
  "delta on S3": (home, name) => Lake.create("s3", home, name),
  ...Object.fromEntries(WAREHOUSES.map(({ name, create }) => [name, create])),
};

export function daysAgo(days: number): Date {
  return new Date(Date.now() - days * DAY);
}

/** `from` and `to` are kinds of place, or places. The rest are settings of the source, the policies and the entity. */
export async function createProject({ from = "local", to = "duckdb", ttl, backfill = {}, ...entity } = {}) {
  const home = scratchFolder();
  const place = (kind, name) => (typeof kind === "string" ? PLACES[kind](home, name) : kind);
  const project = new Project(home, await place(from, "landing"), await place(to, "share"));
  if (from === "local") mkdirSync(join(home, "landing/orders"), { recursive: true });
  project.edit((config) => {
    config.sources.landing.ttl = ttl;
    config.transfers.sales.backfill = backfill;
    Object.assign(config.transfers.sales.entities.orders, entity);
  });
  return project;
}

/** A folder with a config, whose transfer `sales` takes the entity `orders` from `landing` to `acme`. */
export class Project {
  constructor(home, source, share) {
    this.home = home;
    this.source = source;
    this.share = share;
    this.config = {
      sources: { landing: { ...(source.asSource ?? source.settings) } },
      shares: { acme: { ...(share.asShare ?? share.settings) } },
      transfers: {
        sales: {
          source: "landing",
          share: "acme",
          entities: { orders: { location: source.asSource ? "orders" : "orders/" } },
        },
      },
    };
    this.options = {};
    this.connectors = CONNECTORS;
  }

  path(name) {
    return join(this.home, name);
  }

  edit(change) {
    change(this.config);
    writeFileSync(this.path("freshet.yaml"), stringify(this.config));
  }

  /** Changes settings of `orders`; undefined removes one. */
  set(settings) {
    this.edit((config) => Object.assign(config.transfers.sales.entities.orders, settings));
  }

  /** Puts files in the source, under the location of `orders`. */
  async put(files, modified?: Date) {
    for (const [key, body] of Object.entries(files)) await this.source.put(`orders/${key}`, body, modified);
  }

  async remove(...keys) {
    for (const key of keys) await this.source.remove(`orders/${key}`);
  }

  engine({ connectors = this.connectors, ...options } = {}) {
    return new Engine(connectors, { config: this.path("freshet.yaml"), ...this.options, ...options });
  }

  /** The last run of `orders`, whatever its outcome. */
  async attempt(kind = "run", consent = {}, options = {}) {
    return (await this.engine(options)[kind](ORDERS, consent)).runs.at(-1);
  }

  async #succeed(kind, consent) {
    const run = await this.attempt(kind, consent);
    expect(run.status, JSON.stringify(run.error ?? run.blockers)).toBe("succeeded");
    return run;
  }

  run(consent = {}) {
    return this.#succeed("run", consent);
  }

  backfill(consent = {}) {
    return this.#succeed("backfill", consent);
  }

  rollback(consent = {}) {
    return this.#succeed("rollback", consent);
  }

  /** The codes of what blocks a run. */
  async blockers(kind = "run", consent = {}) {
    const run = await this.attempt(kind, consent);
    expect(run.status, JSON.stringify(run.error)).toBe("blocked");
    return run.blockers.map(({ code }) => code);
  }

  async plan(kind = "run", consent = {}) {
    return (await this.engine().plan(ORDERS, kind, consent)).plans[0];
  }

  async flag(consent = {}) {
    return (await this.engine().flag(ORDERS, consent)).flags[0];
  }

  async dismiss(note = "Checked") {
    return (await this.engine().dismiss(ORDERS, note)).dismissals[0];
  }

  async status(entity = "orders") {
    return (await this.engine().status({ entities: [entity] })).transfers[0].entities[0];
  }

  async reasons(entity = "orders") {
    return (await this.status(entity)).backfill.reasons.map(({ code }) => code);
  }

  async events() {
    return (await this.engine().history(ORDERS)).events.map(({ event }) => event).reverse();
  }

  /** The table's rows without the added columns, each as `a,b,c`, sorted. NULL is empty. */
  async rows(table = "orders") {
    const { columns, rows } = await this.share.read(table);
    return rows.map((row) => row.filter((_, at) => !isAdded(columns[at])).join(",")).sort();
  }

  /** In lower case. */
  async columns(table = "orders") {
    return (await this.share.read(table)).columns.filter((name) => !isAdded(name)).map((name) => name.toLowerCase());
  }

  async types(table = "orders") {
    const columns = await this.share.query(
      `SELECT column_name, data_type FROM information_schema.columns
       WHERE table_name = '${table}' AND table_schema = current_schema() ORDER BY ordinal_position`,
    );
    const own = columns.filter(({ column_name }) => !isAdded(column_name));
    return Object.fromEntries(own.map((column) => [column.column_name, column.data_type.toUpperCase()]));
  }

  files() {
    return this.share.read("orders/");
  }

  /** What a consumer has, in either kind of share: a table's rows, or the lines of the files without their headers. */
  async delivered() {
    if (this.share.asShare) return this.rows();
    return Object.entries(await this.files())
      .filter(([key]) => !key.endsWith("/_manifest"))
      .flatMap(([, body]) => body.trimEnd().split("\n").slice(1))
      .sort();
  }

  /** Starts the built command. */
  start(...args: string[]): ChildProcess {
    TestRunner.getCurrentTest()?.context.skip(IS_QUICK, LEFT_TO_TEST);
    return spawn(process.execPath, [BIN, ...args], { cwd: this.home, stdio: ["ignore", "pipe", "pipe"] });
  }

  async cli(...args: string[]) {
    return outcomeOf(this.start(...args));
  }
}

export async function outcomeOf(child: ChildProcess) {
  const closed = new Promise((resolve) => child.once("close", resolve));
  const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
  return { code, stdout, stderr, json: stdout.startsWith("{") ? JSON.parse(stdout) : undefined };
}
