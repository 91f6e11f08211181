import { FreshetError } from "../../src/domain/errors.js";
import type { Relation } from "./catalog.js";
import { type Comment, commenting, commentsOn } from "./comments.js";
import { serverSays, sqlState } from "./failures.js";
import { shown } from "./names.js";
import { type Grant, granting, grantsOn, revokeAll } from "./privileges.js";
import type { Session } from "./session.js";

/** The SQLSTATE with which CREATE OR REPLACE VIEW refuses to change a column's type. */
const COLUMNS_DIFFER = "42P16";

/** A view, plain or materialized, that reads a table directly or through others. */
export interface DependentView {
  readonly oid: number;
  readonly sql: string;
  readonly owner: string;
  /** What follows its name in CREATE VIEW. */
  readonly definition: string;
  readonly isDirect: boolean;
  /** A plain view that this role may replace. */
  readonly isOurs: boolean;
  /** It has a trigger, a rule or a default, which a new view would lack. */
  readonly hasExtras: boolean;
}

/** A view that has been dropped, with all that is needed to make it again. */
export interface DroppedView extends DependentView {
  readonly grants: readonly Grant[];
  readonly comments: readonly Comment[];
}

/**
 * The views that depend on a table, each after those that it reads. With `columns`, only the views that read one of
 * those, and the views above them. Call it, and the rest of this module, within `withFullNames`.
 */
export function viewsOn(session: Session, oid: number, columns?: readonly string[]): Promise<DependentView[]> {
  return session.query<DependentView>(
    `WITH RECURSIVE above(oid, depth) AS (
       SELECT $1::oid, 0
       UNION
       SELECT r.ev_class, depth + 1 FROM above
       JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = above.oid AND d.classid = 'pg_rewrite'::regclass
       JOIN pg_rewrite r ON r.oid = d.objid AND r.ev_type = '1' AND r.ev_class <> above.oid
       WHERE depth < 100 AND (depth > 0 OR $2::text[] IS NULL OR d.refobjsubid IN
         (SELECT attnum FROM pg_attribute WHERE attrelid = $1 AND attname = ANY ($2)))
     )
     SELECT c.oid, c.oid::regclass::text AS sql, relowner::regrole::text AS owner, nearest = 1 AS "isDirect",
            concat('WITH (' || array_to_string(reloptions, ', ') || ') ', 'AS ', rtrim(pg_get_viewdef(c.oid), ';'))
              AS definition,
            relkind = 'v' AND relpersistence <> 't' AND pg_has_role(relowner, 'USAGE')
              AND has_schema_privilege(relnamespace, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE') AS "isOurs",
            EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid) OR EXISTS (SELECT FROM pg_attrdef WHERE adrelid = c.oid)
              OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type <> '1') AS "hasExtras"
     FROM (SELECT oid, min(depth) AS nearest, max(depth) AS farthest FROM above WHERE depth > 0 GROUP BY oid) found
     JOIN pg_class c USING (oid) ORDER BY farthest, c.oid`,
    oid,
    columns,
  );
}

/**
 * Statements that lock views, outermost first, in the order that a reader does. They use ALTER VIEW, since LOCK TABLE
 * would also lock every other table that a view reads.
 */
export function viewLocks(views: readonly DependentView[]): string[] {
  return views.flatMap(({ sql, owner, isOurs }) => (isOurs ? [`ALTER VIEW ${sql} OWNER TO ${owner}`] : [])).reverse();
}

/**
 * Points views at the table that has taken the name of the one that they read. A view is replaced in place if it can
 * be, and otherwise dropped and made again.
 */
export async function rebindViews(session: Session, table: Relation, views: readonly DependentView[]): Promise<void> {
  const dropped = new Map<number, DroppedView>();
  for (const view of views) {
    if (!dropped.has(view.oid) && view.isDirect) {
      const replace = (): Promise<void> => session.run(`CREATE OR REPLACE VIEW ${view.sql} ${view.definition}`);
      const isRetyped = (error: unknown): boolean => sqlState(error) === COLUMNS_DIFFER;
      if (await naming(table, view, session.attempt(replace, isRetyped))) continue;
      const above = new Set((await viewsOn(session, view.oid)).map(({ oid }) => oid));
      const toDrop = views.filter(({ oid }) => oid === view.oid || above.has(oid));
      for (const one of await dropViews(session, table, toDrop)) dropped.set(one.oid, one);
    }
    const saved = dropped.get(view.oid);
    if (saved) await createView(session, table, saved);
  }
}

export async function dropViews(
  session: Session,
  table: Relation,
  views: readonly DependentView[],
): Promise<DroppedView[]> {
  const dropped: DroppedView[] = [];
  for (const view of views.toReversed()) {
    if (!view.isOurs) {
      throw refusal(table, view, "it is materialized or temporary, or the role in url may not replace it");
    }
    if (view.hasExtras) throw refusal(table, view, "it would lose its triggers, rules or defaults");
    dropped.unshift({
      ...view,
      grants: await grantsOn(session, view.sql),
      comments: await commentsOn(session, view.oid),
    });
    await naming(table, view, session.run(`DROP VIEW ${view.sql}`));
  }
  return dropped;
}

export async function createView(session: Session, table: Relation, view: DroppedView): Promise<void> {
  const { sql, definition, owner, grants, comments } = view;
  await naming(table, view, session.run(`CREATE VIEW ${sql} ${definition}`));
  await revokeAll(session, sql);
  const rest = [`ALTER VIEW ${sql} OWNER TO ${owner}`, ...granting(sql, grants), ...commenting("VIEW", sql, comments)];
  await naming(table, view, session.run(...rest));
}

function naming<Result>(table: Relation, view: DependentView, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => {
    throw /^(42|22|2B|0A)/.test(sqlState(error) ?? "") ? refusal(table, view, serverSays(error), error) : error;
  });
}

function refusal(table: Relation, view: DependentView, reason: string, cause?: unknown): FreshetError {
  const problem = `The view ${view.sql} depends on ${shown(table.name)}, and can't follow its new columns`;
  const nextStep = "Nothing was changed. Change or drop the view, and run again.";
  return new FreshetError("schema", `${problem}: ${reason}.`, nextStep, {
    cause,
    alertText: `${problem}. ${nextStep}`,
  });
}
