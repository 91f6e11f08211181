import { open, rm } from "node:fs/promises";
import { FreshetError } from "../../src/domain/errors.js";
import { checkLoaded } from "../../src/ports/table-share.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { attributesOf, type Relation, withFullNames } from "./catalog.js";
import { commenting, commentsOn } from "./comments.js";
import { createView, dropViews, rebindViews, viewLocks, viewsOn } from "./dependent-views.js";
import { copyIndexes, droppingRetired, indexesOf, retiringNames, takingNames } from "./indexes.js";
import { blockReaders, exclusiveLock, writerLock } from "./locks.js";
import { type Name, shown } from "./names.js";
import { granting, grantsOn, revokeAll } from "./privileges.js";
import { bytesOf, type Session } from "./session.js";
import { qualified } from "./sql.js";
import { deleteRows, dropping, move } from "./tables.js";

/**
 * Replaces the live table's columns and rows with those of `next`, which is dropped or renamed. What was live becomes
 * `keepAs`, in the private schema, readable only by its owner. The tables are swapped if all that depends on the live
 * one can be carried over, and otherwise the live one is refilled.
 */
export async function switchTables(
  session: Session,
  bench: Workbench,
  live: Relation,
  next: Relation,
  keepAs?: Name,
): Promise<void> {
  if (live.kind !== "r") {
    const problem = `${shown(live.name)} is a view, or a partitioned or foreign table, which Freshet doesn't replace.`;
    throw new FreshetError("schema", problem, "Drop or rename it, or give the entity another target.", {
      dataFree: true,
    });
  }
  await session.run(writerLock(live), exclusiveLock(next), ...(keepAs ? [dropping(keepAs)] : []));
  if (await withFullNames(session, () => isSwappable(session, live, next))) {
    await withFullNames(session, () => swap(session, live, next, keepAs));
  } else await refill(session, bench, live, next, keepAs);
}

/**
 * Whether nothing is attached to the live table but grants, comments, indexes, and views that this role may replace.
 */
async function isSwappable(session: Session, live: Relation, next: Relation): Promise<boolean> {
  const views = await viewsOn(session, live.oid);
  if (views.some(({ isDirect, isOurs }) => isDirect && !isOurs)) return false;
  const attached = await session.query(
    `SELECT FROM pg_class c JOIN pg_type t ON t.oid = c.reltype, pg_class next WHERE c.oid = $1 AND next.oid = $2 AND (
       c.relrowsecurity OR c.relreplident <> 'd' OR c.reloptions IS NOT NULL
       OR (c.relowner, c.reltablespace) <> (next.relowner, next.reltablespace)
       OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)
       OR EXISTS (SELECT FROM pg_publication_tables p WHERE (p.schemaname, p.tablename) = ($3, $4))
       OR EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, t.typarray)
                  AND deptype <> 'i')
       OR EXISTS (
         SELECT FROM pg_depend d WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid AND deptype <> 'i'
         AND (classid, objid) NOT IN (
           SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = c.oid
           UNION ALL SELECT 'pg_constraint'::regclass, oid FROM pg_constraint
             WHERE conrelid = c.oid AND contype IN ('p', 'u', 'x', 'n')
           UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM pg_rewrite WHERE ev_type = '1' AND ev_class = ANY ($5))))`,
    live.oid,
    next.oid,
    live.name.schema,
    live.name.table,
    views.map(({ oid }) => oid),
  );
  return attached.length === 0;
}

/** Swaps the tables by renaming. The slow work comes first, so that readers wait only for changes to the catalog. */
async function swap(session: Session, live: Relation, next: Relation, keepAs?: Name): Promise<void> {
  const { schema } = live.name;
  const indexes = await indexesOf(session, live);
  const copied = await copyIndexes(session, live, next, indexes);
  const columns = (await attributesOf(session, next)).map(({ name }) => name);
  const remains = ({ column }: { column: string | null }): boolean => column === null || columns.includes(column);
  await session.run(`ANALYZE ${next.sql}`);

  await blockReaders(session, live, [...viewLocks(await viewsOn(session, live.oid)), exclusiveLock(live)]);
  if (!(await isSwappable(session, live, next))) {
    const problem = `Something was made to depend on ${shown(live.name)} during the switch.`;
    throw new FreshetError("locked", problem, "Nothing was changed. Run again.", { transient: true });
  }
  const views = await viewsOn(session, live.oid);
  await session.run(
    ...granting(next.sql, (await grantsOn(session, live.sql)).filter(remains)),
    ...commenting("TABLE", next.sql, (await commentsOn(session, live.oid)).filter(remains)),
    ...retiringNames(schema, indexes),
  );
  const old = await move(session, live, keepAs ?? { schema: next.name.schema, table: `_freshet_old_${live.oid}` });
  await move(session, next, live.name);
  await session.run(...takingNames(schema, copied));
  await rebindViews(session, live, views);
  await revokeAll(session, old.sql);
  await session.run(...(keepAs ? droppingRetired(old, indexes) : [dropping(old.name)]));
}

