import { FILE } from "../../../domain/added-columns.js";
import { isKeyed } from "../../../domain/definition.js";
import { FreshetError } from "../../../domain/errors.js";
import type { Generation } from "../../../domain/generation.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import type { Order, Situation } from "../../../domain/order.js";
import { NOTHING } from "../../../domain/plan.js";
import { columnNamed, FILE_COLUMN } from "../../../domain/schema.js";
import type { Slice } from "../../../domain/slices.js";
import { eachPart, everything } from "../../../workbench/revision.js";
import { type Rows, unionOf, where, within } from "../../../workbench/rows.js";
import { byColumn, inSlices, SLICE } from "../../../workbench/slice-rows.js";
import type { FileSource } from "../../files/file-source.js";
import { leftAloneIf, SliceSurvey } from "../../files/slice-survey.js";
import type { Job } from "../../job.js";
import type { StagedSlice } from "../../slices/revisions.js";
import { heldAround, momentNamed, rowsBySlice, sliceColumn } from "../revision/columns.js";
import type { Replacement, SliceOrigin } from "../revision/range.js";
import { fitted } from "../revision/shadow.js";
import type { TableRun } from "../table-run.js";
import type { TableTarget } from "../target.js";
import { partly, type Read, readLoads, rowsOfFiles } from "./slice-files.js";

/** Any file may have rows of any slice, so the survey takes all of them as one. */
const ALL = "all";

/** What the table has of a slice from files that weren't read. */
interface Unread {
  rows: number;
  expired: boolean;
  undecided: boolean;
  fault?: string;
}

