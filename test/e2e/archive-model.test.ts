import fc from "fast-check";
import { expect, test } from "vitest";
import { runWithFault } from "../support/crash.js";
import { createProject, daysAgo, PLACES, Project } from "../support/project.js";
import { auditReceipts } from "../support/receipt-audit.js";
import { draw, sampleSize } from "../support/sample.js";

const COLUMNS = ["id", "region", "version", "amount", "gone"];
const MERGE = { primaryKeys: ["id"], cursor: "version", deleteFlags: ["gone"] };

/** `sales` is only ever synced and rebuilt. The others also get edits, undos and rollbacks. */
const CUSTOMERS = {
  sales: { to: "duckdb" },
  merged: { to: "duckdb", ...MERGE, where: { region: ["EU", "UK"] } },
  withheld: { to: "delta", ...MERGE, select: ["version", "amount"], where: { region: ["US", "UK"] } },
  appended: { to: "duckdb", select: ["id", "amount"], where: { region: ["EU", "US"] } },
};

/** What one customer should have, worked out with no code of Freshet's. */
class Model {
  files = new Map();
  undone = new Map();
  previous = undefined;
  /** Under `keep`, a backfill after widened globs would also take the other customers' history. */
  hasWidened = false;

  constructor({ primaryKeys, select = COLUMNS, where }) {
    Object.assign(this, { keys: primaryKeys, select, regions: where?.region, allRegions: where?.region });
  }

  isOut(key, file) {
    return key === this.excluded || this.undone.get(key) === file.rows;
  }

  sync(source) {
    for (const [key, file] of source) {
      if (this.isOut(key, file)) continue;
      this.files.set(key, file);
      this.undone.delete(key);
    }
  }

  /** After a rebuild, reverting `where` no longer puts rows back. A withdrawn file still comes back. */
  rebuild(files, keys) {
    const withdrawn = [...this.files].filter(([key]) => key === this.excluded);
    this.hasWidened ||= this.excluded !== undefined;
    this.files = new Map([...files.filter(([key]) => key !== this.excluded && !this.undone.has(key)), ...withdrawn]);
    this.allRegions = this.regions;
    this.keys = keys;
  }

  rows() {
    const ranked = [...this.files]
      .filter(([key]) => key !== this.excluded)
      .flatMap(([, { rows, rank }]) => rows.map((row, at) => ({ row, order: [row.version, rank, at] })))
      .sort((a, b) => a.order.map((value, at) => value - b.order[at]).find(Boolean) ?? 0)
      .map(({ row }) => row);
    const winners = this.keys && [
      ...new Map(ranked.map((row) => [this.keys.map((key) => row[key]).join(), row])).values(),
    ];
    return (winners?.filter(({ gone }) => !gone) ?? ranked)
      .filter(({ region }) => this.regions?.includes(region) ?? true)
      .map((row) => this.select.map((name) => row[name]).join())
      .sort();
  }
}

async function createWorld() {
  const project = await createProject({ ttl: "10d" });
  const [customers, shares] = [{}, {}];
  for (const [name, { to, ...settings }] of Object.entries(CUSTOMERS)) {
    const share = name === "sales" ? project.share : await PLACES[to](project.home, name);
    project.edit((config) => {
      if (name === "sales") return;
      config.shares[name] = { ...(share.asShare ?? share.settings) };
      config.transfers[name] = {
        source: "landing",
        share: name,
        entities: { orders: { location: "orders/", ...structuredClone(settings) } },
      };
    });
    shares[name] = share;
    customers[name] = {
      model: new Model(settings),
      read: () => Project.prototype.rows.call(Object.assign(Object.create(project), { share })),
    };
  }
  return { project, customers, source: new Map(), clock: 0, checkReceipts: auditReceipts(project, shares) };
}

/** Every file is older than the TTL, so one that leaves the source has expired. */
async function write(world, key, file) {
  const lines = file.rows.map((row) => COLUMNS.map((name) => row[name]).join());
  await world.project.put(
    { [key]: `${[COLUMNS.join(), ...lines].join("\n")}\n` },
    new Date(+daysAgo(100) + ++world.clock * 60_000),
  );
  world.source.set(key, file);
}

async function command({ project }, kind, transfer, request = {}) {
  const scope = { transfers: transfer ? [transfer] : [] };
  const outcome = await project.engine()[kind](scope, { allowShrink: true, ...request });
  for (const { status, error, blockers } of outcome.runs ?? outcome.undos)
    expect(status, JSON.stringify([error, blockers])).toBe("succeeded");
}

async function syncAll(world) {
  await command(world, "run");
  for (const [name, { model, read }] of Object.entries(world.customers)) {
    model.sync(world.source);
    expect(await read(), name).toEqual(model.rows());
  }
}

function set({ project }, name, settings) {
  project.edit(({ transfers }) => Object.assign(transfers[name].entities.orders, settings));
}

const oneOf = (items, pick) => [...items][pick % ([...items].length || 1)];

