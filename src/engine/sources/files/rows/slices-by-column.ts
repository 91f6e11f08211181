import { FILE } from "../../../../domain/added-columns.js";
import { FreshetError } from "../../../../domain/errors.js";
import type { Generation } from "../../../../domain/generation.js";
import { extend } from "../../../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../../../domain/run-spec.js";
import { columnNamed, FILE_COLUMN } from "../../../../domain/schema.js";
import type { Slice } from "../../../../domain/slices.js";
import { eachPart, everything } from "../../../../workbench/rows/revision.js";
import { type Rows, unionOf, where, within } from "../../../../workbench/rows/rows.js";
import { byColumn, inSlices, SLICE } from "../../../../workbench/rows/slice-rows.js";
import type { Job } from "../../../entity/job.js";
import { explainedBy, type SliceEstimate, type StagedSlice } from "../../../pipeline/slices.js";
import type { TableRun } from "../../../table-rules/named-columns.js";
import { heldAround, momentNamed, rowsBySlice, sliceColumn } from "../../../table-rules/slice-columns.js";
import type { ShareTable } from "../../../targets/tables/share-table.js";
import { fitted } from "../../../targets/tables/slice-shadow.js";
import type { ReadFile } from "../../../tasks/read.js";
import type { Replacement, SliceOrigin } from "../../rows/slices.js";
import { type Departed, NONE_DEPARTED, SliceSurvey } from "../slice-diff.js";
import type { FileSource } from "../source-folder.js";
import { changedRecords } from "./column-records.js";
import { type Read, readLoads, rowsByFile, rowsOfFiles } from "./slice-files.js";
import { refuseRespelling } from "./spelling-check.js";

/** Any file may have rows of any slice, so the survey takes all of them as one. */
const ALL = "all";

interface Parties {
  readonly job: Job;
  readonly source: FileSource;
  readonly table: ShareTable;
}

/** The rows that the table has of one slice from one file. */
interface Holding {
  readonly slice: Slice;
  readonly key: string;
  readonly rows: number;
}

interface ReadAll extends Read {
  readonly signature: string;
  /** For each part, the slices that it has rows of. Undefined where its column is no date or timestamp. */
  readonly slices: readonly (ReadonlySet<Slice> | undefined)[];
  /** What the table has from the files that can't be read. */
  readonly unread: readonly Holding[];
  /** A file that can't be read and that the table has nothing from, if there is one. */
  readonly stray: ReadFile | undefined;
}

