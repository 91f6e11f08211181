import type { Chunk } from "../../../state/chunks.js";
import { FILE, ROW, ROW_ID } from "../../domain/added-columns.js";
import {
  afterChange,
  type ContentsChange,
  type Entry,
  joinSpans,
  type Span,
  type Terms,
  withStatus,
  withTerms,
} from "../../domain/contents.js";
import type { Definition } from "../../domain/definition.js";
import { isHashed } from "../../domain/masks.js";
import { columnNamed, ID_COLUMN, unify } from "../../domain/schema.js";
import type { Slice } from "../../domain/slices.js";
import { type Column, TEXT } from "../../domain/type-model.js";
import type { Match } from "../../ports/table-share.js";
import {
  archivedRows,
  CURSOR_FLOOR,
  ENTRY,
  POSITION,
  ROW_IDENTITY,
  STORED_ID,
} from "../../workbench/rows/archived-rows.js";
import { columnNames } from "../../workbench/rows/conform.js";
import { without } from "../../workbench/rows/pairing.js";
import { kept, type Rows, save, where, within } from "../../workbench/rows/rows.js";
import { type Labeller, SLICE } from "../../workbench/rows/slice-rows.js";
import { ownColumns, winnersOf } from "../../workbench/rows/winners.js";
import type { Workbench } from "../../workbench/session/workbench.js";
import { inSpans } from "../../workbench/sql/conditions.js";
import { parquet } from "../../workbench/sql/sql.js";
import { sha256OfPath } from "../connections/checksum.js";
import type { ArchiveAccess, ColumnNames } from "./archive.js";

// Reads the rows of entries, and makes entries of rows. No segment is ever changed: an entry that is to lose or convert
// some of its rows gets a new chunk.

/** Every row of some entries, under `columns`. See `archivedRows`. */
export async function entryRows(
  job: ArchiveAccess,
  entries: readonly Entry[],
  columns: readonly Column[],
  { primaryKeys: keys }: Pick<Definition, "primaryKeys"> = { primaryKeys: [] },
  windowsAt: number = job.windows.at,
): Promise<Rows> {
  const idKey = columnNamed(columns, ROW_ID) ? job.archive.idKey : "";
  const maskKey = columns.some(isHashed) ? job.archive.maskKey : undefined;
  return archivedRows(await job.bench(), await job.archive.locate(entries), {
    columns,
    keys,
    idKey,
    maskKey,
    windowsAt,
  });
}

/** The winners among some entries' rows, or with `keys` those of some keys. */
export async function winnersAmong(
  job: ArchiveAccess,
  entries: readonly Entry[],
  {
    definition,
    columns,
    keys,
  }: { readonly definition: Definition; readonly columns: readonly Column[]; readonly keys?: Match },
): Promise<Rows> {
  const rows = await entryRows(job, entries, columns, definition);
  return winnersOf(keys ? within(rows, keys) : rows, definition, entries);
}

/** Archives rows from a table as one entry, or as none if there are no rows. Entities that read the same rows share them. */
export async function archiveRows(
  job: ArchiveAccess,
  rows: Rows,
  { where, ...fields }: Pick<Entry, "loadedAt" | "addedBy"> & Pick<Terms, "where">,
  names: ColumnNames = "config",
): Promise<Entry[]> {
  const { columns } = rows;
  const from = `(SELECT ${columnNames(columns)}, '' AS ${FILE}, row_number() OVER () AS ${ROW} FROM ${rows.from})`;
  const saved = await save(await job.bench(), { columns, from });
  if (saved.rows === 0) return [];
  const digest = await sha256OfPath(saved.path);
  const draft = { path: saved.path, columns, chunks: [{ slot: "", rows: saved.rows, digest }] };
  const same = await job.archive.find((chunks) => chunks.withDigest(digest).slice(0, 1));
  const terms = { where, columns: columns.map(({ name }) => name) };
  return (same.length > 0 ? same : await job.archive.add(draft, names)).map(({ id }) =>
    job.archive.newEntry({ ...fields, chunk: id, terms }),
  );
}

