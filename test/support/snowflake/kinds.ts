import { identifier, targetName } from "../../../connectors/snowflake/names.js";
import { openShare } from "../open-tables.js";
import { IS_QUICK } from "../sample-settings.js";
import { scratchFolder } from "../stores.js";
import type { ShareKind, SharePlace } from "../table-shares.js";
import type { WarehouseKind } from "../warehouse.js";
import { createDatabase, liveAccount, standInDatabase, type TestDatabase } from "./database.js";

function anyDatabase(): Promise<TestDatabase> {
  const live = liveAccount();
  return live ? createDatabase(live) : standInDatabase();
}

/** A name that needs no quotes, as it would be typed. */
const typed = (name: string) => (/^[A-Z_][A-Z\d_$]*$/.test(name) ? name.toLowerCase() : name);

export function placeIn(database: TestDatabase, settings = {}): SharePlace {
  const names = async (statement: string) => (await database.query(statement)).map(({ name }) => String(name));
  const tablesIn = (schema: string) => names(`SHOW OBJECTS IN SCHEMA ${database.name}.${identifier(schema)}`);
  return {
    open: (signal) => openShare({ ...database.asShare, ...settings }, scratchFolder(), signal),
    tables: async () => (await tablesIn("PUBLIC")).map(typed),
    async read(target) {
      const { columns, rows } = await database.read(target);
      return rows.map((row) => Object.fromEntries(columns.map((name, at) => [typed(name), row[at]])));
    },
    tamper: (target, sql) => database.execute(sql.replaceAll("{}", identifier(targetName(target)))),
    async footprint() {
      const found = [];
      for (const schema of await names(`SHOW SCHEMAS IN DATABASE ${database.name}`)) {
        found.push(schema, ...(await tablesIn(schema)).map((table) => `${schema}.${table}`));
      }
      return found;
    },
  };
}

export const SNOWFLAKE: WarehouseKind = { name: "snowflake", available: !IS_QUICK, create: anyDatabase };

export const SNOWFLAKE_SHARE: ShareKind & { readonly respells: Record<string, string> } = {
  name: "snowflake",
  available: true,
  // A VARIANT keeps JSON's value, and not its spacing, key order or trailing zeros.
  respells: { '{"b": 1.10, "a": [12345678901234567890123]}': '{"a":[12345678901234567890123],"b":1.1}' },
  place: async () => placeIn(await anyDatabase()),
};
