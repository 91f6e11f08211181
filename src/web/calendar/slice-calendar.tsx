import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import type { Calendar, SliceStanding } from "../../index.js";
import { newBackfillPath } from "../paths.js";
import { useAccess } from "../shell/service.js";
import { Button, LinkButton } from "../ui/button.js";
import { Empty } from "../ui/empty.js";
import { Icon } from "../ui/icon.js";
import { numberOf } from "../wording/amounts.js";
import { moveFrom, periodsOf, rowOf } from "./rows.js";
import { STANDINGS } from "./standings.js";

const ROWS_AT_FIRST = 4;
const MORE_ROWS = 12;

/** It is one stop for Tab. The arrow keys, Home and End move within it. */
export function SliceCalendar({ calendar }: { calendar: Calendar }): ReactNode {
  const { operates } = useAccess();
  const [rowCount, setRowCount] = useState(ROWS_AT_FIRST);
  const [chosen, choose] = useState<string>();
  const grid = useRef<HTMLDivElement>(null);

  const standings = new Map(calendar.slices.map(({ slice, standing }) => [slice, standing]));
  const periods = periodsOf(calendar);
  const rows = periods.slice(-rowCount).map((period) => rowOf(period, calendar.grain));
  const choosable = rows.flatMap(({ slices }) => slices.filter((slice) => standings.has(slice)));
  const current = choosable.find((slice) => slice === chosen) ?? choosable.at(-1);
  const standing = standings.get(current ?? "");
  if (!current || !standing) {
    return (
      <Empty title="No slices to show">
        <p>They appear once the share has data with a date, which partition or a cursor gives it.</p>
      </Empty>
    );
  }

  const onKeyDown = (event: KeyboardEvent): void => {
    const next = moveFrom(current, event.key, choosable);
    if (!next) return;
    event.preventDefault();
    grid.current?.querySelector<HTMLElement>(`[data-slice="${next}"]`)?.focus();
  };
  const cell = (slice: string, one: SliceStanding | undefined): ReactNode =>
    one ? (
      <button
        key={slice}
        type="button"
        className={`slice slice-${one}`}
        data-slice={slice}
        aria-label={`${slice}: ${STANDINGS[one].label}`}
        title={`${slice}: ${STANDINGS[one].label}`}
        aria-pressed={slice === current}
        tabIndex={slice === current ? 0 : -1}
        onFocus={() => choose(slice)}
        onClick={() => choose(slice)}
      >
        {Number(slice.slice(-2))}
        <Icon name={STANDINGS[one].icon} />
      </button>
    ) : (
      <span key={slice} className="slice slice-none" aria-hidden="true">
        {Number(slice.slice(-2))}
      </span>
    );

  return (
    <div className="calendar">
      <div className="calendar-header">
        <h3>
          Slices <span className="muted">{`by ${calendar.grain}, ${calendar.timezone}`}</span>
        </h3>
        {periods.length > rowCount && (
          <Button small variant="quiet" onClick={() => setRowCount(rowCount + MORE_ROWS)}>
            Show earlier
          </Button>
        )}
        <Legend calendar={calendar} />
      </div>
      <div ref={grid} role="toolbar" aria-label="Slices" className={`calendar-${calendar.grain}`} onKeyDown={onKeyDown}>
        {rows.map(({ period, label, slices }) => (
          <div key={period} className="calendar-row">
            <span>{label}</span>
            <div>{slices.map((slice) => cell(slice, standings.get(slice)))}</div>
          </div>
        ))}
      </div>
      <div className="calendar-detail">
        <p aria-live="polite">
          <strong>{current}</strong> <span className="muted">{STANDINGS[standing].meaning}</span>
        </p>
        {operates && (
          <LinkButton small variant="quiet" href={newBackfillPath({ ...calendar, from: current, to: current })}>
            Backfill this slice
          </LinkButton>
        )}
      </div>
    </div>
  );
}

function Legend({ calendar }: { calendar: Calendar }): ReactNode {
  return (
    <ul className="legend" aria-label="Legend">
      {Object.entries(STANDINGS).map(([standing, { label, icon }]) => {
        const { length } = calendar.slices.filter((one) => one.standing === standing);
        return (
          length > 0 && (
            <li key={standing}>
              <span className={`slice slice-${standing}`}>
                <Icon name={icon} />
              </span>
              {label} <span className="muted">{numberOf(length)}</span>
            </li>
          )
        );
      })}
    </ul>
  );
}