/** Slices by a column's value. Every file is read, once, and each slice takes its own rows. */
export async function slicesByColumn(
  parties: Parties,
  occasion: { readonly snapshot: EntitySnapshot; readonly spec: RunSpec },
  name: string,
): Promise<SliceOrigin> {
  const { job } = parties;
  const { slicing } = job;
  const { live } = occasion.snapshot;
  const held = live ? await rowsBySlice(parties, live, sliceColumn(name, live.columns)) : new Map<Slice, number>();
  const survey = await SliceSurvey.take(parties, occasion, () => ALL);
  const departed = await departedBySlice(parties, live, name, survey);
  const { files, bytes } = survey.estimate(ALL);
  let reading: Promise<ReadAll> | undefined;

  function readAll(run: TableRun): Promise<ReadAll> {
    reading ??= (async (): Promise<ReadAll> => {
      survey.requireReady(ALL);
      const read = await readLoads({ ...run, job }, survey.loads(ALL), live?.columns ?? [], true);
      if (live) await refuseRespelling({ ...run, job }, live, read.spellings);
      const bad = [...read.files].filter(({ skipped }) => skipped !== null);
      const unread = await holdingsOf(parties, live, name, bad);
      const stray = bad.find(({ key }) => !unread.some((holding) => holding.key === key));
      const slices: ReadAll["slices"][number][] = [];
      for (const part of read.parts) slices.push(await slicesOf(job, part, name));
      return { ...read, slices, unread, stray, signature: await survey.signature(ALL) };
    })();
    return reading;
  }

  /** Until the files have been read, any slice may be offered. */
  function estimate(slice: Slice, offered = true): SliceEstimate {
    const loaded = held.has(slice);
    const verdict = survey.verdictOn(departed.get(slice) ?? NONE_DEPARTED, { offered, loaded });
    return { ...verdict, loaded, files: 0, bytes: 0, rows: held.get(slice) ?? 0 };
  }

  /** A part that lacks the column is in no slice. One that has it under another type is in all, and fails them. */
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
    async function* replaced(): AsyncIterable<readonly { key: string }[]> {
      for await (const page of read.files.pages()) yield page.filter(({ skipped }) => skipped === null);
      yield* survey.leaving(ALL);
    }
    const match = await rowsOfFiles(job, replaced());
    const stale = eachPart(inside, (part) => within(part, match));
    const trimmed = staged.some(({ staging }) => staging.trimmed);
    return {
      held: inside.rows,
      stale,
      records: await changedRecords(run, current, survey.work, {
        fresh,
        outside,
        stale: everything(stale),
        isInside,
        trimmed,
      }),
      label: byColumn(slicing, column),
      newlySelected: survey.work.newlySelected,
      explained: explainedBy(slices.map((slice) => estimate(slice))),
      splitsGroups: current.definition.pattern === "replaceGroups",
      others: () => fitted(run, outside, columns),
    };
  }

  return {
    circumstances: survey.circumstances,
    blockers: [],
    warnings: [],
    overhead: { files, bytes },
    remember: survey.remember,
    estimate(slice): SliceEstimate {
      // Whether it is wholly expired, or waits for a decision, shows once the files have been read.
      const { leftAlone: _leftAlone, ...rest } = estimate(slice);
      return rest;
    },
    replacement,

    async outdated(run, staged): Promise<Slice[]> {
      const { signature } = await readAll(run);
      return staged.filter(({ staging }) => staging.signature !== signature).map(({ slice }) => slice);
    },

    async read(run, slice) {
      const all = await readAll(run);
      // A slice without rows opens no workbench, since a long range may have thousands.
      const parts: Rows[] = [];
      for (const [at, whole] of all.parts.entries()) {
        const [part, known] = [where(whole, conditionFor(whole, [slice])), all.slices[at]];
        if (known ? known.has(slice) : (await (await job.bench()).count(part.from)) > 0) parts.push(part);
      }
      const { leftAlone } = estimate(slice, parts.length > 0);
      const unread = all.unread.filter((holding) => holding.slice === slice);
      // While a new file can't be read, no slice is known to be empty.
      const bad = unread[0] ? all.files.get(unread[0].key) : leftAlone?.status === "empty" ? all.stray : undefined;
      if (bad?.skipped && job.route.reading.onBadFile !== "skip")
        throw new FreshetError("badFile", bad.skipped, "", { alertText: bad.alertText });
      if (leftAlone) return leftAlone;

      const others = [...unread, ...Object.values(departed.get(slice) ?? NONE_DEPARTED)];
      const before = others.reduce((rest, { rows }) => rest - rows, held.get(slice) ?? 0);
      const { size } = await rowsByFile(run.job, await unionOf(await run.job.bench(), parts, [FILE_COLUMN]));
      return { parts, signature: all.signature, files: size, bytes: 0, before };
    },
  };
}

async function slicesOf(job: Job, part: Rows, name: string): Promise<Set<Slice> | undefined> {
  const own = columnNamed(part.columns, name);
  if (!own || own.type.kind === "unknown") return new Set();
  if (!momentNamed(name, part.columns)) return undefined;
  const { from } = byColumn(job.slicing, own)(part);
  const found = await (await job.bench()).query<{ slice: Slice }>(`SELECT DISTINCT ${SLICE} AS slice FROM ${from}`);
  return new Set(found.map(({ slice }) => slice));
}

async function departedBySlice(
  parties: Parties,
  live: Generation | undefined,
  name: string,
  survey: SliceSurvey,
): Promise<Map<Slice, Departed>> {
  const causes = new Map<string, keyof Departed>();
  for await (const page of survey.departures(ALL)) for (const { record, why } of page) causes.set(record.key, why);
  const departed = new Map<Slice, Departed>();
  for (const { slice, key, rows } of await holdingsOf(
    parties,
    live,
    name,
    [...causes.keys()].map((one) => ({ key: one })),
  )) {
    const [known, why] = [departed.get(slice) ?? NONE_DEPARTED, causes.get(key) ?? "expired"];
    departed.set(slice, { ...known, [why]: extend(known[why], slice, rows) });
  }
  return departed;
}

async function holdingsOf(
  { job, table }: Parties,
  live: Generation | undefined,
  name: string,
  files: readonly { readonly key: string }[],
): Promise<Holding[]> {
  if (!live || files.length === 0) return [];
  const { rows } = await table.held(live, live.columns, { match: await rowsOfFiles(job, [files]) });
  const { from } = byColumn(job.slicing, sliceColumn(name, live.columns))(rows);
  return (await job.bench()).query<Holding>(
    `SELECT ${SLICE} AS slice, ${FILE} AS key, CAST(count(*) AS DOUBLE) AS "rows"
     FROM ${from} WHERE ${SLICE} IS NOT NULL GROUP BY 1, 2`,
  );
}
