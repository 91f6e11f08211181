import { exactLocation } from "../../src/domain/table-name.js";
import { type Relation, withFullNames } from "./catalog.js";
import { mentionsIn } from "./function-body.js";
import type { Session } from "./session.js";

export interface Dependencies {
  /**
   * The definitions of the functions and policies, and of the views that are reached only through those. `viewOf` has
   * the other views.
   */
  readonly beneath: Record<string, string>;
  /** The tables and views that are read, as far as the catalog records them. */
  readonly reads: string[];
}

/** A row of one of the catalogs that are followed. */
interface Row {
  readonly catalog: "pg_class" | "pg_proc" | "pg_operator" | "pg_policy";
  readonly oid: number;
}

/** How an object is reached from the source. */
interface AccessPath {
  /** The role whose policies apply. A view reads its tables as its owner. */
  readonly reader: number;
  /** The role that functions run as. */
  readonly caller: number;
  /** Through views alone, through other dependencies in the catalog, or through a name in a function's body. */
  readonly through: "views" | "catalog" | "body";
}

/** What decides the rows of a table or a view, at any depth. Policies count only for the role that they apply to. */
export async function dependenciesOf(session: Session, source: Relation): Promise<Dependencies> {
  const [{ role, searchPath } = { role: 0, searchPath: [] }] = await session.query<{
    role: number;
    searchPath: string[];
  }>(`SELECT oid AS role, current_schemas(false)::text[] AS "searchPath" FROM pg_roles WHERE rolname = current_user`);
  const texts = new Map<string, string>();
  const inViewText = new Set<string>();
  const reads = new Set<string>();
  const visited = new Set<string>();

  async function visit(rows: readonly Row[], path: AccessPath): Promise<void> {
    for (const row of rows) {
      const key = JSON.stringify([row, path.reader, path.caller, path.through]);
      if (visited.has(key)) continue;
      visited.add(key);
      if (row.catalog === "pg_class") await visitRelation(row.oid, path);
      else {
        const further: AccessPath = { ...path, through: path.through === "body" ? "body" : "catalog" };
        if (row.catalog === "pg_proc") await visitFunction(row.oid, further);
        else await visit(await recorded(session, row.catalog, row.oid), further);
      }
    }
  }

  async function visitRelation(oid: number, path: AccessPath): Promise<void> {
    const relation = await relationFor(session, oid, path);
    if (!relation) return;
    const { schema, table, label, rule, text, reader, caller } = relation;
    if (path.through !== "body" && oid !== source.oid) reads.add(exactLocation(schema, table));
    if (rule !== null) {
      texts.set(`view ${label}`, text);
      if (path.through === "views") inViewText.add(`view ${label}`);
      await visit(await recorded(session, "pg_rewrite", rule), { ...path, reader, caller });
    } else if (relation.isFiltered) {
      const policies = await policiesFor(session, oid, path.reader);
      // The same table may be read as several roles, so their policies are merged.
      const name = `row security of ${label}`;
      const lines = [...(texts.get(name)?.split("\n") ?? ["ENABLED"]), ...policies.map((policy) => policy.text)];
      texts.set(name, [...new Set(lines)].sort().join("\n"));
      await visit(
        policies.map((policy) => ({ catalog: "pg_policy", oid: policy.oid })),
        path,
      );
    }
  }

  async function visitFunction(oid: number, path: AccessPath): Promise<void> {
    const found = await functionFor(session, oid);
    if (!found) return;
    texts.set(`function ${found.label}`, found.text);
    const caller = found.definer ?? path.caller;
    const inner = { ...path, reader: caller, caller };
    await visit(await recorded(session, "pg_proc", oid), inner);
    const schemas = found.searchPath === null ? searchPath : mentionsIn(found.searchPath).map(({ name }) => name);
    await visit(await mentioned(session, found.body, schemas), { ...inner, through: "body" });
  }

  const start: AccessPath = { reader: role, caller: role, through: "views" };
  await withFullNames(session, () => visit([{ catalog: "pg_class", oid: source.oid }], start));
  const beneath = Object.fromEntries([...texts].filter(([name]) => !inViewText.has(name)));
  return { beneath, reads: [...reads].sort() };
}

function recorded(session: Session, catalog: string, oid: number): Promise<Row[]> {
  return session.query<Row>(
    `SELECT DISTINCT refclassid::regclass::text AS catalog, refobjid AS oid FROM pg_depend
     WHERE classid = $1::regclass AND objid = $2 AND deptype = 'n'
       AND refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_operator'::regclass)`,
    catalog,
    oid,
  );
}

