import { z } from "zod";
import { CHANGE_SOURCES } from "../domain/change-log.js";
import { OVERRIDE_NAMES, parseOverride } from "../domain/column-type.js";
import { EXPIRED_POLICIES } from "../domain/consent.js";
import { parseDatePath } from "../domain/date-path.js";
import { type DeleteFlag, FILE_ORDERS, PATTERNS } from "../domain/definition.js";
import { DAY } from "../domain/duration.js";
import { MASKS } from "../domain/masks.js";
import { SAME_DATE_SNAPSHOTS } from "../domain/same-date-snapshots.js";
import { GRAINS, grainOf, parseSlice } from "../domain/slices.js";
import { DELETED_POLICIES } from "../domain/verdicts.js";
import {
  defining,
  duration,
  durationOr,
  httpUrl,
  listOf,
  numeric,
  operational,
  parsed,
  section,
  text,
} from "../ports/settings.js";
import { cronProblem } from "./cron.js";
import { exportSchema, fileOptionsSchema } from "./file-options-schema.js";
import { CONFIG_LIMITS } from "./limits.js";
import { rateLimitSchema } from "./rate-limit.js";
import { parseSize } from "./sizes.js";
import { accepts, anyGlob, glob, instant, pathPattern } from "./value-schemas.js";
import { scalar, whereOf } from "./where.js";

const CHANGE_POLICIES = ["recommend", "pause", "auto"] as const;

/** Named things, which are checked one by one so that a fault in one hides none in another. */
const named = z.record(z.string(), z.unknown());

const backfillOnNextRun = operational(
  z.union([z.boolean(), text], { error: "Expected true, false or a label." }).optional(),
  "Asks for one backfill. A label is honoured once ever; `true` again only after a run has seen it absent.",
);

const enabled = operational(z.boolean().default(true), "With `false`, nothing runs it. Its data and its grants stay.");

const renamedFrom = operational(text.optional(), "Its former name, whose state it takes over.");

const unset = operational(
  listOf(text).optional(),
  "Inherited settings to do without, each as a name or as `name.key`. See [reuse](reuse.md).",
);

/** An empty list leaves its column's values to whoever inherits it. */
const openWhere = whereOf(listOf(scalar)).optional();

const byColumn = <Value>(value: z.ZodType<Value>): z.ZodType<Record<string, Value>> =>
  z
    .unknown()
    .refine((written) => !Object.hasOwn(Object(written), "__proto__"), "A column named __proto__ can't be used here.")
    .pipe(z.record(z.string(), value));

/** YAML reads a bare `null` as no value. */
const maskName = z.preprocess((written) => (written === null ? "null" : written), z.enum(MASKS));

const deleteFlag: z.ZodType<DeleteFlag> = z.preprocess(
  (value) => (typeof value === "string" ? { column: value } : value),
  section({
    column: defining(text, "The column to test."),
    values: defining(
      listOf(scalar)
        .refine((values) => values.length > 0, "Must not be empty. List the values that mean deleted.")
        .optional(),
      "The values that mean deleted.",
    ),
  }),
);

const typeName = text.refine(
  (name) => parseOverride(name) !== undefined,
  `Unknown type. Use one of: ${OVERRIDE_NAMES.join(", ")}.`,
);

export const partitionSchema = section({
  path: operational(
    pathPattern
      .refine(
        (pattern) => parseDatePath(pattern) !== undefined,
        "Expected YYYY and MM, and perhaps DD and HH, each once, as in dt=YYYY-MM-DD. Use * for other text that has those letters.",
      )
      .optional(),
    "Where a file's key has its date, such as `dt=YYYY-MM-DD` or `YYYY/MM/DD/HH`.",
  ),
  column: operational(
    text.optional(),
    "The date or timestamp column that gives a row's slice. A table source expires rows by it; its default is `cursor`.",
  ),
  by: operational(z.enum(GRAINS).optional(), "`hour`, `day` or `month`. Default: the finest in `path`, or else `day`."),
});

