// Random changes to a real PostgreSQL table. After each quiet sync, every share equals the table plus its expired rows.
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { runWithFault } from "../support/crash.js";
import { createDatabase, hasPostgres } from "../support/postgres/database.js";
import { createProject, PLACES } from "../support/project.js";
import { auditReceipts } from "../support/receipt-audit.js";
import { draw, sampleSize } from "../support/sample.js";

const VARIANTS = {
  "by cursor": { cursor: "version" },
  "without a cursor": {},
  "by log": { cursor: "version", changes: "log" },
};

/** `sales` gets the kills and the backfills. */
const CUSTOMERS = {
  sales: { columns: ["id", "region", "version", "note"], admits: () => true, settings: {} },
  eu: {
    columns: ["id", "note"],
    admits: ({ region }) => region === "EU",
    settings: { select: ["id", "note"], where: { region: "EU" } },
  },
};

const KEYS = 60;
const REGIONS = ["EU", "US"];
/** A row's age goes by its id, and the source's ttl is 30 days. */
const isOld = (id) => id % 3 === 0;

class World {
  /** The rows that the source had at the last quiet sync, and the expired ones. */
  known = new Map();
  /** The keys whose change a killed run may or may not have delivered. */
  uncertain = new Set();
  /** Open transactions, by the key that each has written. */
  open = new Map();
  version = 0;

  static async create(settings) {
    const world = new World();
    const database = await createDatabase();
    const asSource = { type: "postgres", url: database.url };
    // A key that may be NULL is compared by buckets, and a primary key by bitmaps.
    const key = settings.cursor ? "PRIMARY KEY" : "UNIQUE";
    await database.query(
      `CREATE TABLE orders (id int ${key}, region text, version bigint, note text, placed timestamptz)`,
    );
    const project = await createProject({
      from: { asSource },
      ttl: "30d",
      backfill: { onExpired: "keep", rowsPerPart: 20 },
    });
    const shares = { sales: project.share, eu: await PLACES.duckdb(project.home, "eu") };
    project.edit((config) => {
      config.shares.eu = shares.eu.asShare;
      for (const [name, customer] of Object.entries(CUSTOMERS)) {
        const orders = {
          location: "orders",
          primaryKeys: ["id"],
          partition: { column: "placed" },
          ...settings,
          ...customer.settings,
        };
        config.transfers[name] = {
          ...config.transfers.sales,
          share: name === "eu" ? "eu" : "acme",
          entities: { orders },
        };
      }
    });
    onTestFinished(() => Promise.all([...world.open.values()].map((client) => client.end())));
    world.checkReceipts = auditReceipts(project, shares);
    return Object.assign(world, { database, project, shares, steps: settings.changes ? 19 : 7 });
  }

  upsert(id, pick) {
    const values = `${id}, '${REGIONS[pick % 2]}', ${++this.version}, 'n${this.version}', now() - interval '${isOld(id) ? 40 + id : id % 20} days'`;
    return `INSERT INTO orders VALUES (${values})
      ON CONFLICT (id) DO UPDATE SET region = excluded.region, version = excluded.version, note = excluded.note`;
  }

  /** Runs a statement on those of some keys that no open transaction holds. */
  async change(ids, sql) {
    for (const id of ids) if (!this.open.has(id)) await this.database.query(sql(id));
  }

  /** An old row keeps the values that were last delivered, so those must be known before it goes. */
  remove(ids) {
    const certain = ids.filter((id) => !isOld(id) || !this.uncertain.has(id));
    return this.change(certain, (id) => `DELETE FROM orders WHERE id = ${id}`);
  }

  async source() {
    return new Map(
      (await this.database.query("SELECT id, region, version, note FROM orders")).map((row) => [row.id, row]),
    );
  }

  async doubt() {
    for (const [id, row] of await this.source())
      if (JSON.stringify(row) !== JSON.stringify(this.known.get(id))) this.uncertain.add(id);
  }

