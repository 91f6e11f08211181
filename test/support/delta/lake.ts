import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { commitKey, folderOf } from "../../../connectors/delta/layout.js";
import { schemaStringOf } from "../../../connectors/delta/types.js";
import { describe } from "../../../src/workbench/rows/conform.js";
import { Workbench } from "../../../src/workbench/session/workbench.js";
import { identifier, parquet } from "../../../src/workbench/sql/sql.js";
import { bucketPlace, type FilePlace, folderPlace } from "../places.js";
import { scratchFolder } from "../stores.js";

/** A Delta share's store, as someone other than Freshet reads and writes it. It shares no log code with the connector. */
export class Lake {
  #bench;

  private constructor(
    readonly home: string,
    readonly name: string,
    readonly files: FilePlace,
  ) {}

  static async create(store: "local" | "s3", home = scratchFolder(), name = "lake"): Promise<Lake> {
    return new Lake(home, name, store === "local" ? folderPlace(home, name) : await bucketPlace(`${name}/`));
  }

  get asShare() {
    return { type: "delta", store: this.files.settings };
  }

  /** Sorted, and relative to the prefix. */
  keys(prefix = ""): Promise<string[]> {
    return this.#keysUnder(`${this.name}/${prefix}`);
  }

  privateKeys(prefix = ""): Promise<string[]> {
    return this.#keysUnder(`_freshet_${this.name}/${prefix}`);
  }

  async bytes(key: string): Promise<Buffer> {
    const { bucket } = this.files;
    return bucket ? bucket.get(`${this.name}/${key}`) : readFileSync(join(this.home, this.name, key));
  }

  /** The actions of each commit that the log still has, oldest first. */
  async commits(target = "orders") {
    const folder = folderOf(target);
    const names = (await this.keys(`${folder}_delta_log/`)).filter((name) => /^\d+\.json$/.test(name));
    const read = async (name) => {
      const lines = (await this.bytes(`${folder}_delta_log/${name}`)).toString().trimEnd().split("\n");
      return { version: Number.parseInt(name, 10), actions: lines.map((line) => JSON.parse(line)) };
    };
    return Promise.all(names.map(read));
  }

  /** The latest version, with its `add` actions by path. */
  async snapshot(target = "orders") {
    const commits = await this.commits(target);
    const first = commits[0]?.version ?? 0;
    const actions = commits.flatMap((commit) => commit.actions);
    if (first > 0) {
      const path = await this.#copy(folderOf(target) + commitKey(first).replace("json", "checkpoint.parquet"));
      const rows = await (await this.bench()).query(`SELECT to_json(t) AS line FROM ${parquet([path])} AS t`);
      actions.unshift(...rows.map(({ line }) => JSON.parse(line)));
    }
    const files = new Map();
    for (const { add, remove } of actions) {
      if (add) files.set(add.path, add);
      if (remove) files.delete(remove.path);
    }
    const { metaData } = actions.findLast((action) => action.metaData) ?? {};
    return { version: commits.at(-1)?.version ?? -1, metaData, files };
  }

  async tables(): Promise<string[]> {
    const folders = new Set((await this.keys()).flatMap((key) => /^.*(?=\/_delta_log\/\d)/.exec(key) ?? []));
    return Promise.all([...folders].map(async (folder) => (await this.snapshot(folder)).metaData.name ?? folder));
  }

  /** Its column names in order, and its rows with each value as text. */
  async read(target = "orders"): Promise<{ columns: string[]; rows: (string | null)[][] }> {
    const { columns, query } = await this.#query(target);
    const rows = await (await this.bench()).query(`SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (${query})`);
    return { columns, rows: rows.map((row) => columns.map((name) => row[name])) };
  }

  /** Runs SQL on a copy of the table, in which `{}` stands for it, and commits the outcome as another writer. */
  async tamper(target: string, sql: string): Promise<void> {
    const [bench, folder] = [await this.bench(), folderOf(target)];
    const { version, metaData, files } = await this.snapshot(target);
    await bench.run("DROP TABLE IF EXISTS copy");
    if (metaData) await bench.run(`CREATE TABLE copy AS ${(await this.#query(target)).query}`);
    await bench.run(sql.replaceAll("{}", "copy"));
    if ((await bench.count("duckdb_tables()")) === 0) {
      for (const key of await this.keys(folder)) await this.files.remove(folder + key);
      return;
    }
    const [local, path] = [bench.scratchPath("parquet"), `part-${randomUUID()}.parquet`];
    await bench.write("FROM copy", local);
    await this.files.put(folder + path, readFileSync(local));
    const schemaString = schemaStringOf(await describe(bench, "copy"));
    const created = [
      { protocol: { minReaderVersion: 1, minWriterVersion: 2 } },
      { metaData: { id: randomUUID(), format: { provider: "parquet" }, schemaString, partitionColumns: [] } },
    ];
    await this.commit(target, version + 1, [
      ...(metaData ? [] : created),
      ...[...files.keys()].map((path) => ({ remove: { path, dataChange: true, deletionTimestamp: Date.now() } })),
      { add: { path, partitionValues: {}, size: statSync(local).size, modificationTime: 0, dataChange: true } },
    ]);
  }

  commit(target: string, version: number, actions: readonly unknown[]): Promise<void> {
    return this.files.put(folderOf(target) + commitKey(version), actions.map((one) => JSON.stringify(one)).join("\n"));
  }

  bench(): Promise<Workbench> {
    if (!this.#bench) {
      this.#bench = Workbench.open(scratchFolder());
      onTestFinished(async () => (await this.#bench).close());
    }
    return this.#bench;
  }

  async #query(target: string) {
    const { metaData, files } = await this.snapshot(target);
    const columns = JSON.parse(metaData.schemaString).fields.map(({ name }) => name);
    const paths = await Promise.all([...files.keys()].map((path) => this.#copy(folderOf(target) + path)));
    const empty = `SELECT ${columns.map((name) => `NULL AS ${identifier(name)}`)} WHERE false`;
    const all = paths.length > 0 ? `(${empty}) UNION ALL BY NAME FROM ${parquet(paths)}` : empty;
    return { columns, query: `SELECT ${columns.map(identifier)} FROM (${all})` };
  }

  async #copy(key: string): Promise<string> {
    const path = (await this.bench()).scratchPath("parquet");
    writeFileSync(path, await this.bytes(key));
    return path;
  }

  async #keysUnder(prefix: string): Promise<string[]> {
    const { bucket } = this.files;
    if (bucket) return (await bucket.keys(prefix)).map((key) => key.slice(prefix.length)).sort();
    const folder = join(this.home, prefix);
    const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
    return names.filter((name) => statSync(join(folder, name)).isFile()).sort();
  }
}