export const expectSchema = section({
  notNull: operational(listOf(text).optional(), "Columns in which no row that a run delivers may be NULL."),
  minRows: operational(
    numeric(z.number().int().min(0)).optional(),
    "The fewest rows that a run may leave the table with.",
  ),
  newDataEvery: operational(
    durationOr("never")
      .refine((value) => value !== 0, "Must be longer than 0. Give a duration such as 26h, or never.")
      .optional(),
    "How long the entity may go without new data before it is [stale](checks.md#freshness), or `never`. Default: `status` shows a regular feed that stops.",
  ),
});

const location = z
  .union([z.literal(""), text])
  .refine(
    ({ length }) => length <= CONFIG_LIMITS.locationLength,
    `Too long. Use at most ${CONFIG_LIMITS.locationLength} characters.`,
  );

export const entitySchema = section({
  use: operational(text.optional(), "A dataset to take settings from. Only the settings count, not its name."),
  location: defining(
    location.default(""),
    "A folder in the source (default: its root), or `schema.name` of a table or view (default: the entity's name).",
  ),
  target: defining(location.optional(), "The table or folder in the share. Default: the entity's name."),
  globs: defining(
    listOf(glob)
      .refine((globs) => globs.length > 0, "Must not be empty. List some globs, or remove it to select every key.")
      .optional(),
    "The keys to deliver, relative to `location`. A `!` glob always wins, and dot files count. A table takes a side file only if a glob names it. Default: every key.",
  ),
  snapshots: defining(
    listOf(glob.refine((one) => !one.startsWith("!"), "Name the files that are snapshots, without a !.")).optional(),
    "Globs for the files, or the folders of parts, that have the whole table. The newest replaces every file before it, and later files go on top.",
  ),
  sameDateSnapshots: operational(
    z.enum(SAME_DATE_SNAPSHOTS).optional(),
    "Whether files or folders of one date, such as `full_20260105_1.csv` and `_2.csv`, are the `parts` of one snapshot, or `separate` ones. Default: a run fails [where that is unclear](snapshots.md#snapshots-of-one-date).",
  ),
  partialSnapshots: operational(
    listOf(instant).optional(),
    "For `debezium`: the times at which snapshots of only a part of the table started. [The keys that they lack](change-events.md#keys-that-a-snapshot-lacks) stay.",
  ),
  pattern: defining(
    z.enum([...PATTERNS, "changes"]).optional(),
    "`mirror`, `append`, `merge`, `replaceGroups`, `overwrite` or [`changes`](unloads.md#changes). The default depends on the source and the share.",
  ),
  primaryKeys: defining(listOf(text).optional(), "The columns that identify a row, or a group under `replaceGroups`."),
  cursor: defining(
    text.optional(),
    "Under `merge`, the column whose highest value wins. A table source is read from its last value on.",
  ),
  deleteFlags: defining(
    listOf(deleteFlag).optional(),
    "A winner that matches any of these is deleted. Each is a column that is true, or `{ column, values }`.",
  ),
  fileOptions: defining(
    fileOptionsSchema.optional(),
    "How to read the files. For a table source and a file share, it is another name for `export`.",
  ),
  export: defining(
    exportSchema.optional(),
    "Gives a file share [rows in this format](unloads.md), and not copies of the source's files. A table share ignores it.",
  ),
  fileOrder: defining(
    z.enum(FILE_ORDERS).optional(),
    "Which of two files is the later: by `modified` and then name (default), or by `name`.",
  ),
  columns: defining(z.record(z.string(), typeName).optional(), "Types by column name, in place of the detected ones."),
  version: defining(text.optional(), "Any label. Changing it recommends a backfill."),
  backfillOnNextRun,
  lookback: operational(duration.optional(), "For a table source: how far behind the cursor each sync reads again."),
  changes: operational(
    z.enum(CHANGE_SOURCES).optional(),
    "For a PostgreSQL table: `log` finds its changes in the write-ahead log, and `table` (default) by comparing its rows.",
  ),
  reconcile: operational(
    durationOr("always", "never").optional(),
    "For a table source: how often a sync compares all of its rows with what was delivered. `always` (default), a duration such as `6h`, or `never` (default under `changes: log`).",
  ),
  ttl: operational(
    durationOr("none").optional(),
    "For a table source: how long it keeps a row, or `none`. Default: the source's `ttl`.",
  ),
  onDeleted: operational(
    z.enum(DELETED_POLICIES).optional(),
    "What a sync does with a deleted row, or the rows of a deleted file: `remove` them, or `keep` them as expired. Default: `remove` for a table source. For files, it keeps them and recommends a backfill. Under `keep`, no partition is restated.",
  ),
  select: defining(
    listOf(text)
      .refine((names) => names.length > 0, "Must not be empty. List some columns, or remove it to share every column.")
      .optional(),
    "The columns that the share gets. Default: every column.",
  ),
  exclude: defining(
    listOf(text).optional(),
    "Columns that the share [doesn't get](shaping.md#exclude). It gets every other, new ones too.",
  ),
  where: defining(
    whereOf(
      listOf(scalar).refine((values) => values.length > 0, "Must not be empty. List the values to share."),
    ).optional(),
    "The rows that the share gets: each named column has one of some values, or [limits](entitlements.md#rows) such as `not`, `from`, `to` and `last`. Default: every row.",
  ),
  rename: defining(
    byColumn(text).optional(),
    "[New names](shaping.md#rename) for columns, by their names in the source. Every other setting uses the new names.",
  ),
  mask: defining(
    byColumn(maskName).optional(),
    "Columns whose values the share gets [masked](shaping.md#mask): as a keyed `hash`, or as `null`.",
  ),
  readyWhen: operational(
    text.refine((name) => !name.includes("/"), "Expected a file's name alone, such as _SUCCESS.").optional(),
    "The name of a marker file. A folder's changes wait until it has been written [for them](reading-files.md#half-written-drops).",
  ),
  partition: operational(
    partitionSchema.optional(),
    "How the entity divides into slices. Default: by a file's modification day at its first delivery.",
  ),
  onBadFile: operational(
    z.enum(["fail", "skip"]).optional(),
    "For files that are read as rows: `fail` the run (default), or `skip` the file until it changes.",
  ),
  optionalColumns: operational(
    listOf(text).optional(),
    "For files that are read as rows: columns that may come and go, and so are never taken for [a renamed column](reading-files.md#renamed-columns).",
  ),
  expect: operational(
    expectSchema.optional(),
    "[Checks](checks.md) of what is delivered, and of how often new data comes.",
  ),
  enabled,
  renamedFrom,
  unset,
});

