import { rm } from "node:fs/promises";
import type { LogFeed } from "../../../state/log-feeds.js";
import type { Segment } from "../../../state/segments.js";
import { FILE, ROW } from "../../domain/added-columns.js";
import { LOGGED_BY, LOGGED_KEY } from "../../domain/change-log.js";
import type { Erasure } from "../../domain/erasure.js";
import { FreshetError } from "../../domain/errors.js";
import { columnNames } from "../../workbench/rows/conform.js";
import { withoutErasedLogKeys } from "../../workbench/rows/erased-rows.js";
import { save } from "../../workbench/rows/rows.js";
import { identifier, parquet } from "../../workbench/sql/sql.js";
import type { ArchiveAccess } from "../archive/archive.js";
import { type ClaimedLog, isUnbroken } from "./slot.js";

const COLUMNS = [LOGGED_BY, LOGGED_KEY];

/** A segment of keys, which has a chunk for each feed that has any. The chunk's slot is the feed's index. */
interface KeySegment {
  readonly segment: Segment;
  readonly chunks: readonly { slot: string; rows: number; first: number; last: number }[];
}

/**
 * Archives the keys that the log has for all of a slot's feeds, up to every transaction that a snapshot has seen. The slot
 * moves past a batch only after the state has recorded it. Gives false if the slot is broken or lost.
 */
export async function capture(claimed: ClaimedLog, access: ArchiveAccess): Promise<boolean> {
  const { state, log, place, claim } = claimed;
  const end = await log.end();
  for (;;) {
    const slot = state.logSlots.find(place);
    if (!slot?.progress) return false;
    const { advanced, archived } = slot.progress;
    if (advanced < archived) {
      const onServer = (await log.slots()).find(({ name }) => name === slot.name);
      if (!isUnbroken(slot, onServer?.position)) return false;
      await log.advance(slot.name, archived);
      claim.record(() => state.logSlots.setProgress(slot.name, { advanced: archived, archived }));
      continue;
    }
    if (archived >= end) return true;

    const feeds = state.logFeeds.of(slot.name);
    const tables = feeds.map(({ published }) => published);
    const batch = await log.peek(slot.name, tables, end);
    if (!batch) await log.dropSlot(slot.name);
    if (!batch || !isUnbroken(slot, batch.start)) return false;
    const written = batch.path === undefined ? undefined : await writeKeys(access, batch.path, state.erasures.all());
    claim.record(() => {
      if (written) recordKeys(claimed, feeds, written);
      state.logSlots.setProgress(slot.name, { advanced, archived: batch.end });
    });
  }
}

async function writeKeys(access: ArchiveAccess, logged: string, erasures: readonly Erasure[]): Promise<KeySegment> {
  const bench = await access.bench();
  const values = `${columnNames(COLUMNS)}, CAST("table" AS VARCHAR) AS ${FILE}, row_number() OVER () AS ${ROW}`;
  const { path, rows } = await save(bench, {
    columns: COLUMNS,
    from: `(SELECT ${values} FROM ${withoutErasedLogKeys(erasures, parquet([logged]))})`,
  });
  await rm(logged);
  const number = `CAST(${identifier(LOGGED_BY.name)} AS DOUBLE)`;
  const chunks = await bench.query<KeySegment["chunks"][number]>(
    `SELECT ${FILE} AS slot, CAST(count(*) AS DOUBLE) AS "rows", min(${number}) AS "first", max(${number}) AS "last"
     FROM ${parquet([path])} GROUP BY 1`,
  );
  return { segment: await access.archive.write(path, { columns: COLUMNS, rows }), chunks };
}

function recordKeys({ state }: ClaimedLog, feeds: readonly LogFeed[], { segment, chunks }: KeySegment): void {
  if (state.segments.get(segment.id)?.status !== "writing")
    throw new FreshetError("superseded", "Another run swept the log's keys as they were archived.", "Run again.");
  state.segments.put({ ...segment, status: "ready", users: [] });
  for (const { slot, rows, first, last } of chunks) {
    const [chunk] = state.chunks.add([{ segment: segment.id, slot, rows, digest: null }]);
    state.logFeeds.addBatch(String(feeds[Number(slot)]?.id), { chunk: Number(chunk?.id), first, last });
  }
}
