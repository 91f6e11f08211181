import type { TrimReason } from "../../../state/trims.js";
import { deliversRows, namesOf, type Route } from "../../config/config.js";
import { ROW } from "../../domain/added-columns.js";
import { type Entry, hasTies, type Terms, withTerms } from "../../domain/contents.js";
import { type DeleteFlag, isKeyed } from "../../domain/definition.js";
import { type ColumnSelection, filtersRows, isWhereWithin, widestSelection } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import { columnNamed } from "../../domain/schema.js";
import { ADMITTED, ENTRY, POSITION, SEQUENCE } from "../../workbench/rows/archived-rows.js";
import { columnNames } from "../../workbench/rows/conform.js";
import { allowsCursorlessDeletes, decisiveRows } from "../../workbench/rows/cursorless-deletes.js";
import { CHUNK, listedRows, NEED, NEEDS } from "../../workbench/rows/segment-rows.js";
import { keysOf } from "../../workbench/rows/winners.js";
import { retirementOf } from "../context/stoppage.js";
import { archivedColumns, readAlike } from "./demand.js";
import { entryRows, winnersAmong } from "./entry-rows.js";
import type { ArchiveKeeper } from "./rewrite.js";
import { windowStand } from "./window-clock.js";

/**
 * Which of its rows an entry needs. Rows that `except` cuts out are never among them.
 * - `every`: all.
 * - `admitted`: those that its `where` admits. Under primary keys, it also needs the key and the rank of any other.
 * - `winning`: those that have won their keys at some time within `keepUnusedFor`, and the `decisiveRows`.
 */
type Rule = "every" | "admitted" | "winning";

/** What one generation needs of the chunks that are due to be trimmed. */
export class GenerationNeeds {
  /** The columns that the configured entities need of these chunks, whatever their entries show. */
  readonly demanded: ColumnSelection;
  /** The columns that say which key a row has, how it ranks, and which slice it is in. */
  readonly ranking: readonly string[];
  readonly #job: ArchiveKeeper;
  readonly #generation: Generation;
  readonly #before: number;
  /** Rows that have aged out of a window stay for `keepUnusedFor`, as other unused rows do. */
  readonly #windowsAt: number;
  readonly #live: readonly Entry[];
  readonly #rules = new Map<Entry, Rule>();

  constructor(job: ArchiveKeeper, generation: Generation, due: ReadonlyMap<number, TrimReason>) {
    const { primaryKeys, cursor } = generation.definition;
    const entries = job.state.contents(generation.id).all();
    const routes = routesReading(job, generation);
    const demands = routes.map((route) => archivedColumns(route.definition, route));
    this.demanded = widestSelection(demands);
    const flags = rankingFlags(generation).map(({ column }) => column);
    const slicing = routes.map(({ reading }) => reading.partition?.column);
    this.ranking = [...primaryKeys, cursor, ...flags, ...slicing].flatMap((name) => name || []);
    this.#job = job;
    this.#generation = generation;
    this.#before = job.now() - job.context.config.archive.keepUnusedFor;
    const { at = 0 } = windowStand(job.state, generation.entity, generation.place) ?? {};
    this.#windowsAt = Math.min(at, [...due.values()].includes("removed") ? job.now() : this.#before);
    this.#live = entries.filter(({ status }) => status === "live");
    const dueEntries = entries.filter(({ chunk }) => due.has(chunk));
    for (const entry of withTerms(dueEntries, (terms) => widest(terms, generation)))
      this.#rules.set(entry, this.#ruleFor(entry, due.get(entry.chunk)));
  }