  async sync() {
    const { runs } = await this.project.engine().run({}, { allowShrink: true });
    expect(runs.filter(({ status }) => status !== "succeeded").map((run) => run.error ?? run.blockers)).toEqual([]);
    // A backfill that was cut off ends in place of the sync, and may have read some of its parts long before.
    if (this.known.size > 0 && runs.some(({ kind }) => kind !== "sync")) return this.sync();
    this.known = new Map([...[...this.known].filter(([id]) => isOld(id)), ...(await this.source())]);
    this.uncertain.clear();
    for (const [name, { columns, admits }] of Object.entries(CUSTOMERS)) {
      const due = [...this.known.values()].filter(admits).map((row) => columns.map((column) => row[column]).join());
      const { rows } = await this.shares[name].read("orders");
      expect(rows.map((row) => row.slice(0, columns.length).join()).sort(), name).toEqual(due.sort());
    }
  }
}

const ACTIONS = {
  upsert: (world, { ids, pick }) => world.change(ids, (id) => world.upsert(id, pick + id)),
  updateQuietly: (world, { ids, pick }) =>
    world.change(ids, (id) => `UPDATE orders SET note = 'q${pick}' WHERE id = ${id}`),
  moveQuietly: (world, { ids, pick }) =>
    world.change(ids, (id) => `UPDATE orders SET region = '${REGIONS[pick % 2]}' WHERE id = ${id}`),
  setCursor: (world, { ids, pick }) =>
    world.change(ids, (id) => `UPDATE orders SET version = ${["0", "NULL", "1000000"][pick % 3]} WHERE id = ${id}`),
  delete: (world, { ids }) => world.remove(ids),
  /** Takes the oldest rows, and spares some. */
  purge: (world, { ids, pick }) =>
    world.remove([...Array(KEYS).keys()].filter((id) => isOld(id) && id > pick % KEYS && !ids.includes(id))),
  async begin(world, { ids: [id], pick }) {
    if (world.open.has(id)) return;
    const client = await world.database.connect();
    world.open.set(id, client);
    await client.query(`BEGIN; ${world.upsert(id, pick)}`);
  },
  async commit(world) {
    for (const client of world.open.values()) await client.query("COMMIT").finally(() => client.end());
    world.open.clear();
  },
  async kill(world, { pick }) {
    await world.doubt();
    await runWithFault(world.project, pick % 4 ? "run" : "backfill", "crash", 1 + (pick % world.steps), {
      allowShrink: true,
    });
  },
  async backfill(world) {
    await world.doubt();
    await world.project.backfill({ allowShrink: true });
  },
  sync: (world) => world.sync(),
};

const STEP = fc.record({
  action: fc.constantFrom(...Object.keys(ACTIONS), "upsert", "delete", "begin", "sync", "sync"),
  ids: fc.uniqueArray(fc.nat(KEYS - 1), { minLength: 1, maxLength: 5 }),
  pick: fc.nat(10_000),
});

describe.skipIf(!hasPostgres).each(Object.keys(VARIANTS))("a share that is synced %s", (variant) => {
  const seeds = Array.from({ length: sampleSize(1, 12) }, (_, at) => draw(`reconcile model ${variant} ${at}`));

  test.for(seeds)(
    "equals the source plus its expired rows, through changes, late commits, purges and kills: %i",
    async (seed) => {
      const world = await World.create(VARIANTS[variant]);
      const opening = [{ action: "upsert", ids: [...Array(KEYS - 10).keys()], pick: 0 }, { action: "sync" }];
      const steps = fc.sample(STEP, { seed, numRuns: sampleSize(30, 50), unbiased: true });
      const done = [];
      for (const step of [...opening, ...steps, { action: "commit" }, { action: "sync" }]) {
        done.push(`${step.action} ${step.ids ?? ""} ${step.pick ?? ""}`);
        await ACTIONS[step.action](world, step).catch((error) => {
          error.message += `\nAfter: ${done.join("; ")}`;
          throw error;
        });
      }
      await world.checkReceipts();
    },
  );
});