/** As `archiveRows`, for labelled rows, with an entry for each slice. Their chunks lie in one segment. */
export async function archiveSlices(
  job: ArchiveAccess,
  rows: Rows,
  fields: Pick<Entry, "loadedAt" | "addedBy" | "terms">,
): Promise<Map<Slice, Entry>> {
  const columns = rows.columns.filter(({ name }) => name !== SLICE);
  const bench = await job.bench();
  const from = `(SELECT ${columnNames(columns)}, ${SLICE} AS ${FILE}, row_number() OVER () AS ${ROW} FROM ${rows.from})`;
  const { path, rows: count } = await save(bench, { columns, from });
  if (count === 0) return new Map();
  const digest = await sha256OfPath(path);
  const chunks = (await slotsIn(bench, path)).map((chunk) => ({ ...chunk, digest: `${digest} ${chunk.slot}` }));
  const same = await job.archive.find((known) => chunks.flatMap(({ digest }) => known.withDigest(digest).slice(0, 1)));
  const stored = same.length === chunks.length ? same : await job.archive.add({ path, columns, chunks });
  return new Map(
    chunks.map(({ slot }, at) => [slot, job.archive.newEntry({ ...fields, chunk: Number(stored[at]?.id) })]),
  );
}

/** New entries that stand for `entries`, each with those of `rows` that came from it. One without any is left out. */
export async function rewritten(job: ArchiveAccess, entries: readonly Entry[], rows: Rows): Promise<Entry[]> {
  return (await rechunked(job, entries, rows)).map((entry) => job.archive.newEntry(entry));
}

/** As `rewritten`, with entries of its own for each slice that `label` gives. */
export async function rewrittenBySlice(
  job: ArchiveAccess,
  entries: readonly Entry[],
  rows: Rows,
  label: Labeller,
): Promise<Map<Slice, Entry[]>> {
  const parts = await rechunkedParts(job, entries, { ...rows, from: label(rows).from }, SLICE);
  return new Map([...parts].map(([slice, own]) => [slice, own.map((entry) => job.archive.newEntry(entry))]));
}

/** As `rewritten`, but the entries keep their ids. */
async function rechunked(job: ArchiveAccess, entries: readonly Entry[], rows: Rows): Promise<Entry[]> {
  return (await rechunkedParts(job, entries, rows, "''")).get("") ?? [];
}

/** Gives an entry a new chunk for each value that its rows have for `part`, which is SQL for text without a slash. */
async function rechunkedParts(
  job: ArchiveAccess,
  entries: readonly Entry[],
  given: Rows,
  part: string,
): Promise<Map<string, Entry[]>> {
  const { rows, hashed } = await withKeptHashes(job, entries, given);
  const own = [...ownColumns(given.columns), ...hashed];
  const floor = entries.some(({ terms }) => terms.lost) ? [CURSOR_FLOOR] : [];
  const values = [columnNames([...own, ...floor]), `${STORED_ID} AS ${ROW_ID}`, `${POSITION} AS ${ROW}`].filter(
    Boolean,
  );
  const from = `(SELECT ${values.join(", ")}, concat(${ENTRY}, '/', ${part}) AS ${FILE} FROM ${rows.from})`;
  const made = new Map<number, { readonly part: string; readonly chunk: number }[]>();
  for (const { slot, id: chunk } of (
    await addSegment(job, { columns: [...own, ...floor, ID_COLUMN], from }, "screened")
  ).values()) {
    const [entry, part = ""] = slot.split("/");
    if (!made.get(Number(entry))?.push({ part, chunk })) made.set(Number(entry), [{ part, chunk }]);
  }
  job.archive.inheritLostRows(
    entries.flatMap(({ id, chunk }) => (made.get(id) ?? []).map((one) => [chunk, one.chunk] as const)),
  );
  const parts = new Map<string, Entry[]>();
  for (const entry of withTerms(entries, ({ except: _cut, storedAs: _names, ...terms }) => terms)) {
    for (const { part, chunk } of made.get(entry.id) ?? [])
      if (!parts.get(part)?.push({ ...entry, chunk })) parts.set(part, [{ ...entry, chunk }]);
  }
  return parts;
}

