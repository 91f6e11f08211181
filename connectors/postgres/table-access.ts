import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Readers } from "../../src/ports/table-share.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { type GrantRecord, THE_SCHEMA } from "./grant-record.js";
import { type Grantee, needsSchema, rolesSql, schemaHolders, tableHolders } from "./grantees.js";
import { advisoryLock } from "./locks.js";
import { type Name, shown } from "./names.js";
import { granting, grantsOn } from "./privileges.js";
import type { Session } from "./session.js";
import { qualified } from "./sql.js";

const oidsOf = (holders: readonly Grantee[]): number[] => holders.map(({ oid }) => oid);
const rolesOf = (holders: readonly Grantee[]): string[] => holders.map(({ role }) => role);

/** The grants on one live table and on its schema. Whatever changes them runs under the table's writer lock. */
export class TableAccess {
  readonly #session: Session;
  readonly #record: GrantRecord;
  readonly #table: Name;
  readonly #schema: Name;
  readonly #grantTo: readonly string[];

  constructor(session: Session, record: GrantRecord, table: Name, grantTo: readonly string[]) {
    this.#session = session;
    this.#record = record;
    this.#table = table;
    this.#schema = { schema: table.schema, table: THE_SCHEMA };
    this.#grantTo = grantTo;
  }

  /** For a table that Freshet didn't have until now. Whatever it is granted already is someone else's doing. */
  async begin(): Promise<void> {
    await this.#record.forget(this.#session, this.#table, "all");
    await this.#record.add(this.#session, this.#table, [null]);
  }

  /** Lets `grantTo` read. It writes nothing if they already can. */
  async grant(): Promise<void> {
    const session = this.#session;
    const held = rolesOf((await this.#settle()).all);
    const blind = this.#grantTo.filter((role) => !held.includes(role));
    if (blind.length > 0) {
      await session.run(`GRANT SELECT ON ${qualified(this.#table)} TO ${rolesSql(blind)}`);
      const given = (await tableHolders(session, this.#table)).filter(({ role }) => blind.includes(role));
      await this.#record.add(session, this.#table, oidsOf(given));
    }
    if (blind.length > 0 || (await this.#shutOut()).length > 0) await this.#letIn();
  }

  /** From all but the roles to `keep`. */
  async revokeTable(keep: readonly string[]): Promise<void> {
    const session = this.#session;
    const sql = qualified(this.#table);
    const leaving = (await this.#settle()).ours.filter(({ role }) => !keep.includes(role));
    if (leaving.length === 0) return;
    // Revoking on a table also revokes on its columns, where Freshet grants nothing.
    const onColumns = async (): Promise<string[]> =>
      granting(
        sql,
        (await grantsOn(session, sql)).filter(({ column }) => column !== null),
      );
    const before = await onColumns();
    const statement = `REVOKE SELECT ON ${sql} FROM ${rolesSql(rolesOf(leaving))}`;
    await session.run(statement);
    const after = await onColumns();
    await session.run(...before.filter((grant) => !after.includes(grant)));

    // A role that may not revoke is only warned.
    if ((await tableHolders(session, this.#table)).some(({ oid, plain }) => plain && oidsOf(leaving).includes(oid))) {
      const problem = `The role in url may not take back its grants on ${shown(this.#table)}.`;
      throw new FreshetError("accessDenied", problem, `Have the table's owner run \`${statement}\`.`);
    }
    await this.#record.forget(session, this.#table, oidsOf(leaving));
  }

  /** From those that Freshet let in, but for the roles to `keep` and any that can still use something there. */
  async revokeSchema(keep: readonly string[]): Promise<void> {
    const session = this.#session;
    const { schema } = this.#schema;
    await session.run(advisoryLock(["schema", schema]));
    const recorded = (await this.#record.of(session, this.#schema)) ?? [];
    const staying: number[] = [];
    for (const holder of await schemaHolders(session, schema)) {
      if (!holder.plain || !recorded.includes(holder.oid)) continue;
      if (keep.includes(holder.role) || (await needsSchema(session, schema, holder))) staying.push(holder.oid);
      else await session.run(`REVOKE USAGE ON SCHEMA ${identifier(schema)} FROM ${identifier(holder.role)}`);
    }
    const gone = recorded.filter((oid) => !staying.includes(oid));
    await this.#record.forget(session, this.#schema, gone);
  }

  /** A swap makes the owner the grantor of all. A grant of Freshet's that then merges with another's counts as theirs. */
  async beforeSwitch(): Promise<void> {
    const doubled = (await this.#settle()).ours.filter(({ special }) => special);
    await this.#record.forget(this.#session, this.#table, oidsOf(doubled));
  }

  async readers(): Promise<Readers> {
    const { all, ours } = await this.#holders();
    const spelled = (holders: readonly Grantee[]): string[] => rolesOf(holders).map((role) => `role ${role}`);
    return { granted: spelled(ours), others: spelled(all.filter((one) => one.special || !ours.includes(one))) };
  }

  /** Where there is no record yet, the plain grants of the roles in `grantTo` are taken for Freshet's. */
  async #holders(): Promise<{ all: Grantee[]; ours: Grantee[]; recorded: number[] | undefined }> {
    const recorded = await this.#record.of(this.#session, this.#table);
    const all = await tableHolders(this.#session, this.#table);
    const ours = all.filter(
      ({ oid, role, plain }) => plain && (recorded?.includes(oid) ?? this.#grantTo.includes(role)),
    );
    return { all, ours, recorded };
  }

  /** Starts the record if there is none, and takes out of it what others have since revoked or made their own. */
  async #settle(): Promise<{ all: Grantee[]; ours: Grantee[] }> {
    const session = this.#session;
    const { all, ours, recorded } = await this.#holders();
    if (recorded) {
      const stale = recorded.filter((oid) => !oidsOf(ours).includes(oid));
      await this.#record.forget(session, this.#table, stale);
      return { all, ours };
    }
    await this.#record.prepare(session);
    await this.#record.add(session, this.#table, [null, ...oidsOf(ours)]);
    const inside = await schemaHolders(session, this.#table.schema);
    const admitted = inside.filter(({ oid, plain }) => plain && oidsOf(ours).includes(oid));
    await this.#record.add(session, this.#schema, oidsOf(admitted));
    return { all, ours };
  }

  /** Two changes to one schema's grants at once would fail. A grant by a role that may not give it only warns. */
  async #letIn(): Promise<void> {
    const session = this.#session;
    const { schema } = this.#schema;
    await session.run(advisoryLock(["schema", schema]));
    const outside = await this.#shutOut();
    if (outside.length === 0) return;
    const usage = `GRANT USAGE ON SCHEMA ${identifier(schema)} TO ${rolesSql(outside)}`;
    await session.run(usage);
    if ((await this.#shutOut()).length > 0) {
      const problem = `The role in url may not let ${rolesSql(outside)} into the schema ${quoted(schema)}.`;
      throw new FreshetError("accessDenied", problem, `Have the schema's owner run \`${usage}\`.`);
    }
    const admitted = (await schemaHolders(session, schema)).filter(({ role }) => outside.includes(role));
    await this.#record.add(session, this.#schema, oidsOf(admitted));
  }

  async #shutOut(): Promise<string[]> {
    const sql = "SELECT role FROM unnest($1::text[]) AS role WHERE NOT has_schema_privilege(role, $2::text, 'USAGE')";
    const rows = await this.#session.query<{ role: string }>(sql, this.#grantTo, this.#schema.schema);
    return rows.map(({ role }) => role);
  }
}
