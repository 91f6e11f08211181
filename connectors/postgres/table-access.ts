import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Readers } from "../../src/ports/table-share.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { type GrantRecord, THE_SCHEMA } from "./grant-record.js";
import { type Grantee, needsSchema, rolesSql, schemaGrantees, tableGrantees } from "./grantees.js";
import { advisoryLock } from "./locks.js";
import { type Name, shown } from "./names.js";
import { granting, grantsOn } from "./privileges.js";
import type { Session } from "./session.js";
import { qualified } from "./sql.js";

const oidsOf = (grantees: readonly Grantee[]): number[] => grantees.map(({ oid }) => oid);
const rolesOf = (grantees: readonly Grantee[]): string[] => grantees.map(({ role }) => role);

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

  /**
   * Starts an empty record for a table that is new to Freshet. Any grant that it already has was made by someone else.
   */
  async begin(): Promise<void> {
    await this.#record.forget(this.#session, this.#table, "all");
    await this.#record.add(this.#session, this.#table, [null]);
  }

  /** Lets `grantTo` read. It writes nothing if they already can. */
  async grant(): Promise<void> {
    const session = this.#session;
    const held = rolesOf((await this.#settle()).all);
    const lacking = this.#grantTo.filter((role) => !held.includes(role));
    if (lacking.length > 0) {
      await session.run(`GRANT SELECT ON ${qualified(this.#table)} TO ${rolesSql(lacking)}`);
      const given = (await tableGrantees(session, this.#table)).filter(({ role }) => lacking.includes(role));
      await this.#record.add(session, this.#table, oidsOf(given));
    }
    if (lacking.length > 0 || (await this.#rolesWithoutUsage()).length > 0) await this.#grantUsage();
  }

  /** Revokes Freshet's grants on the table from all roles but those in `keep`. */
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

    // A REVOKE by a role that lacks the right only warns, so its effect is checked.
    if ((await tableGrantees(session, this.#table)).some(({ oid, plain }) => plain && oidsOf(leaving).includes(oid))) {
      const problem = `The role in url may not take back its grants on ${shown(this.#table)}.`;
      throw new FreshetError("accessDenied", problem, `Have the table's owner run \`${statement}\`.`);
    }
    await this.#record.forget(session, this.#table, oidsOf(leaving));
  }

  /**
   * Revokes the USAGE on the schema that Freshet granted, except from the roles in `keep` and any that can still use
   * something there.
   */
  async revokeSchema(keep: readonly string[]): Promise<void> {
    const session = this.#session;
    const { schema } = this.#schema;
    await session.run(advisoryLock(["schema", schema]));
    const recorded = (await this.#record.of(session, this.#schema)) ?? [];
    const staying: number[] = [];
    for (const grantee of await schemaGrantees(session, schema)) {
      if (!grantee.plain || !recorded.includes(grantee.oid)) continue;
      if (keep.includes(grantee.role) || (await needsSchema(session, schema, grantee))) staying.push(grantee.oid);
      else await session.run(`REVOKE USAGE ON SCHEMA ${identifier(schema)} FROM ${identifier(grantee.role)}`);
    }
    const gone = recorded.filter((oid) => !staying.includes(oid));
    await this.#record.forget(session, this.#schema, gone);
  }

  /**
   * Forgets Freshet's grants to roles that also have someone else's. A swap makes the owner the grantor of all, so the
   * two would merge, and the result counts as the other's.
   */
  async beforeSwitch(): Promise<void> {
    const doubled = (await this.#settle()).ours.filter(({ special }) => special);
    await this.#record.forget(this.#session, this.#table, oidsOf(doubled));
  }

  async readers(): Promise<Readers> {
    const { all, ours } = await this.#grantees();
    const spelled = (grantees: readonly Grantee[]): string[] => rolesOf(grantees).map((role) => `role ${role}`);
    return { granted: spelled(ours), others: spelled(all.filter((one) => one.special || !ours.includes(one))) };
  }

  /** Where there is no record yet, the plain grants of the roles in `grantTo` are taken for Freshet's. */
  async #grantees(): Promise<{ all: Grantee[]; ours: Grantee[]; recorded: number[] | undefined }> {
    const recorded = await this.#record.of(this.#session, this.#table);
    const all = await tableGrantees(this.#session, this.#table);
    const ours = all.filter(
      ({ oid, role, plain }) => plain && (recorded?.includes(oid) ?? this.#grantTo.includes(role)),
    );
    return { all, ours, recorded };
  }

  /**
   * Starts the record if there is none, and removes from it the grants that others have since revoked or taken over.
   */
  async #settle(): Promise<{ all: Grantee[]; ours: Grantee[] }> {
    const session = this.#session;
    const { all, ours, recorded } = await this.#grantees();
    if (recorded) {
      const stale = recorded.filter((oid) => !oidsOf(ours).includes(oid));
      await this.#record.forget(session, this.#table, stale);
      return { all, ours };
    }
    await this.#record.prepare(session);
    await this.#record.add(session, this.#table, [null, ...oidsOf(ours)]);
    const inside = await schemaGrantees(session, this.#table.schema);
    const admitted = inside.filter(({ oid, plain }) => plain && oidsOf(ours).includes(oid));
    await this.#record.add(session, this.#schema, oidsOf(admitted));
    return { all, ours };
  }

  /**
   * Grants USAGE on the schema. It takes a lock, since two changes to one schema's grants at once would fail, and
   * checks the result, since a GRANT without the right only warns.
   */
  async #grantUsage(): Promise<void> {
    const session = this.#session;
    const { schema } = this.#schema;
    await session.run(advisoryLock(["schema", schema]));
    const outside = await this.#rolesWithoutUsage();
    if (outside.length === 0) return;
    const usage = `GRANT USAGE ON SCHEMA ${identifier(schema)} TO ${rolesSql(outside)}`;
    await session.run(usage);
    if ((await this.#rolesWithoutUsage()).length > 0) {
      const problem = `The role in url may not let ${rolesSql(outside)} into the schema ${quoted(schema)}.`;
      throw new FreshetError("accessDenied", problem, `Have the schema's owner run \`${usage}\`.`);
    }
    const admitted = (await schemaGrantees(session, schema)).filter(({ role }) => outside.includes(role));
    await this.#record.add(session, this.#schema, oidsOf(admitted));
  }

  async #rolesWithoutUsage(): Promise<string[]> {
    const sql = "SELECT role FROM unnest($1::text[]) AS role WHERE NOT has_schema_privilege(role, $2::text, 'USAGE')";
    const rows = await this.#session.query<{ role: string }>(sql, this.#grantTo, this.#schema.schema);
    return rows.map(({ role }) => role);
  }
}
