import { identifier } from "../../src/workbench/sql/sql.js";
import type { Session } from "./session.js";
import { pgLiteral } from "./sql.js";

export interface Comment {
  /** Null for the table or the view itself. */
  readonly column: string | null;
  readonly text: string;
}

export function commentsOn(session: Session, oid: number): Promise<Comment[]> {
  return session.query<Comment>(
    `SELECT attname AS column, description AS text
     FROM pg_description LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
     WHERE classoid = 'pg_class'::regclass AND objoid = $1`,
    oid,
  );
}

export function commenting(kind: "TABLE" | "VIEW", sql: string, comments: readonly Comment[]): string[] {
  return comments.map(({ column, text }) => {
    const object = column === null ? `${kind} ${sql}` : `COLUMN ${sql}.${identifier(column)}`;
    return `COMMENT ON ${object} IS ${pgLiteral(text)}`;
  });
}