/** Each is given the world, and a step with a customer's name and model, a number to choose by, and some rows. */
const ACTIONS = {
  arrive: (world, { rows }) => write(world, `f${world.clock}.csv`, { rows, rank: world.clock }),
  async rewrite(world, { pick, rows }) {
    const key = oneOf(world.source.keys(), pick);
    if (key) await write(world, key, { rows, rank: world.clock });
  },
  async touch(world, { pick }) {
    await syncAll(world);
    const key = oneOf(world.source.keys(), pick);
    if (key) await write(world, key, world.source.get(key));
  },
  async expire({ project, source }, { pick }) {
    const key = oneOf(source.keys(), pick);
    if (source.size > 1 && source.delete(key)) await project.remove(key);
  },
  sync: syncAll,
  async killSync(world, { name, pick }) {
    await runWithFault(world.project, "run", "crash", 1 + (pick % 8), { transfer: name, allowShrink: true });
    await syncAll(world);
  },
  async editWhere(world, { name, model, pick }) {
    if (name === "sales") return;
    model.regions = model.regions === model.allRegions ? [oneOf(model.allRegions, pick)] : model.allRegions;
    set(world, name, { where: { region: model.regions } });
  },
  async editGlobs(world, { name, model, pick }) {
    if (name === "sales") return;
    model.excluded = model.excluded ? undefined : oneOf(model.files.keys(), pick);
    set(world, name, { globs: model.excluded ? [`!${model.excluded}`] : undefined });
  },
  async undo(world, { name, model, pick }) {
    await syncAll(world);
    const key = oneOf(model.files.keys(), pick);
    if (name === "sales" || !key || key === model.excluded) return;
    await command(world, "undo", name, { file: key });
    model.undone.set(key, model.files.get(key).rows);
    model.files.delete(key);
  },
  async backfill(world, { name, model, pick }) {
    await syncAll(world);
    const keeps = pick % 4 > 0 && !model.hasWidened;
    // Whether a withdrawn file outlasts `--accept-loss` depends on what else is lost, which the model doesn't count.
    if (!keeps && model.excluded) return;
    const keys = model.keys && oneOf([["id"], ["id", "region"]], pick >> 2);
    const request = { onExpired: keeps ? "keep" : "drop", allowShrink: true };
    const isKilled = pick % 5 === 0;
    if (keys) set(world, name, { primaryKeys: keys });
    if (isKilled)
      await runWithFault(world.project, "backfill", "crash", 1 + (pick % 12), { transfer: name, ...request });
    await command(world, "backfill", name, request);
    // The killed backfill may have been published, and then it is the previous generation.
    model.previous = isKilled ? undefined : { files: model.files, keys: model.keys };
    model.rebuild(
      [...model.files].filter(([key]) => keeps || world.source.has(key)),
      keys,
    );
  },
  async rollback(world, { name, model }) {
    if (name === "sales" || !model.previous) return;
    await syncAll(world);
    const { files, keys } = model.previous;
    if (keys) set(world, name, { primaryKeys: keys });
    await command(world, "rollback", name, { onExpired: "keep" });
    model.rebuild([...files, ...[...model.files].filter(([key]) => !world.source.has(key))], keys);
    model.previous = undefined;
  },
};

const ROW = fc.record({
  id: fc.integer({ min: 1, max: 5 }),
  region: fc.constantFrom("EU", "UK", "US"),
  version: fc.integer({ min: 1, max: 3 }),
  gone: fc.constantFrom(false, false, false, false, true),
});

const STEP = fc.record({
  action: fc.constantFrom(...Object.keys(ACTIONS), "arrive", "arrive", "expire", "backfill", "rollback"),
  name: fc.constantFrom(...Object.keys(CUSTOMERS), "merged", "withheld"),
  pick: fc.nat(10_000),
  rows: fc.array(ROW, { minLength: 1, maxLength: 4 }),
});

const SEEDS = Array.from({ length: sampleSize(1, 40) }, (_, at) => draw(`archive model ${at}`));

test.for(SEEDS)(
  "each customer's share is what the model says, through arrivals, rewrites, expiry, edits, undo, rollback and kills: %i",
  { timeout: 300_000 },
  async (seed) => {
    const world = await createWorld();
    const steps = fc.sample(STEP, { seed, numRuns: 40, unbiased: true });
    const opening = [
      { ...steps[0], action: "arrive" },
      { ...steps[0], action: "sync" },
    ];
    const done = [];
    for (const [at, step] of [...opening, ...steps, opening[1]].entries()) {
      // Each amount is used once, so that no two files are alike and a wrong winner shows.
      const rows = step.rows.map((row, place) => ({ ...row, amount: at * 10 + place }));
      done.push(`${step.action} ${step.name} ${step.pick}`);
      await ACTIONS[step.action](world, { ...step, rows, model: world.customers[step.name].model }).catch((error) => {
        error.message += `\nAfter: ${done.join(", ")}`;
        throw error;
      });
    }
    await world.checkReceipts();
  },
);
