import { randomBytes } from "node:crypto";
import { resolve } from "node:path";
import { onTestFinished } from "vitest";
import { heldColumns } from "../../../connectors/snowflake/catalog.js";
import { asText } from "../../../connectors/snowflake/expressions.js";
import { qualified, settingName, targetName } from "../../../connectors/snowflake/names.js";
import { Session } from "../../../connectors/snowflake/session.js";
import type { Warehouse } from "../warehouse.js";
import { ACCOUNT, StandIn, USER, userKey, WAREHOUSE } from "./server.js";
import { splitStatements } from "./sql-text.js";

export interface TestDatabase extends Warehouse {
  readonly name: string;
  /** Absent on a live account. */
  readonly standIn?: StandIn;
  /** A further session of whoever owns the database. */
  session(): Session;
}

/** The account that the environment names, if it names one. */
export function liveAccount() {
  const variable = (name: string) => process.env[`FRESHET_SNOWFLAKE_${name}`] || undefined;
  if (!variable("ACCOUNT")) return undefined;
  return {
    account: variable("ACCOUNT"),
    username: variable("USERNAME"),
    privateKeyPath: resolve(variable("PRIVATE_KEY_PATH") ?? ""),
    privateKeyPass: variable("PRIVATE_KEY_PASS"),
    role: variable("ROLE") && settingName(variable("ROLE")),
    warehouse: variable("WAREHOUSE") && settingName(variable("WAREHOUSE")),
  };
}

/** A new database on a stand-in of its own. Freshet's role is not the one that `execute` creates things with. */
export async function standInDatabase(): Promise<TestDatabase> {
  const standIn = await StandIn.start();
  onTestFinished(() => standIn.close());
  const signIn = { account: ACCOUNT, username: USER, privateKey: userKey(), warehouse: WAREHOUSE };
  return { standIn, ...(await createDatabase({ ...signIn, accessUrl: standIn.url, role: "FRESHET" }, "OWNER")) };
}

export async function createDatabase(signIn, owner = signIn.role): Promise<TestDatabase> {
  const name = `FRESHET_TEST_${randomBytes(6).toString("hex").toUpperCase()}`;
  const sessionIn = (database: string) => {
    const settings = { ...signIn, role: owner, database, schema: "PUBLIC", timeout: 600_000 };
    const session = new Session(settings, new AbortController().signal);
    onTestFinished(() => session.close());
    return session;
  };
  // Every account has the database SNOWFLAKE. Creating another makes that the session's.
  const own = sessionIn("SNOWFLAKE");
  await own.query(`CREATE DATABASE ${name}`);
  if (!signIn.accessUrl) onTestFinished(async () => void (await own.query(`DROP DATABASE ${name}`)));
  const settings = { type: "snowflake", ...signIn, database: name };
  return {
    name,
    asSource: settings,
    asShare: settings,
    session: () => sessionIn(name),
    query: (sql) => own.query(sql),
    async execute(sql) {
      for (const statement of splitStatements(sql)) await own.query(statement);
    },
    async read(target) {
      const table = { database: name, schema: "PUBLIC", name: targetName(target) };
      const held = await heldColumns(own, table);
      const rows = [];
      await own.stream(`SELECT ${held.map((column) => asText(column))} FROM ${qualified(table)}`, (cells) => {
        rows.push(cells.map((text, at) => text && printed(text, held[at].declared)));
      });
      return { columns: held.map((column) => column.name), rows };
    },
  };
}

/** Numbers and times as DuckDB prints them, so that a test can expect the same of every database. */
function printed(text: string, declared: string): string {
  if (declared === "FLOAT") {
    return /\d/.test(text) ? String(Number(text)).replace(/^-?\d+$/, "$&.0") : text.toLowerCase();
  }
  if (!declared.startsWith("TIME")) return text;
  return text.replace(/\.?0*$/, "") + (/_L?TZ/.test(declared) ? "+00" : "");
}