/**
 * Replaces the rows in place, which keeps the table's policies, triggers and others' views. Readers wait only if its
 * columns change.
 */
async function refill(
  session: Session,
  bench: Workbench,
  live: Relation,
  next: Relation,
  keepAs?: Name,
): Promise<void> {
  await refuseForeignKeys(session, live);
  if (keepAs) {
    await session.run(`CREATE TABLE ${qualified(keepAs)} AS TABLE ${live.sql}`);
    await revokeAll(session, qualified(keepAs));
  }
  await deleteRows(session, live, ["true"]);
  const isRewritten = await withFullNames(session, () => reshape(session, live, next));
  const columns = (await attributesOf(session, next)).map(({ name }) => identifier(name)).join(", ");
  if (isRewritten) await copyFrozen(session, bench.scratchPath("tsv"), { from: next, to: live, columns });
  else await session.run(`INSERT INTO ${live.sql} (${columns}) SELECT ${columns} FROM ${next.sql}`);
  // A trigger or a rule may have left some rows out.
  const [counts] = await session.query<{ loaded: string; expected: string }>(
    `SELECT (SELECT count(*) FROM ${live.sql}) AS loaded, (SELECT count(*) FROM ${next.sql}) AS expected`,
  );
  checkLoaded(Number(counts?.loaded), Number(counts?.expected));
  await session.run(dropping(next.name));
}

/**
 * Copies rows with FREEZE. A rewrite hides a table's old rows from older snapshots, which would find it empty unless
 * the new ones are frozen.
 */
async function copyFrozen(
  session: Session,
  path: string,
  { from, to, columns }: { readonly from: Relation; readonly to: Relation; readonly columns: string },
): Promise<void> {
  const file = await open(path, "w");
  await session
    .copyOut(`COPY ${from.sql} (${columns}) TO STDOUT`, (chunk) => file.writeFile(chunk))
    .finally(() => file.close());
  await session.copyIn(`COPY ${to.sql} (${columns}) FROM STDIN (FREEZE)`, bytesOf(path));
  await rm(path);
}

/**
 * Gives an emptied table the columns of another, and says whether that rewrote it. The server refuses to drop or retype a
 * column that something needs.
 */
async function reshape(session: Session, live: Relation, next: Relation): Promise<boolean> {
  const typesOf = async (table: Relation): Promise<Map<string, string>> =>
    new Map((await attributesOf(session, table)).map(({ name, declared }) => [name, declared]));
  const [before, after] = [await typesOf(live), await typesOf(next)];
  const changes = [...new Set([...before.keys(), ...after.keys()])].flatMap((name) => {
    const [column, type] = [identifier(name), after.get(name)];
    if (type === before.get(name)) return [];
    if (type === undefined) return [`DROP COLUMN ${column}`];
    return [before.has(name) ? `ALTER COLUMN ${column} TYPE ${type} USING NULL` : `ADD COLUMN ${column} ${type}`];
  });
  if (changes.length === 0) return false;

  const changed = [...before].flatMap(([name, type]) => (after.get(name) === type ? [] : [name]));
  await blockReaders(session, live, [...viewLocks(await viewsOn(session, live.oid)), exclusiveLock(live)]);
  const dropped = await dropViews(session, live, await viewsOn(session, live.oid, changed));
  await session.run(`ALTER TABLE ${live.sql} ${changes.join(", ")}`);
  for (const view of dropped) await createView(session, live, view);
  return changed.some((name) => after.has(name));
}

/**
 * Fails if a foreign key refers to the table. Emptying it would fail on that key, or delete rows from the table that
 * has it.
 */
async function refuseForeignKeys(session: Session, live: Relation): Promise<void> {
  const [key] = await session.query<{ name: string }>(
    "SELECT format('%I of %s', conname, conrelid::regclass) AS name FROM pg_constraint WHERE confrelid = $1",
    live.oid,
  );
  if (!key) return;
  const problem = `The foreign key ${key.name} refers to ${shown(live.name)}, whose rows are all to be replaced.`;
  throw new FreshetError("schema", problem, "Nothing was changed. Drop the foreign key, and run again.", {
    dataFree: true,
  });
}
