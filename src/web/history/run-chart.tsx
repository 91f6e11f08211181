import { type ReactNode, useState } from "react";
import { counted } from "../../domain/phrases.js";
import type { Run } from "../../index.js";
import { Choice } from "../ui/fields.js";
import { Icon } from "../ui/icon.js";
import { elapsedOf } from "../wording/amounts.js";
import { absoluteTime } from "../wording/times.js";
import { durationOf, kindOf, runMark } from "./describe.js";

const MOST_BARS = 40;

const MEASURES = {
  rows: { of: ({ rows }: Run) => rows.loaded, text: (count: number) => counted(count, "row") },
  files: { of: ({ files }: Run) => files.loaded, text: (count: number) => counted(count, "file") },
  time: { of: (run: Run) => durationOf(run) ?? 0, text: elapsedOf },
} as const;

/** A bar for each of the latest runs. The table under it has the same figures. */
export function RunChart({ runs }: { runs: readonly Run[] }): ReactNode {
  const [chosen, choose] = useState<keyof typeof MEASURES>();
  const bars = runs.slice(0, MOST_BARS).reverse();
  const measure = chosen ?? (bars.some(({ rows }) => rows.loaded > 0) ? "rows" : "files");
  const { of, text } = MEASURES[measure];
  const most = Math.max(...bars.map(of));
  return (
    <figure className="chart">
      <figcaption>
        <Choice
          label="Measure"
          look="segments"
          value={measure}
          onChange={choose}
          options={[
            ["rows", "Rows"],
            ["files", "Files"],
            ["time", "Time"],
          ]}
        />
        <ul className="legend">
          <li>
            <i className="bar bar-sync" /> Sync
          </li>
          <li>
            <i className="bar bar-backfill" /> Backfill or rollback
          </li>
        </ul>
      </figcaption>
      <small>{text(most)}</small>
      <div
        className="chart-plot"
        role="img"
        aria-label={`The last ${counted(bars.length, "run")}: up to ${text(most)}`}
      >
        {bars.map((run) => {
          const { label, tone, icon } = runMark(run);
          return (
            <div
              key={run.id}
              className={`tone-${tone}`}
              title={`${absoluteTime(run.startedAt)}\n${kindOf(run)}: ${label}, ${text(of(run))}`}
            >
              {run.status !== "succeeded" && <Icon name={icon} />}
              <i
                className={run.kind === "sync" ? "bar bar-sync" : "bar bar-backfill"}
                style={{ height: `${(100 * of(run)) / (most || 1)}%` }}
              />
            </div>
          );
        })}
      </div>
      <div className="timeline-axis">
        <span>{bars[0] && absoluteTime(bars[0].startedAt)}</span>
        <span>{counted(bars.length, "run")}, oldest first</span>
      </div>
    </figure>
  );
}
