import { describeDelivered, isAnyDelivered } from "../../domain/delivered.js";
import { counted, timeOf } from "../../domain/phrases.js";
import type { Event, Run } from "../../index.js";
import { kindOf } from "./runs.js";
import { table } from "./text.js";

/** Runs and events in one list, oldest first. */
export function historyView(runs: readonly Run[], events: readonly Event[]): string[] {
  const entries = [
    ...events.toReversed().map((event) => ({ ...event, what: event.event, detail: event.message, run: null })),
    ...runs.toReversed().map((run) => ({
      ...run,
      at: run.finishedAt ?? run.startedAt,
      what: `${kindOf(run)} ${run.status}`,
      detail: detailOf(run),
      run: run.id,
    })),
  ].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  if (entries.length === 0) return ["Nothing has run yet."];
  const rows = entries.map(({ at, transfer, entity, what, run, detail }) => [
    timeOf(at),
    transfer,
    entity,
    run,
    what,
    detail,
  ]);
  return table(["TIME (UTC)", "TRANSFER", "ENTITY", "RUN", "WHAT", "DETAIL"], rows);
}

function detailOf({ error, blockers, files, rows, delivered }: Run): string {
  const why = error?.message ?? blockers.map(({ code, message }) => `${code}: ${message}`).join(" ");
  const part = delivered && isAnyDelivered(delivered) ? `${describeDelivered(delivered)}. ` : "";
  if (why) return part + why.replace(/\s*\n\s*/g, " ");
  if (delivered) return describeDelivered(delivered);
  const loaded = `${counted(files.loaded, "file")}${rows.loaded > 0 ? ` (${counted(rows.loaded, "row")})` : ""} loaded`;
  return files.removed > 0 ? `${loaded}, ${files.removed.toLocaleString("en-US")} removed` : loaded;
}