/** Every table, view and function that a name in `body` may stand for. */
function mentioned(session: Session, body: string, schemas: readonly string[]): Promise<Row[]> {
  return session.query<Row>(
    `WITH mention AS (
       SELECT DISTINCT n.oid AS schema, m.name::name, "isCall"
       FROM json_to_recordset($1) AS m(schema text, name text, "isCall" boolean)
       JOIN pg_namespace n ON n.nspname = m.schema OR m.schema IS NULL AND n.nspname = ANY ($2::text[])
       WHERE n.nspname NOT IN ('pg_catalog', 'information_schema')
     )
     SELECT 'pg_proc' AS catalog, oid FROM mention JOIN pg_proc ON (proname, pronamespace) = (name, schema) WHERE "isCall"
     UNION SELECT 'pg_class', oid FROM mention JOIN pg_class ON (relname, relnamespace) = (name, schema)`,
    JSON.stringify(mentionsIn(body)),
    schemas,
  );
}

interface FoundRelation extends Pick<AccessPath, "reader" | "caller"> {
  readonly schema: string;
  readonly table: string;
  readonly label: string;
  /** The oid of a view's rewrite rule. Null for a table. */
  readonly rule: number | null;
  readonly text: string;
  /** Row security applies to the role that reads it. */
  readonly isFiltered: boolean;
}

async function relationFor(
  session: Session,
  oid: number,
  { reader, caller }: AccessPath,
): Promise<FoundRelation | undefined> {
  const [found] = await session.query<FoundRelation>(
    `SELECT nspname AS schema, relname AS table, c.oid::regclass::text AS label, r.oid AS rule,
            btrim(pg_get_viewdef(c.oid)) AS text,
            CASE WHEN (SELECT option_value::boolean FROM pg_options_to_table(reloptions)
                       WHERE option_name = 'security_invoker') THEN $3::oid ELSE relowner END AS reader,
            CASE WHEN relkind = 'm' THEN relowner ELSE $3::oid END AS caller,
            relrowsecurity AND NOT (rolsuper OR rolbypassrls)
              AND (relforcerowsecurity OR NOT pg_has_role(a.oid, relowner, 'USAGE')) AS "isFiltered"
     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_roles a ON a.oid = $2
     LEFT JOIN pg_rewrite r ON ev_class = c.oid AND ev_type = '1'
     WHERE c.oid = $1 AND relkind IN ('r', 'p', 'v', 'm', 'f')`,
    oid,
    reader,
    caller,
  );
  return found;
}

/**
 * The SELECT policies of a table that apply to a role. The text leaves out their names and roles, which decide no row.
 */
function policiesFor(session: Session, table: number, reader: number): Promise<{ oid: number; text: string }[]> {
  return session.query(
    `SELECT oid, concat(CASE WHEN NOT polpermissive THEN 'RESTRICTIVE ' END, 'USING ',
                        replace(pg_get_expr(polqual, polrelid), E'\\n', ' ')) AS text
     FROM pg_policy WHERE polrelid = $1 AND polcmd IN ('r', '*') AND polqual IS NOT NULL
       AND EXISTS (SELECT FROM unnest(polroles) AS role
                   WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role($2::oid, role, 'USAGE') END)`,
    table,
    reader,
  );
}

interface FoundFunction {
  readonly label: string;
  readonly text: string;
  /** The function's source. Empty where the catalog records what it depends on. */
  readonly body: string;
  /** Its owner, if it runs as its owner. */
  readonly definer: number | null;
  readonly searchPath: string | null;
}

/** Undefined for an extension's function, which is taken to be as stable as a built-in one. */
async function functionFor(session: Session, oid: number): Promise<FoundFunction | undefined> {
  const [found] = await session.query<FoundFunction>(
    `SELECT p.oid::regprocedure::text AS label, prosrc AS body, CASE WHEN prosecdef THEN proowner END AS definer,
            CASE WHEN prokind = 'a' THEN concat_ws(' ', 'AGGREGATE', aggtransfn, aggfinalfn, agginitval)
                 ELSE btrim(pg_get_functiondef(p.oid), E'\\n') END AS text,
            (SELECT option_value FROM pg_options_to_table(proconfig) WHERE option_name = 'search_path') AS "searchPath"
     FROM pg_proc p LEFT JOIN pg_aggregate ON aggfnoid = p.oid
     WHERE p.oid = $1
       AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')`,
    oid,
  );
  return found;
}
