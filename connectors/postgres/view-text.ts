import type { View } from "../../src/domain/view.js";
import type { Attribute, Relation } from "./catalog.js";
import type { Session } from "./session.js";

/**
 * A view's definition, with those of the views beneath it. Call it within `withFullNames`, or the text would depend on
 * the role's search path.
 */
export async function viewOf(session: Session, { oid }: Relation, attributes: readonly Attribute[]): Promise<View> {
  const views = await session.query<{ name: string; text: string }>(
    `WITH RECURSIVE beneath(oid) AS (
       SELECT $1::oid
       UNION
       SELECT c.oid FROM beneath
       JOIN pg_rewrite r ON r.ev_class = beneath.oid AND r.ev_type = '1'
       JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refclassid = 'pg_class'::regclass
       JOIN pg_class c ON c.oid = d.refobjid AND c.relkind IN ('v', 'm')
     )
     SELECT oid::regclass::text AS name, pg_get_viewdef(oid) AS text FROM beneath
     ORDER BY oid <> $1, oid::regclass::text COLLATE "C"`,
    oid,
  );
  return {
    identity: String(oid),
    text: views.map(({ name, text }, at) => `${at > 0 ? `-- ${name}\n` : ""}${text?.trim()}`).join("\n\n"),
    columns: attributes.map(({ name, declared }) => `${name} ${declared}`),
  };
}
