// Making the server group a whole table in one parallel scan, with its groups in memory.

import type { Session } from "./session.js";

/** The `work_mem` that keeps a group in memory, when the server's hash tables may take twice that. */
const BYTES_FOR_GROUP = 96;

/**
 * A subquery of some named `values` for each row of `from`. The planner would expect a group for each key, and sort the table.
 * It has no statistics for a union, which also keeps it from computing a value once for each use.
 */
export function forGrouping(values: Readonly<Record<string, string>>, from: string): string {
  const named = Object.entries(values).map(([name, sql]) => `${sql} AS ${name}`);
  const none = `SELECT ${named.map(() => "NULL")} FROM pg_catalog.pg_class WHERE false`;
  return `(SELECT ${named.join(", ")} FROM ${from} UNION ALL ${none}) AS valued`;
}

/** Raises the transaction's `work_mem` while `work` runs, if it is too low for this many groups. */
export async function withMemoryFor<Result>(
  session: Session,
  groups: number,
  work: () => Promise<Result>,
): Promise<Result> {
  await session.query(
    "SELECT set_config('work_mem', $1::int8::text, true) WHERE pg_size_bytes(current_setting('work_mem')) < $1::int8 * 1024",
    Math.ceil((groups * BYTES_FOR_GROUP) / 1024),
  );
  const result = await work();
  await session.run("SET LOCAL work_mem TO DEFAULT");
  return result;
}