/** Gives some entries' rows the hashes that were taken back from the share, which may be all that is left of a value. */
async function withKeptHashes(
  job: ArchiveAccess,
  entries: readonly Entry[],
  rows: Rows,
): Promise<{ readonly rows: Pick<Rows, "from">; readonly hashed: readonly Column[] }> {
  const holders = entries.filter(({ terms }) => terms.hasHashes);
  if (holders.length === 0) return { rows, hashed: [] };
  const stored = [...job.archive.chunksOf(holders).values()].flatMap((chunk) => chunk.stored);
  const renamed = holders.flatMap(({ terms }) =>
    Object.keys(terms.storedAs ?? {}).map((name) => ({ name, type: TEXT })),
  );
  const hashed = unify([], [{ columns: [...stored, ...renamed].filter(isHashed) }]).columns;
  const lacked = hashed.filter(({ name }) => !columnNamed(rows.columns, name));
  if (lacked.length === 0) return { rows, hashed };
  const { from } = await entryRows(job, holders, lacked);
  const values = `(SELECT DISTINCT ON (${ENTRY}, ${POSITION}) ${columnNames([...ROW_IDENTITY, ...lacked])} FROM ${from})`;
  return { rows: { from: `(FROM ${rows.from} LEFT JOIN ${values} USING (${ENTRY}, ${POSITION}))` }, hashed };
}

/**
 * Stores rows that have `columns`, and then a slot in `_freshet_file` and `_freshet_row`. Gives the chunks by slot. Rows from
 * the entity's own entries are screened already, whichever generation's names they have.
 */
export async function addSegment(
  job: ArchiveAccess,
  rows: Rows,
  names: ColumnNames | "screened",
): Promise<Map<string, Chunk>> {
  const { path, rows: count } = await save(await job.bench(), rows);
  if (count === 0) return new Map();
  const chunks = (await slotsIn(await job.bench(), path)).map((chunk) => ({ ...chunk, digest: null }));
  const draft = { path, columns: rows.columns, chunks };
  const added = await (names === "screened" ? job.archive.addScreened(draft) : job.archive.add(draft, names));
  return new Map(added.map((chunk) => [chunk.slot, chunk]));
}

function slotsIn(bench: Workbench, path: string): Promise<Pick<Chunk, "slot" | "rows">[]> {
  return bench.query(
    `SELECT ${FILE} AS slot, CAST(count(*) AS DOUBLE) AS "rows" FROM ${parquet([path])} GROUP BY 1 ORDER BY 1`,
  );
}

/** The change that leaves of `entries` only `rows`, which are some of theirs. An entry that loses no row stays as it is. */
export async function keepingOnly(job: ArchiveAccess, entries: readonly Entry[], rows: Rows): Promise<ContentsChange> {
  const left = await rowsByEntry(await job.bench(), rows);
  const chunks = job.archive.chunksOf(entries);
  const remove = entries.filter(({ id, chunk }) => (left.get(id) ?? 0) !== chunks.get(chunk)?.rows);
  const partial = remove.filter(({ id }) => left.has(id));
  return { remove, add: partial.length > 0 ? await rewritten(job, partial, where(rows, isFrom(partial))) : [] };
}

/** What a commit stores to take some rows that aren't shown out of `entries`. Those keep their ids, by which a rollback knows them. */
export async function forgetting(job: ArchiveAccess, entries: readonly Entry[], rows: Rows): Promise<Entry[]> {
  const found = await (await job.bench()).query<{ id: bigint }>(`SELECT DISTINCT ${ENTRY} AS id FROM ${rows.from}`);
  const ids = new Set(found.map(({ id }) => Number(id)));
  const touched = entries.filter(({ id }) => ids.has(id));
  if (touched.length === 0) return [];
  const all = await entryRows(job, touched, ownColumns(rows.columns));
  const left = await rechunked(job, touched, without(all, rows, ROW_IDENTITY, "all"));
  return afterChange(withStatus(touched, "removed"), { add: left, remove: [] });
}

