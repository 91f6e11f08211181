// A project as a release leaves it: a state with some history, its sources, and a share of each kind.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { parse, stringify } from "yaml";
import { CONNECTORS } from "../../src/connectors.js";
import { Engine } from "../../src/engine/engine.js";
import { RecipientKeeper } from "../../src/engine/sharing/recipients.js";
import { TokenKeeper } from "../../src/engine/tokens.js";
import { queryFile } from "./duckdb-file.js";
import { createBucket } from "./minio.js";
import { folderPlace } from "./places.js";
import { createDatabase } from "./postgres/database.js";
import { findPostgres } from "./postgres/server.js";
import { scratchFolder } from "./stores.js";

const MADE_AT = Date.parse("2026-09-10T12:00:00Z");
const READER = "release_reader";

const CONFIG = `
sources:
  landing: { type: s3, bucket: "\${BUCKET}", endpoint: "\${ENDPOINT}", accessKeyId: "\${KEY}", secretAccessKey: "\${SECRET}", ttl: none }
  mart: { type: duckdb, path: ./mart.duckdb }
shares:
  duckdb: { type: duckdb, path: ./share.duckdb }
  postgres: { type: postgres, url: "\${DATABASE}", schema: acme, grantTo: [${READER}] }
  delta: { type: delta, store: { type: local, path: ./lake } }
  folder: { type: local, path: ./folder }
datasets:
  files: { location: orders/, partition: { path: dt=YYYY-MM-DD } }
  merged: { use: files, primaryKeys: [id], cursor: seen, deleteFlags: [gone], select: [id, amount], where: { region: [EU] } }
transfers:
  duckdb: { source: landing, share: duckdb, entities: { orders: { use: merged }, flagged: { use: files } } }
  postgres: { source: landing, share: postgres, entities: { orders: { use: merged } } }
  delta: { source: landing, share: delta, entities: { orders: { use: merged } } }
  mirror: { source: landing, share: folder, entities: { orders: { use: files } } }
  view: { source: mart, share: duckdb, entities: { recent: { primaryKeys: [id], cursor: placed } } }
  unload: { source: mart, share: folder, entities: { facts: { cursor: placed } } }
`;

export const ordersOf = (day, ...rows) => ({
  [`orders/dt=2026-09-0${day}/a.csv`]: `id,seen,region,amount,gone\n${rows.map((row) => `${row}\n`).join("")}`,
});

/** A project's folder, with new servers for it. `bucket/` and `postgres.sql` have what those are to hold. */
export async function openProject(home) {
  const [bucket, database, { bin }] = [await createBucket(), await createDatabase(), await findPostgres()];
  await database.query(`DO $$ BEGIN CREATE ROLE ${READER}; EXCEPTION WHEN duplicate_object THEN NULL; END $$`);
  const files = folderPlace(home, "bucket");
  for (const [key, body] of Object.entries(await files.read())) await bucket.put(key, body);
  const dump = join(home, "postgres.sql");
  const client = (program, ...args) => execFileSync(join(bin, program), [database.url, "--file", dump, ...args]);
  if (readdirSync(home).includes("postgres.sql")) client("psql", "-qX", "-v", "ON_ERROR_STOP=1");

  const { endpoint, accessKeyId, secretAccessKey } = bucket.settings;
  const environment = {
    BUCKET: bucket.name,
    ENDPOINT: endpoint,
    KEY: accessKeyId,
    SECRET: secretAccessKey,
    DATABASE: database.url,
  };
  const connectors = atFixedPlaces({
    [`${endpoint}/${bucket.name}`]: "http://127.0.0.1:9000/landing",
    [`:${new URL(database.url).port}/${database.name}`]: ":5432/shares",
  });
  const options = { config: join(home, "freshet.yaml"), environment, actor: "release", now: () => MADE_AT };
  return {
    home,
    database,
    engine: () => new Engine(connectors, options),
    tokens: () => new TokenKeeper(connectors, options),
    recipients: () => new RecipientKeeper(connectors, options),
    dump: () => client("pg_dump"),
    mart: (sql) => queryFile(join(home, "mart.duckdb"), sql, "READ_WRITE"),
    async put(contents) {
      for (const [key, body] of Object.entries(contents))
        await Promise.all([files.put(key, body), bucket.put(key, body)]);
    },
  };
}

/** Test servers have another port each time, which would rightly be a change of place. */
function atFixedPlaces(renames) {
  const fixed = (place) => Object.entries(renames).reduce((text, [from, to]) => text.replace(from, to), place);
  const pinned = (role) =>
    role && {
      ...role,
      resolve(...args) {
        const spec = role.resolve(...args);
        return { ...spec, locate: (name) => ({ ...spec.locate(name), place: fixed(spec.locate(name).place) }) };
      },
    };
  return Object.fromEntries(
    Object.entries(CONNECTORS).map(([type, { source, share }]) => [
      type,
      { source: pinned(source), share: pinned(share) },
    ]),
  );
}

export function requireSuccess({ runs }) {
  const failed = runs.find(({ status }) => status !== "succeeded");
  if (failed) throw new Error(JSON.stringify(failed));
  return runs;
}

/** Gives the folder of a project that this version has made. */
export async function makeRelease() {
  const home = scratchFolder();
  const project = await openProject(home);
  const config = join(home, "freshet.yaml");
  writeFileSync(config, CONFIG);
  await project.mart(
    `CREATE TABLE facts AS SELECT 1 AS id, DATE '2026-09-01' AS placed; CREATE VIEW recent AS FROM facts`,
  );
  await project.put(ordersOf(1, "1,1,EU,1.50,false", "2,1,EU,2.50,false", "3,1,US,3.50,false"));
  requireSuccess(await project.engine().run());

  await project.mart("INSERT INTO facts VALUES (2, DATE '2026-09-02')");
  await project.put(ordersOf(2, "2,5,EU,2.50,true", "4,1,EU,4.50,false"));
  requireSuccess(await project.engine().run());
  requireSuccess(await project.engine().backfill({}));
  const fromFiles = { transfers: ["duckdb", "postgres", "delta", "mirror"] };
  await project.put(ordersOf(2, "2,5,EU,2.50,true", "4,2,EU,4.75,false"));
  requireSuccess(await project.engine().backfill(fromFiles, { range: { from: "2026-09-02", to: "2026-09-02" } }));

  const edited = parse(readFileSync(config, "utf8"));
  edited.transfers.duckdb.entities.flagged.version = "2";
  writeFileSync(config, stringify(edited));
  await project.engine().flag({ entities: ["flagged"] });
  // It opens nothing but this project.
  writeFileSync(join(home, "token.txt"), project.tokens().add("reader", "viewer").token);
  project.recipients().add("acme", { share: "delta", endpoint: "http://127.0.0.1:8470/delta-sharing" });
  project.dump();
  // Its free pages have paths of the machine that made it.
  new Sqlite(join(home, ".freshet/state.db")).exec("VACUUM").close();
  return home;
}
