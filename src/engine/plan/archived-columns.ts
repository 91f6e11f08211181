import { givenName } from "../../domain/column-renames.js";
import { hasName, selectsAll, type Where, widestSelection } from "../../domain/entitlement.js";
import type { Generation } from "../../domain/generation.js";
import { undecidable } from "../../domain/retention.js";
import { columnNamed, isAdded, unify } from "../../domain/schema.js";
import type { EntityRecords, Workspace } from "../entity/job-parts.js";

/**
 * A table's generation as if it had always withheld the columns of `where` that it lacks, and that the archive has for
 * every one of its rows. The archive has a column that another entity needs, or that an edit of `select` has withdrawn.
 */
export function withArchivedColumns(job: EntityRecords & Workspace, live: Generation, where: Where): Generation {
  const { definition, withdrawal } = live;
  const lacked = undecidable(live, where);
  if (lacked.length === 0 || !live.archived || selectsAll(definition)) return live;
  const contents = job.state.contents(live.id);
  const entries = [...contents.list(), ...contents.list("withdrawn")];
  const chunks = [...job.archive.chunksOf(entries).values()].filter(({ rows }) => rows > 0);
  const segments = [...new Set(chunks.map(({ stored }) => stored))];
  // A chunk that was made from others has NULL in a column that their table didn't hold.
  const areAllRead = chunks.every(({ digest }) => digest !== null);
  const wasHeld = (name: string): boolean =>
    withdrawal !== null &&
    undecidable({ ...live, definition: { ...definition, ...withdrawal } }, { [name]: [] }).length === 0;
  const found = lacked.flatMap((name) => {
    if (givenName(definition.rename, name) !== undefined) return [];
    const stored = segments.flatMap((columns) => columnNamed(columns, name) ?? []);
    const isLost = entries.some(({ terms }) => hasName(terms.lost?.columns ?? [], name));
    if (stored.length < segments.length || isLost || !(areAllRead || wasHeld(name))) return [];
    const held = columnNamed(live.columns, name);
    const { columns, conflicts } = unify(
      held ? [held] : [],
      stored.map((column) => ({ columns: [column] })),
    );
    return conflicts.length === 0 ? columns : [];
  });
  if (found.length === 0) return live;
  const added = found.filter(({ name }) => !columnNamed(live.columns, name));
  return {
    ...live,
    definition: {
      ...definition,
      ...widestSelection([definition, { select: found.map(({ name }) => name), exclude: [] }]),
    },
    columns: [...live.columns.filter((column) => !isAdded(column)), ...added, ...live.columns.filter(isAdded)],
    withheld: [...live.withheld, ...added.map(({ name }) => name)],
  };
}
