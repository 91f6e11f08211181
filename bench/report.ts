import { availableParallelism, cpus, tmpdir, totalmem } from "node:os";
import type { Contest, ContestResult, Cost } from "./contest.js";
import { median } from "./measure.js";
import type { Finding } from "./trial.js";

// Markdown, as docs/performance.md has it.

export const CONTEST_HEADING = heading("Work", "Beside", "Ratio", "Range", "Target", "Freshet", "Peer");
export const TRIAL_HEADING = heading("At scale", "Measured", "Limit");

export function machine(): string {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, Node ${process.versions.node}, data in ${tmpdir()}`;
}

export function contestRow({ work, peer, target }: Contest, result: ContestResult): string {
  const { ratios } = result;
  const range = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
  const ratio = median(ratios).toFixed(2);
  const verdict = `${target}${Number(ratio) > target ? ", missed" : ""}`;
  return row(work, peer, ratio, range, verdict, cost(result.freshet), cost(result.peer));
}

export function findingRow({ what, value, unit, limit, least }: Finding): string {
  const bound = least === undefined ? limit && `${limit} ${unit}` : `at least ${least} ${unit}`;
  const verdict = bound ? `${bound}${value > (limit ?? value) || value < (least ?? value) ? ", missed" : ""}` : "";
  return row(what, `${unit === "MB" || value >= 100 ? Math.round(value) : value.toPrecision(3)} ${unit}`, verdict);
}

function cost({ seconds, peakBytes }: Cost): string {
  return `${seconds.toPrecision(3)} s, ${Math.round(peakBytes / 1e6)} MB`;
}

function heading(...cells: string[]): string {
  return `\n${row(...cells)}\n${row(...cells.map(() => "---"))}`;
}

function row(...cells: string[]): string {
  return `| ${cells.join(" | ")} |`;
}
