import type { Segment } from "../../../state/segments.js";
import { groupBy } from "../../domain/grouping.js";
import type { Column, ColumnType } from "../../domain/type-model.js";
import { sqlType } from "../../domain/type-sql.js";
import { type ArchiveKeeper, mergeSegments } from "./rewrite.js";

/** From this size in bytes, opening a segment costs little beside reading it, so it isn't merged with others. */
const SMALL = 4 * 2 ** 20;
const LARGEST_MERGE = 16 * SMALL;
const FEWEST_MERGED = 4;

/** Merges small segments that have the same columns, so that a run opens few files however many runs came before it. */
export async function compact(job: ArchiveKeeper): Promise<void> {
  const sets = groupBy(job.state.segments.smallerThan(SMALL), ({ columns }) =>
    JSON.stringify(columns.map(({ name, type }) => [name, sqlType(type), withDigits(type, 0)])),
  );
  for (const alike of sets.values()) {
    if (mergesAmong(alike).length === 0) continue;
    const missing = await job.archive.files.missing();
    for (const merge of mergesAmong(alike.filter(({ id }) => !missing.has(id))))
      await mergeSegments(job, merge, columnsOf(merge));
  }
}

/** The columns of segments that differ at most in how many digits their numbers were seen to have. */
function columnsOf(segments: readonly Segment[]): Column[] {
  const digitsOf = (type: ColumnType | undefined): number => (type && "digits" in type ? type.digits : 0);
  return (segments[0]?.columns ?? []).map((column, at) => {
    const most = segments.reduce((digits, { columns }) => Math.max(digits, digitsOf(columns[at]?.type)), 0);
    return { ...column, type: withDigits(column.type, most) };
  });
}

function withDigits(type: ColumnType, digits: number): ColumnType {
  return "digits" in type ? { ...type, digits } : type;
}

/**
 * The sets of segments to merge. No member of a set has more rows than the others together, so a merge at least doubles
 * the segment that a row is in, and a row is copied a logarithmic number of times.
 */
export function mergesAmong<Sized extends Pick<Segment, "rows" | "size">>(segments: readonly Sized[]): Sized[][] {
  const sorted = segments.toSorted((a, b) => a.rows - b.rows);
  let [rows, size, count] = [0, 0, 0];
  for (const [at, segment] of sorted.entries()) {
    size += segment.size;
    if (size > LARGEST_MERGE) break;
    if (segment.rows <= rows) count = at + 1;
    rows += segment.rows;
  }
  return count < FEWEST_MERGED ? [] : [sorted.slice(0, count), ...mergesAmong(sorted.slice(count))];
}
