import type { Transfer } from "./config.js";
import { parseCron } from "./cron.js";

/** Working one out takes milliseconds, and every tick and every poll asks for the same ones. */
const dueTimes = new Map<string, number | undefined>();

const MOST_DUE_TIMES = 10_000;

/** The first time after an instant at which a transfer is due. A time that the clocks skip or repeat comes once. */
export function dueAfter(
  { schedule, timezone }: Pick<Transfer, "schedule" | "timezone">,
  after: number,
): number | undefined {
  if (schedule === undefined) return undefined;
  const key = `${schedule} ${timezone} ${after}`;
  if (dueTimes.size >= MOST_DUE_TIMES) dueTimes.clear();
  if (!dueTimes.has(key)) dueTimes.set(key, parseCron(schedule, timezone).nextRun(new Date(after))?.getTime());
  return dueTimes.get(key);
}
