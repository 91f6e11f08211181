import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { explain, FreshetError } from "../domain/errors.js";

const SCHEMA_FILE = "freshet.schema.json";

const CONFIG = `# yaml-language-server: $schema=./${SCHEMA_FILE}
# Check this file with \`freshet validate\`, and deliver with \`freshet run\`. Relative paths start at its folder.
sources:
  landing:
    type: local                  # or s3, with bucket and prefix
    path: ./landing
    # ttl: 10d                   # how long the source keeps a file

shares:
  customer:
    type: duckdb                 # or local or s3, to deliver the files themselves
    path: ./customer.duckdb

transfers:
  sales:
    source: landing
    share: customer
    # schedule: "*/15 * * * *"   # when \`freshet serve\` runs it
    backfill:
      onChange: recommend        # after an edit below: recommend, pause or auto
      onExpired: ask             # history that the source has expired: ask, drop or keep
    entities:
      orders:
        location: orders/
        globs: ["**/*.csv"]
        primaryKeys: [id]        # leave out to append every row
        cursor: updated_at       # of a key's rows, the highest wins
`;

const SAMPLE = `id,item,amount,updated_at
1,kettle,24.50,2026-01-05 09:30:00
2,teapot,18.00,2026-01-05 11:10:00
1,kettle,22.05,2026-01-06 08:00:00
`;

/** Writes a config that runs as it is, and its schema and a sample file unless those exist. Returns what it wrote. */
export function writeStarter(file: string, schema: object): string[] {
  const path = resolve(file);
  if (existsSync(path)) {
    throw new FreshetError("usage", `${path} exists already.`, "Edit it, or choose another --config.");
  }
  const landing = join(dirname(path), "landing");
  const files = new Map([[path, CONFIG]]);
  const schemaPath = join(dirname(path), SCHEMA_FILE);
  if (!existsSync(schemaPath)) files.set(schemaPath, `${JSON.stringify(schema, null, 2)}\n`);
  if (!existsSync(landing)) files.set(join(landing, "orders", "sample.csv"), SAMPLE);
  for (const [name, text] of files) {
    try {
      mkdirSync(dirname(name), { recursive: true });
      writeFileSync(name, text, { flag: "wx" });
    } catch (error) {
      throw explain(error, `Writing ${name}`);
    }
  }
  return [...files.keys()];
}
