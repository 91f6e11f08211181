import { createHash } from "node:crypto";
import type { ContentsChange, Entry, Terms } from "../../../domain/contents.js";
import { canonicalValue, type Definition, isKeyed } from "../../../domain/definition.js";
import { filtersRows, isWhereWithin, namesMissing, type Where } from "../../../domain/entitlement.js";
import { FreshetError } from "../../../domain/errors.js";
import { retained } from "../../../domain/retention.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { isAdmittedByAny } from "../../../workbench/rows/admission.js";
import { kept, matchOf, type Rows, where, within } from "../../../workbench/rows/rows.js";
import { checkRankable, keysOf } from "../../../workbench/rows/winners.js";
import { entryRows, isFrom } from "../../archive/entry-rows.js";
import { hasCode } from "../../context/failure.js";
import { readKey } from "../../context/source-reads.js";
import type { Workspace } from "../../entity/job-parts.js";
import type { Increment } from "../../pipeline/rows.js";
import type { TableWrite } from "./checked.js";

/**
 * Whether a sync's change is certain to leave the shown rows as they are, since `where` admits no row that it touches.
 * The answer is worked out once for all the entities of a command that have the same chunks and keys, so that a change
 * for one of fifty customers costs the others no query.
 */
export async function isUnconcerned(
  { job, table, attempt }: TableWrite,
  { live, columns, change }: Increment,
): Promise<boolean> {
  const { definition } = attempt.spec;
  const { pattern, primaryKeys, cursor, deleteFlags, where } = definition;
  const { sourceReads } = job.context;
  const readers = sourceReads.readersOf(job.route);
  if (!job.lease || readers.length < 2 || pattern === "overwrite" || !filtersRows(definition)) return false;
  const entries = [...(isKeyed(pattern) ? await table.entries(live) : change.remove), ...change.add];
  const isPlain = (terms: Terms): boolean =>
    !terms.lost &&
    !terms.storedAs &&
    isWhereWithin(terms.where, where) &&
    namesMissing(isKeyed(pattern) ? primaryKeys : [], terms.columns).length === 0;
  if (![...new Set(entries.map(({ terms }) => terms))].every(isPlain)) return false;

  const needed = retained({ ...definition, select: [] }, columns);
  const chunks = [entries, change.add, change.remove].map((some) => some.map(({ chunk }) => chunk));
  const question = JSON.stringify([needed, pattern, primaryKeys, cursor, deleteFlags, definition.columns, chunks]);
  const key = `unconcerned ${readKey(job.route)} ${createHash("sha256").update(question).digest("hex")}`;
  const answer = await sourceReads.once(key, async () => {
    const filters = readers.flatMap(({ entity: { route } }) =>
      route instanceof FreshetError ? [] : [route.definition.where],
    );
    const asked = filters.filter((one) => Object.keys(one).every((name) => columnNamed(needed, name)));
    return unmetFilters(job, definition, { entries, change, columns: needed }, asked);
  });
  return answer.has(canonicalValue("where", where));
}

/** Of some filters, those that admit none of the rows that a change adds or removes, nor any row with one of their keys. */
async function unmetFilters(
  job: Workspace,
  definition: Definition,
  {
    entries,
    change,
    columns,
  }: { readonly entries: readonly Entry[]; readonly change: ContentsChange; readonly columns: readonly Column[] },
  filters: readonly Where[],
): Promise<Set<string>> {
  const bench = await job.bench();
  const keys = keysOf(definition, columns);
  // Every row of each chunk counts, whatever one entity's terms leave out of it.
  const terms = { where: {}, columns: columns.map(({ name }) => name) };
  const rowsOf = (some: readonly Entry[]): Promise<Rows> =>
    entryRows(
      job,
      some.map((entry) => ({ ...entry, terms })),
      columns,
    );
  const all = await rowsOf(entries);
  const touched = await kept(
    bench,
    keys.length > 0 ? within(all, await matchOf(bench, await rowsOf([...change.add, ...change.remove]), keys)) : all,
  );
  // An entity for which the winners would be a guess must find that out, and fail, by itself.
  const isRankable = await checkRankable(bench, definition, touched, where(touched, isFrom(change.add))).then(
    () => true,
    (error: unknown) => (hasCode(error, "schema", "badFile") ? false : Promise.reject(error)),
  );
  if (!isRankable) return new Set();
  const tests = filters.map((filter) => `coalesce(bool_or(${isAdmittedByAny([filter], columns)}), false)`);
  const [row] = await bench.query<{ isMet: boolean[] }>(`SELECT [${tests.join(", ")}] AS isMet FROM ${touched.from}`);
  return new Set(filters.filter((_, at) => row?.isMet[at] === false).map((filter) => canonicalValue("where", filter)));
}
