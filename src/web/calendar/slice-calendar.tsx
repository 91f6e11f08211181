import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import { textOf } from "../../domain/next-step.js";
import { adviceIn } from "../../domain/warnings.js";
import type { Calendar } from "../../index.js";
import { Button } from "../ui/button.js";
import { Empty } from "../ui/empty.js";
import { Icon } from "../ui/icon.js";
import { Messages } from "../ui/message.js";
import { numberOf } from "../wording/amounts.js";
import { CONDITIONS } from "./conditions.js";
import { moveFrom, periodOf, rowOf, type ShownSlice, shownSlices } from "./rows.js";
import { SliceDetail } from "./slice-detail.js";

const ROWS_AT_FIRST = 4;
const MORE_ROWS = 12;

/** It is one stop for Tab. The arrow keys, Home and End move within it. */
export function SliceCalendar({ calendar }: { calendar: Calendar }): ReactNode {
  const [rowCount, setRowCount] = useState(ROWS_AT_FIRST);
  const [chosen, choose] = useState<string>();
  const grid = useRef<HTMLDivElement>(null);

  const bySlice = new Map(shownSlices(calendar).map((one) => [one.slice, one]));
  const periods = [...new Set([...bySlice.keys()].map(periodOf))];
  // An earlier period is shown too if it has drift or the chosen slice.
  const drifted = calendar.slices.filter(({ drift }) => drift).map(({ slice }) => periodOf(slice));
  const pinned = new Set([...[...new Set(drifted)].slice(-MORE_ROWS), periodOf(chosen ?? "")]);
  const rows = periods
    .filter((period, at) => at >= periods.length - rowCount || pinned.has(period))
    .map((period) => rowOf(period, calendar.grain));
  const choosable = rows.flatMap(({ slices }) => slices.filter((slice) => bySlice.has(slice)));
  const current = choosable.find((slice) => slice === chosen) ?? calendar.slices.at(-1)?.slice;
  const shown = bySlice.get(current ?? "");
  const unknown = <Messages texts={adviceIn(calendar, calendar.unknown).map(textOf)} />;
  if (!shown && calendar.unknown.length > 0) return <Empty title="The slices are unknown">{unknown}</Empty>;
  if (!current || !shown) {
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
  const cell = (slice: string, one: ShownSlice["standing"] | undefined): ReactNode =>
    one ? (
      <button
        key={slice}
        type="button"
        className={`slice slice-${one}`}
        data-slice={slice}
        aria-label={`${slice}: ${CONDITIONS[one].label}`}
        title={`${slice}: ${CONDITIONS[one].label}`}
        aria-pressed={slice === current}
        tabIndex={slice === current ? 0 : -1}
        onFocus={() => choose(slice)}
        onClick={() => choose(slice)}
      >
        {Number(slice.slice(-2))}
        <Icon name={CONDITIONS[one].icon} />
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
        {periods.length > rows.length && (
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
            <div>{slices.map((slice) => cell(slice, bySlice.get(slice)?.standing))}</div>
          </div>
        ))}
      </div>
      <SliceDetail calendar={calendar} shown={shown} />
      {calendar.unknown.length > 0 && (
        <details>
          <summary>Which slices have expired is unknown</summary>
          {unknown}
        </details>
      )}
    </div>
  );
}

function Legend({ calendar }: { calendar: Calendar }): ReactNode {
  return (
    <ul className="legend" aria-label="Legend">
      {Object.entries(CONDITIONS).map(([standing, { label, icon }]) => {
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
