import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import type { Relation } from "./catalog.js";
import { serverSays, sqlState } from "./failures.js";
import { shown } from "./names.js";
import type { Session } from "./session.js";

/**
 * The SQLSTATEs for an index whose column has gone, or whose new type lacks the operator, function or collation that it
 * needs.
 */
const NO_LONGER_FITS = ["42703", "42704", "42883", "42804", "42846", "42P17"];

export interface Index {
  readonly oid: number;
  readonly name: string;
  readonly isValid: boolean;
  readonly isUnique: boolean;
  /** Its definition from USING on. */
  readonly method: string;
  /** The primary key, unique or exclusion constraint that it serves. */
  readonly constraint: string | null;
}

/** Call it, and `copyIndexes`, within `withFullNames`. */
export function indexesOf(session: Session, { oid }: Relation): Promise<Index[]> {
  return session.query<Index>(
    `SELECT c.oid, relname AS name, indisvalid AS "isValid", indisunique AS "isUnique",
            pg_get_constraintdef(k.oid) AS constraint,
            substr(pg_get_indexdef(c.oid), 1 + length(format('CREATE %sINDEX %I ON %s ',
              CASE WHEN indisunique THEN 'UNIQUE ' END, relname, indrelid::regclass))) AS method
     FROM pg_index JOIN pg_class c ON c.oid = indexrelid
     LEFT JOIN pg_constraint k ON conindid = c.oid AND conrelid = indrelid AND contype IN ('p', 'u', 'x')
     WHERE indrelid = $1 ORDER BY c.oid`,
    oid,
  );
}

/**
 * Builds on `next`, under temporary names, those of the live table's indexes that its columns allow, and returns them.
 */
export async function copyIndexes(
  session: Session,
  live: Relation,
  next: Relation,
  indexes: readonly Index[],
): Promise<Index[]> {
  const copied: Index[] = [];
  for (const index of indexes.filter(({ isValid }) => isValid)) {
    const name = temporaryName(index, "new");
    const sql = index.constraint
      ? `ALTER TABLE ${next.sql} ADD CONSTRAINT ${name} ${index.constraint}`
      : `CREATE ${index.isUnique ? "UNIQUE " : ""}INDEX ${name} ON ${next.sql} ${index.method}`;
    const isMisfit = (error: unknown): boolean => NO_LONGER_FITS.includes(sqlState(error) ?? "");
    try {
      if (await session.attempt(() => session.run(sql), isMisfit)) copied.push(index);
    } catch (cause) {
      if (!/^(22|23|54)/.test(sqlState(cause) ?? "")) throw cause;
      const reason = serverSays(cause).replaceAll(name, index.name);
      const problem = `The index ${quoted(index.name)} of ${shown(live.name)} can't hold the new rows`;
      const nextStep = "Nothing was changed. Drop the index or correct the data.";
      throw new FreshetError("schema", `${problem}: ${reason}.`, nextStep, {
        cause,
        alertText: `${problem}. ${nextStep}`,
      });
    }
  }
  return copied;
}

/** Statements that rename the old table's indexes, to free their names for the new table's. */
export function retiringNames(schema: string, indexes: readonly Index[]): string[] {
  return indexes.map(
    (index) => `ALTER INDEX ${identifier(schema)}.${identifier(index.name)} RENAME TO ${temporaryName(index, "old")}`,
  );
}

export function takingNames(schema: string, copied: readonly Index[]): string[] {
  return copied.map(
    (index) => `ALTER INDEX ${identifier(schema)}.${temporaryName(index, "new")} RENAME TO ${identifier(index.name)}`,
  );
}

/**
 * Statements that drop the old table's indexes. A previous generation needs none: if it is restored, it gets those of
 * the table that it replaces.
 */
export function droppingRetired(old: Relation, indexes: readonly Index[]): string[] {
  return indexes.map((index) =>
    index.constraint
      ? `ALTER TABLE ${old.sql} DROP CONSTRAINT ${temporaryName(index, "old")}`
      : `DROP INDEX ${identifier(old.name.schema)}.${temporaryName(index, "old")}`,
  );
}

function temporaryName({ oid }: Index, age: "old" | "new"): string {
  return `_freshet_${age}_${oid}`;
}
