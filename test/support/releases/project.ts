// A project that can be saved as a release fixture and opened again: a folder, and the servers that its config names.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { CONNECTORS } from "../../../src/connectors.js";
import { RecipientKeeper } from "../../../src/engine/access/sharing/recipients.js";
import { TokenKeeper } from "../../../src/engine/access/tokens.js";
import { Engine } from "../../../src/engine/engine.js";
import { queryFile } from "../duckdb-file.js";
import { createBucket } from "../minio.js";
import { CHECKOUT } from "../peers.js";
import { createDatabase } from "../postgres/database.js";
import { findPostgres } from "../postgres/server.js";
import { scratchFolder } from "../stores.js";
import { restoreBucket, saveBucket } from "./bucket-dump.js";
import { withFixedIdentities } from "./identities.js";
import { openSnowflake } from "./snowflake-dump.js";

export const RELEASES = join(CHECKOUT, "test/releases");
export const MADE_AT = Date.parse("2026-09-10T12:00:00Z");
export const READER = "release_reader";

/** Stands for the project's folder in a saved state, which names a paused backfill's files by their full paths. */
const HOME = "/saved-project-folder";

export const ordersOf = (day, ...rows) => ({
  [`orders/dt=2026-09-0${day}/a.csv`]: `id,seen,region,amount,gone\n${rows.map((row) => `${row}\n`).join("")}`,
});

/** The archives of one fixture, such as `-shares`, from every version that has it. */
export const archivesOf = (suffix) =>
  readdirSync(RELEASES).filter((name) => name.replace(/^\d+\.\d+\.\d+/, "") === `${suffix}.tar.gz`);

export async function createReleaseProject(config) {
  const home = scratchFolder();
  writeFileSync(join(home, "freshet.yaml"), config);
  return openProject(home);
}

export async function openArchive(archive) {
  const home = scratchFolder();
  execFileSync("tar", ["-xzf", join(RELEASES, archive), "-C", home]);
  replaceInState(home, HOME, home);
  return openProject(home);
}

/** Starts new servers for a project's folder, and fills them from `bucket/`, `postgres.sql` and `snowflake.sql`. */
async function openProject(home) {
  const [bucket, database, { bin }] = [await createBucket(), await createDatabase(), await findPostgres()];
  await database.query(
    `DO $$ BEGIN CREATE ROLE ${READER}; EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL; END $$`,
  );
  await restoreBucket(bucket, home);
  const dump = join(home, "postgres.sql");
  const client = (program, ...args) => execFileSync(join(bin, program), [database.url, "--file", dump, ...args]);
  if (existsSync(dump)) client("psql", "-qX", "-v", "ON_ERROR_STOP=1");
  const snowflake = await openSnowflake(join(home, "snowflake.sql"));

  const { endpoint, accessKeyId, secretAccessKey } = bucket.settings;
  const environment = {
    BUCKET: bucket.name,
    ENDPOINT: endpoint,
    KEY: accessKeyId,
    SECRET: secretAccessKey,
    DATABASE: database.url,
    SNOWFLAKE_URL: snowflake.asShare.accessUrl,
    SNOWFLAKE_KEY: snowflake.asShare.privateKey,
  };
  const fixed = (connectors) => withFixedIdentities(connectors, { bucket, database });
  const options = { config: join(home, "freshet.yaml"), environment, actor: "release", now: () => MADE_AT };
  const engine = (connectors = CONNECTORS) => new Engine(fixed(connectors), options);
  return {
    home,
    bucket,
    database,
    snowflake,
    engine,
    tokens: () => new TokenKeeper(fixed(CONNECTORS), options),
    recipients: () => new RecipientKeeper(fixed(CONNECTORS), options),
    mart: (sql) => queryFile(join(home, "mart.duckdb"), sql, "READ_WRITE"),
    async put(contents, modified?: number) {
      for (const [key, body] of Object.entries(contents))
        await bucket.put(key, body, { modified: modified && new Date(modified) });
    },
    /** Each entity's error, or each of its reasons for a backfill as `[entity, code, onNextRun]`. */
    recommended: async () =>
      (await engine().status()).transfers.flatMap(({ entities }) =>
        entities.flatMap(
          ({ name, backfill, error }) => error ?? backfill.reasons.map(({ code }) => [name, code, backfill.onNextRun]),
        ),
      ),
    async save(archive) {
      await saveBucket(bucket, home);
      client("pg_dump");
      await snowflake.save();
      replaceInState(home, home, HOME);
      execFileSync("tar", ["-czf", archive, "--owner=0", "--group=0", "--numeric-owner", "-C", home, "."]);
    },
  };
}

/** Replaces a text in every column of the state, and clears the free pages that may still have it. */
function replaceInState(home, from, to) {
  const state = new Sqlite(join(home, ".freshet/state.db"));
  const columns = state.prepare(
    `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'TEXT'`,
  );
  for (const [table, column] of columns.raw().all()) {
    const update = `UPDATE "${table}" SET "${column}" = replace("${column}", @from, @to) WHERE instr("${column}", @from)`;
    state.prepare(update).run({ from, to });
  }
  state.exec("VACUUM").close();
}

export function requireSuccess({ runs }) {
  const failed = runs.find(({ status }) => status !== "succeeded");
  if (failed) throw new Error(JSON.stringify(failed));
  return runs;
}