  /** The chunks of which some entry needs every row, as far as can be told without reading them. */
  wholeChunks(): number[] {
    const isWhole = ([{ terms }, rule]: [Entry, Rule]): boolean =>
      !terms.except && (rule === "every" || (rule === "admitted" && !filtersRows(terms)));
    return [...this.#rules].filter(isWhole).map(([{ chunk }]) => chunk);
  }

  /** Queries that give `CHUNK`, `POSITION` and `NEED` for each row that an entry has in some chunks. */
  async queries(chunks: ReadonlySet<number>): Promise<string[]> {
    const job = this.#job;
    const { definition, columns } = this.#generation;
    const queries: string[] = [];
    for (const rule of ["every", "admitted", "winning"] as const) {
      const entries = [...this.#rules].flatMap(([entry, own]) =>
        own === rule && chunks.has(entry.chunk) ? entry : [],
      );
      if (entries.length === 0) continue;
      const ids = entries.map(({ id, chunk }) => ({ id, chunk }));
      const owners = await listedRows(await job.bench(), ids, { id: "BIGINT", chunk: "BIGINT" });
      const needing = (from: string, need: string | number): string =>
        `SELECT owner.chunk AS ${CHUNK}, ${POSITION}, ${NEED} FROM (SELECT ${ENTRY}, ${POSITION}, ${need} AS ${NEED} FROM ${from})
         JOIN ${owners} AS owner ON owner.id = ${ENTRY}`;
      const { from } = await entryRows(job, entries, columns, definition, this.#windowsAt);
      queries.push(needing(from, { every: NEEDS.row, admitted: this.#needIfAdmitted(), winning: NEEDS.nothing }[rule]));
      if (rule !== "winning") continue;
      // A row that lost to entries which are this old has been losing ever since. Only settled rows can win again.
      const older = this.#live.filter(({ loadedAt }) => (loadedAt ?? 0) < this.#before);
      for (const rivals of hasTies(this.#live) ? [older, this.#live] : [older])
        queries.push(needing((await winnersAmong(job, rivals, { definition, columns })).from, NEEDS.row));
      const rows = await entryRows(job, older, columns, definition);
      const decisive = decisiveRows(rows, definition, keysOf(definition, columns));
      if (decisive) queries.push(needing(decisive.from, NEEDS.row));
    }
    return queries;
  }

  #ruleFor({ status, file, loadedAt, terms }: Entry, reason: TrimReason | undefined): Rule {
    const { state } = this.#job;
    const generation = this.#generation;
    // Another entity may keep a deleted row in its chunk, and the row would count again without its deletion.
    if (terms.deleted) return "every";
    if (reason === "removed") return "admitted";
    // A table's rows count as gone from the source once they are read, since a backfill always reads the table.
    const goneAt = file === null ? 0 : (state.ledger(generation.id).get(file)?.missedAt ?? Infinity);
    if (reason === "dropped") return status === "live" && goneAt === Infinity ? "every" : "admitted";
    if (generation.status !== "live" || status !== "live" || Math.max(goneAt, loadedAt ?? 0) >= this.#before)
      return "every";
    if (!isKeyed(generation.definition.pattern)) return "admitted";
    return rankedSince(this.#job, generation) < this.#before ? "winning" : "every";
  }

  #needIfAdmitted(): string {
    const { definition, columns } = this.#generation;
    const keys = keysOf(definition, columns);
    if (keys.length === 0) return `if(${ADMITTED}, ${NEEDS.row}, ${NEEDS.nothing})`;
    // A hash of the values decides between a table's rows that rank alike, so those keep their values.
    const rank = columnNames([...keys, columnNamed(columns, definition.cursor ?? "") ?? []].flat());
    const mayShow = columnNamed(columns, ROW)
      ? ADMITTED
      : `bool_or(${ADMITTED}) OVER (PARTITION BY ${SEQUENCE}, ${rank})`;
    return `if(${mayShow}, ${NEEDS.row}, ${NEEDS.rank})`;
  }
}

/** The delete flags that bear on which row wins, since they tell a cursorless delete. */
function rankingFlags({ definition, columns }: Generation): readonly DeleteFlag[] {
  return allowsCursorlessDeletes(definition) && columnNamed(columns, ROW) ? definition.deleteFlags : [];
}

/** Terms that also admit what reverting a withdrawal, or a backfill that keeps history, would show. */
function widest({ hidden: _hidden, ...terms }: Terms, { status, withdrawal }: Generation): Terms {
  if (status !== "live" || withdrawal === null) return terms;
  // No one `where` admits both the rows that were withdrawn and those that the same edit let in.
  return { ...terms, where: isWhereWithin(terms.where, withdrawal.where) ? withdrawal.where : {} };
}

/** The routes of a generation's own entity, and of those that read its source alike. Purged entities are left out. */
function routesReading({ state, context }: ArchiveKeeper, { entity: owner, definition }: Generation): Route[] {
  return context.config.transfers.flatMap((transfer) =>
    transfer.entities.flatMap((entity) => {
      const { route } = entity;
      if (route instanceof FreshetError || !deliversRows(route)) return [];
      const names = namesOf({ transfer, entity });
      const isAlike =
        route.definition.sourceLocation === definition.sourceLocation && readAlike(route, route.definition, definition);
      if (!isAlike && state.entities.find(names) !== owner) return [];
      return (retirementOf(state, names)?.purge ?? "none") === "none" ? route : [];
    }),
  );
}

/**
 * Since when an entity's winners have been picked as in its live generation. Until then, any of its rows may have been
 * shown. It records the answer, and so must be asked about daily.
 */
export function rankedSince({ state }: ArchiveKeeper, generation: Generation): number {
  const { entity, place, definition, publishedAt, createdAt } = generation;
  const { pattern, primaryKeys, cursor, fileOrder } = definition;
  const ranking = JSON.stringify([pattern, primaryKeys, cursor, fileOrder, ...rankingFlags(generation)]);
  const known = JSON.parse(state.entities.note(entity, "rankedSince") ?? "{}") as Record<string, [string, number]>;
  const [stored, storedSince = 0] = known[place] ?? [];
  if (stored === ranking) return storedSince;
  const since = publishedAt ?? createdAt;
  state.entities.setNote(entity, "rankedSince", JSON.stringify({ ...known, [place]: [ranking, since] }));
  return since;
}
