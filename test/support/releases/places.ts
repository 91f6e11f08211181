// The sources and the shares that the fixtures `-shares` and `-unfinished` have, and how a consumer reads each share.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parquet } from "../../../src/workbench/sql/sql.js";
import { queryFile } from "../duckdb-file.js";
import { bucketPlace, folderPlace } from "../places.js";
import { scratchFolder } from "../stores.js";
import { READER } from "./project.js";
import { SNOWFLAKE_SETTINGS } from "./snowflake-dump.js";

export const TABLE_SHARES = ["duckdb", "postgres", "delta", "deltaS3", "snowflake"];

const S3 = `type: s3, bucket: "\${BUCKET}", endpoint: "\${ENDPOINT}", accessKeyId: "\${KEY}", secretAccessKey: "\${SECRET}"`;

export const PLACES = `
sources:
  landing: { ${S3}, prefix: landing/, ttl: 5d }
  duckdbMart: { type: duckdb, path: ./mart.duckdb }
  postgresMart: { type: postgres, url: "\${DATABASE}" }
  snowflakeMart: { ${SNOWFLAKE_SETTINGS} }
shares:
  duckdb: { type: duckdb, path: ./share.duckdb }
  postgres: { type: postgres, url: "\${DATABASE}", schema: acme, grantTo: [${READER}] }
  delta: { type: delta, store: { type: local, path: ./lake } }
  deltaS3: { type: delta, store: { ${S3}, prefix: lake/ } }
  snowflake: { ${SNOWFLAKE_SETTINGS}, schema: ACME, share: ACME, accounts: [ORG.ACME] }
  bucket: { ${S3}, prefix: files/ }
  folder: { type: local, path: ./folder }
datasets:
  files: { location: orders/, partition: { path: dt=YYYY-MM-DD } }
  merged: { use: files, primaryKeys: [id], cursor: seen, deleteFlags: [gone], select: [id, amount], where: { region: [EU] } }
  unloaded: { location: facts, cursor: placed, select: [id, amount], where: { region: [EU] } }
`;

export const inLanding = (files) =>
  Object.fromEntries(Object.entries(files).map(([key, body]) => [`landing/${key}`, body]));

/** A table or an unload as `id:amount id:amount`, in order. */
export async function amountsIn(project, share, target) {
  const pairs = (table) => `SELECT CAST(id AS VARCHAR) AS "id", CAST(amount AS VARCHAR) AS "amount" FROM ${table}`;
  const inFiles = async (files) => queryFile(join(project.home, "mart.duckdb"), pairs(parquet(files)));
  const readers = {
    duckdb: () => queryFile(join(project.home, "share.duckdb"), pairs(target)),
    postgres: () => project.database.query(pairs(`acme.${target}`)),
    snowflake: () => project.snowflake.query(pairs(`ACME.${target}`)),
    delta: async () => inFiles(await deltaFiles(join(project.home, "lake"), target)),
    deltaS3: async () => inFiles(await deltaFiles(await download(project, "lake/", target), target)),
    folder: () => inFiles(partsIn(join(project.home, "folder", target))),
    bucket: async () => inFiles(partsIn(await download(project, "files/", target))),
  };
  const rows = await readers[share]();
  return rows
    .map(({ id, amount }) => `${id}:${Number(amount)}`)
    .sort()
    .join(" ");
}

/** The files of a mirror in the bucket, by key. */
export async function mirrored({ bucket }, target) {
  return (await bucketPlace("files/", bucket)).read(`${target}/`);
}

function partsIn(folder) {
  return readdirSync(folder, { recursive: true }).flatMap((name) =>
    name.endsWith(".parquet") ? join(folder, name) : [],
  );
}

async function download({ bucket }, root, target) {
  const folder = scratchFolder();
  for (const key of await bucket.keys(`${root}${target}/`))
    await folderPlace(folder, "").put(key.slice(root.length), await bucket.get(key));
  return folder;
}

/** The data files that a Delta table's commits leave. These tables are too young to have lost a commit to clean-up. */
async function deltaFiles(root, target) {
  const live = new Set();
  for (const [name, text] of Object.entries(await folderPlace(root, target).read("_delta_log"))) {
    if (!/^\d+\.json$/.test(name)) continue;
    for (const { add, remove } of text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))) {
      if (add) live.add(add.path);
      if (remove) live.delete(remove.path);
    }
  }
  return [...live].map((path) => join(root, target, path));
}