export const datasetSchema = entitySchema.extend({ where: openWhere });

export const backfillSchema = section({
  onChange: operational(
    z.enum(CHANGE_POLICIES).default("recommend"),
    "While a backfill is recommended: `recommend` keeps syncing (default), `pause` stops the entity, `auto` backfills.",
  ),
  onViewChange: operational(
    z.enum(CHANGE_POLICIES).default("recommend"),
    "The same choice, for a source view that has changed.",
  ),
  ignoreIdenticalView: operational(
    z.boolean().default(false),
    "With `true`, a view re-created with the same visible text and columns is no change.",
  ),
  onExpired: operational(
    z.enum(EXPIRED_POLICIES).default("ask"),
    "What a backfill does with data that the source has expired: `ask` (default), `drop` or `keep`.",
  ),
  maxShrink: operational(
    numeric(z.number().min(0).max(1)).default(0.5),
    "The fraction of an entity that one run may remove without `--allow-shrink`. Default: `0.5`.",
  ),
  rowsPerPart: operational(
    numeric(z.int().min(1)).default(1_000_000),
    "A full backfill reads a larger source table in parts of about this size, 16 at most, and resumes from them. Default: `1000000`.",
  ),
  keepPreviousFor: operational(duration.default(7 * DAY), "How long `rollback` stays possible. Default: `7d`."),
  frozenBefore: operational(
    parsed((written) => {
      const day = parseSlice(written);
      return day && grainOf(day) === "day" ? day : undefined;
    }, "Expected a day, such as 2025-01-01.").optional(),
    "No backfill may rewrite slices before this day. A full one carries them forward.",
  ),
});