/** The change that takes the rows in some spans out of `entries`, which `rows` are the rows of. It writes nothing. */
export async function cuttingOut(
  job: ArchiveAccess,
  entries: readonly Entry[],
  rows: Rows,
  spans: readonly Span[],
): Promise<ContentsChange> {
  const bench = await job.bench();
  const inside = await rowsByEntry(bench, where(rows, inSpans(spans)));
  const remove = entries.filter(({ id }) => inside.has(id));
  // An entry has all the rows of its chunk, unless some have been cut out before.
  const chunks = job.archive.chunksOf(remove);
  const unsure = remove.filter(({ id, chunk, terms }) => terms.except && inside.get(id) !== chunks.get(chunk)?.rows);
  const emptied = new Set(await lackingRows(job, unsure, ownColumns(rows.columns), `NOT ${inSpans(spans)}`));
  const partial = remove.filter(
    (entry) => inside.get(entry.id) !== chunks.get(entry.chunk)?.rows && !emptied.has(entry),
  );
  const cut = withTerms(partial, (terms) => ({ ...terms, except: joinSpans(terms.except ?? [], spans) }));
  return { remove, add: cut.map((entry) => job.archive.newEntry(entry)) };
}

/** The entries that have no row that meets a condition. It stops reading an entry soon after it has found such a row. */
async function lackingRows(
  job: ArchiveAccess,
  entries: readonly Entry[],
  columns: readonly Column[],
  condition: string,
  limit: number = 1000,
): Promise<readonly Entry[]> {
  if (entries.length === 0) return entries;
  const { from } = where(await entryRows(job, entries, columns), condition);
  const sample = { columns: [], from: `(SELECT ${ENTRY} FROM ${from} LIMIT ${limit})` };
  const found = await rowsByEntry(await job.bench(), sample);
  const rest = entries.filter(({ id }) => !found.has(id));
  const isComplete = [...found.values()].reduce((sum, rows) => sum + rows, 0) < limit;
  return isComplete ? rest : lackingRows(job, rest, columns, condition, limit * 4);
}

/** `entries`, with only `rows` left in them. */
export async function narrowedTo(job: ArchiveAccess, entries: readonly Entry[], rows: Rows): Promise<Entry[]> {
  return afterChange(entries, await keepingOnly(job, entries, rows));
}

/**
 * `entries`, with `hidden` made tombstones whatever their values. `all` are the entries' rows, and `hidden` some of them.
 * `defaults` are further terms for those.
 */
export async function withHidden(
  job: ArchiveAccess,
  entries: readonly Entry[],
  all: Rows,
  hidden: Rows,
  defaults: Partial<Terms> = {},
): Promise<Entry[]> {
  const hiding = await kept(await job.bench(), hidden);
  if (hiding.rows === 0) return [...entries];
  const rest = await narrowedTo(job, entries, without(all, hiding, ROW_IDENTITY, "all"));
  return [
    ...rest,
    ...withTerms(await rewritten(job, entries, hiding), (terms) => ({ ...defaults, ...terms, hidden: true })),
  ];
}

/** How many of some archived rows each entry has, by its id. */
export async function rowsByEntry(bench: Workbench, { from }: Rows): Promise<Map<number, number>> {
  const counts = await bench.query<{ id: bigint; n: bigint }>(
    `SELECT ${ENTRY} AS id, count(*) AS n FROM ${from} GROUP BY 1`,
  );
  return new Map(counts.map(({ id, n }) => [Number(id), Number(n)]));
}

/** A condition for the archived rows that come from some entries. */
export function isFrom(entries: readonly Entry[]): string {
  return `(${ENTRY} IN (SELECT unnest(CAST('[${entries.map(({ id }) => id)}]' AS BIGINT[]))))`;
}