/** Slices by a column's value. Every file is read, once, and each slice takes its own rows. */
export async function slicesByColumn(
  parties: { readonly job: Job; readonly source: FileSource; readonly target: TableTarget },
  occasion: { readonly situation: Situation; readonly order: Order },
  name: string,
): Promise<SliceOrigin> {
  const { job, source, target } = parties;
  const { slicing } = job;
  const { live } = occasion.situation;
  const held = live ? await rowsBySlice(parties, sliceColumn(name, live.columns)) : new Map<Slice, number>();
  const survey = await SliceSurvey.take(parties, occasion, () => ALL);
  const { files, bytes } = survey.prospect(ALL);
  let reading: Promise<Read & { readonly unread: Map<Slice | null, Unread>; readonly signature: string }> | undefined;

  const readAll = (run: TableRun): NonNullable<typeof reading> => {
    reading ??= (async () => {
      survey.requireReady(ALL);
      const read = await readLoads({ ...run, job }, source, survey.loads(ALL), live?.columns ?? [], true);
      return { ...read, unread: await unreadIn(read), signature: await survey.signature(ALL) };
    })();
    return reading;
  };

  async function unreadIn({ files: read }: Read): Promise<Map<Slice | null, Unread>> {
    const causes = new Map<string, Partial<Unread>>();
    for (const { key, skipped } of read) if (skipped !== null) causes.set(key, { fault: skipped });
    for await (const page of survey.departures(ALL)) {
      for (const { record, why } of page) {
        causes.set(record.key, {
          expired: why === "expired" || why === "alreadyKept",
          undecided: survey.policyFor(why) === "ask",
        });
      }
    }
    const unread = new Map<Slice | null, Unread>();
    if (!live || causes.size === 0) return unread;
    const match = await rowsOfFiles(job, [[...causes.keys()].map((key) => ({ key }))]);
    const { rows } = await target.held(live, live.columns, { match });
    const groups = await (await job.bench()).query<{ slice: Slice | null; key: string; n: bigint }>(
      `SELECT ${SLICE} AS slice, ${FILE} AS key, count(*) AS n
       FROM ${byColumn(slicing, sliceColumn(name, live.columns))(rows).from} GROUP BY 1, 2`,
    );
    for (const { slice, key, n } of groups) {
      const [known = { rows: 0, expired: false, undecided: false }, cause] = [unread.get(slice), causes.get(key)];
      unread.set(slice, {
        rows: known.rows + Number(n),
        expired: known.expired || cause?.expired === true,
        undecided: known.undecided || cause?.undecided === true,
        fault: known.fault ?? cause?.fault,
      });
    }
    return unread;
  }

  /** A part that lacks the column, or has only NULL in it, is in no slice. */
  function conditionFor({ columns }: Rows, slices: readonly Slice[]): string {
    const own = columnNamed(columns, name);
    if (!own || own.type.kind === "unknown") return "false";
    return momentNamed(name, columns) ? inSlices(slicing, own, slices) : "true";
  }

  async function replacement(
    run: TableRun,
    current: Generation,
    staged: readonly StagedSlice[],
    fresh: Rows,
  ): Promise<Replacement> {
    const { columns } = fresh;
    const read = await readAll(run);
    const column = sliceColumn(name, columns);
    const slices = staged.map(({ slice }) => slice);
    const isInside = inSlices(slicing, column, slices);
    const inside = eachPart(await heldAround(run, current, columns, { name, slices }), (part) => where(part, isInside));
    const outside = read.parts.map((part) => where(part, `NOT ${conditionFor(part, slices)}`));
    const leaving = job.spillMap<LedgerRecord>();
    for await (const page of survey.leaving(ALL)) for (const record of page) leaving.add(record);
    async function* replaced(): AsyncIterable<readonly { key: string }[]> {
      for await (const page of read.files.pages()) yield page.filter(({ skipped }) => skipped === null);
      yield* leaving.pages();
    }
    const match = await rowsOfFiles(job, replaced());
    const stale = eachPart(inside, (part) => within(part, match));
    const records = await changedRecords(run, current, {
      read,
      leaving,
      fresh,
      outside,
      stale: everything(stale),
      isInside,
      trimmed: staged.some(({ staging }) => staging.trimmed),
    });
    const dropped = await (await job.bench()).count(
      within(stale.rows, await rowsOfFiles(job, survey.leaving(ALL))).from,
    );
    const { fates } = survey.prospect(ALL);
    return {
      held: inside.rows,
      stale,
      records,
      label: byColumn(slicing, column),
      newlySelected: survey.work.newlySelected,
      explained: fates?.deleted.files
        ? undefined
        : { loss: NOTHING, excluded: { ...(fates?.excluded ?? NOTHING), rows: dropped } },
      splitsGroups: current.definition.pattern === "replaceGroups",
      others: () => fitted(run, outside, columns),
    };
  }

  /** A file counts as delivered, or as gone, only if none of its rows, old or new, lies outside the slices. */
  async function changedRecords(
    run: TableRun,
    current: Generation,
    facts: {
      read: Read;
      leaving: Iterable<LedgerRecord>;
      fresh: Rows;
      outside: readonly Rows[];
      stale: Rows;
      isInside: string;
      trimmed: boolean;
    },
  ): Promise<LedgerRecord[]> {
    const bench = await job.bench();
    const ledger = job.state.ledger(current.id);
    const filesOf = async ({ from }: Rows): Promise<Map<string, number>> => {
      const counts = await bench.query<{ key: string; n: bigint }>(
        `SELECT ${FILE} AS key, count(*) AS n FROM ${from} GROUP BY 1`,
      );
      return new Map(counts.map(({ key, n }) => [key, Number(n)]));
    };
    const [come, gone] = [await filesOf(facts.fresh), await filesOf(facts.stale)];
    const touched = [...new Set([...come.keys(), ...gone.keys()])].map((key) => ({ key }));
    const all = await run.target.held(current, current.columns, { match: await rowsOfFiles(job, [touched]) });
    const staying = await filesOf(where(everything(all), `NOT ${facts.isInside}`));
    const beyond = await filesOf(await unionOf(bench, facts.outside, [FILE_COLUMN]));

    return touched.flatMap(({ key }): LedgerRecord[] => {
      const [before, load] = [ledger.get(key), survey.work.loads.get(key)];
      const rows = (come.get(key) ?? 0) + (staying.get(key) ?? 0);
      if (!load) return before ? [staying.has(key) ? { ...before, rows } : { ...before, pending: "remove" }] : [];
      if (before && isSameFile(before, load) && before.skipped === null) return [];
      const record = { ...recordOf(load, load.slice), rows };
      const isWhole = !staying.has(key) && !beyond.has(key) && !facts.trimmed;
      // Under keys, a rewritten file stays as the ledger had it, so that the sync which meets it says so.
      return isWhole ? [record] : before && isKeyed(current.definition.pattern) ? [] : [partly(record, current)];
    });
  }

  return {
    circumstances: survey.circumstances,
    blockers: [],
    warnings: [],
    overhead: { files, bytes },
    remember: survey.remember,
    prospect: (slice) => ({ loaded: held.has(slice), files: 0, bytes: 0, rows: held.get(slice) ?? 0 }),
    replacement,

    async outdated(run, staged): Promise<Slice[]> {
      const { signature } = await readAll(run);
      return staged.filter(({ staging }) => staging.signature !== signature).map(({ slice }) => slice);
    },

    async read(run, slice) {
      const { parts: all, unread, signature } = await readAll(run);
      const { rows = 0, expired = false, undecided = false, fault } = unread.get(slice) ?? {};
      if (fault !== undefined && job.route.reading.onBadFile !== "skip") throw new FreshetError("badFile", fault, "");
      const bench = await run.job.bench();
      const parts: Rows[] = [];
      for (const part of all.map((one) => where(one, conditionFor(one, [slice]))))
        if ((await bench.count(part.from)) > 0) parts.push(part);
      const leftAlone = leftAloneIf({ offered: parts.length > 0, held: held.has(slice), expired, undecided });
      if (leftAlone) return leftAlone;
      const count = await bench.count(
        `(SELECT DISTINCT ${FILE} FROM ${(await unionOf(bench, parts, [FILE_COLUMN])).from})`,
      );
      return { parts, signature, files: count, bytes: 0, before: (held.get(slice) ?? 0) - rows };
    },
  };
}