export const transferSchema = section({
  source: defining(text, "The name of a source. Only where it points counts, not its name."),
  share: defining(text, "The name of a share. Only where it points counts, not its name."),
  schedule: operational(
    text
      .superRefine((value, context) => {
        const message = cronProblem(value);
        if (message) context.addIssue({ code: "custom", message });
      })
      .optional(),
    "When `freshet serve` runs the transfer, as a cron expression. A sixth field, first, gives seconds.",
  ),
  timezone: operational(
    text
      .refine(
        accepts((timeZone) => new Intl.DateTimeFormat("en-US", { timeZone })),
        "Unknown time zone. Use an IANA name, such as UTC or Europe/Paris.",
      )
      .default("UTC"),
    "The zone of the schedule, and of slices. Default: `UTC`.",
  ),
  concurrency: operational(numeric(z.int().min(1).max(1024)).default(32), "Files moved at once. Default: `32`."),
  backfill: operational(backfillSchema.prefault({}), "Backfill policies."),
  backfillOnNextRun,
  entities: operational(
    named.refine((entities) => Object.keys(entities).length > 0, "Must not be empty. Add an entity."),
    "The transfer's tables or folders, by name.",
  ),
  rateLimit: operational(rateLimitSchema.optional(), "The most that a run asks of the source in a second."),
  where: defining(openWhere, "Added to the `where` of each of its entities."),
  enabled,
  renamedFrom,
  unset,
});

export const defaultsSchema = transferSchema.partial();

const LEAST_MEMORY = 256e6;

export const rootSchema = section({
  stateDir: operational(text.default(".freshet"), "Where the state and work in progress go. Default: `.freshet`."),
  archive: operational(z.unknown().optional(), "Where Freshet keeps the rows that it has read, and for how long."),
  memoryLimit: operational(
    parsed((written) => {
      const bytes = parseSize(written);
      return bytes >= LEAST_MEMORY ? bytes : undefined;
    }, "Expected a size of at least 256MB, such as 2GB or 1.5GiB, with a capital B.").optional(),
    "What each DuckDB may use before it spills to `stateDir`, such as `2GB`; see [Memory](performance.md#memory). Default: 80% of the machine's.",
  ),
  sources: operational(named, "Where data is read, by name."),
  shares: operational(named, "Where data is delivered, by name."),
  transfers: operational(named, "One source feeding one share, by name."),
  datasets: operational(named.optional(), "Entity settings by name, which an entity takes with `use`."),
  defaults: operational(z.unknown().optional(), "Settings for every transfer, which may override them."),
  include: operational(
    listOf(anyGlob).optional(),
    "Other files of this config, as paths or globs from this file's folder. A `!` glob leaves files out.",
  ),
  alerts: operational(z.array(z.unknown()).optional(), "Where alerts go: a list of webhooks and Slack channels."),
  publicUrl: operational(
    httpUrl.optional(),
    "How people reach `freshet serve`, for the links in alerts, the sign-in link and recipients' profiles. Default: where it last listened.",
  ),
  workers: operational(z.unknown().optional(), "Has other machines do backfills' units; see [Scaling](scaling.md)."),
});

export type EntitySettings = z.output<typeof entitySchema>;
export type BackfillPolicy = z.output<typeof backfillSchema>;
