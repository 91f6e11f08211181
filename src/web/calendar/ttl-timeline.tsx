import type { ReactNode } from "react";
import { counted } from "../../domain/phrases.js";
import { wallEnd, wallStart } from "../../domain/slices.js";
import type { Calendar, Consent } from "../../index.js";
import { periodOf } from "../wording/amounts.js";

/** With more slices than this, neighbours of one kind are drawn as one. */
const MOST_APART = 90;

const FATES = { undecided: "Keep or drop?", keep: "Kept", drop: "Dropped" } as const;

interface Span {
  readonly kind: "expired" | "reloaded" | "gap";
  readonly start: number;
  end: number;
}

/** The share's history on one line, with the window that the source still holds drawn over it. */
export function TtlTimeline({ calendar, choice }: { calendar: Calendar; choice: Consent["onExpired"] }): ReactNode {
  const { slices, current, windowStart, ttl, grain } = calendar;
  const first = slices[0]?.slice;
  const last = [slices.at(-1)?.slice ?? current, current].sort()[1];
  if (!first || !last) return null;

  const start = wallStart(first);
  const length = wallEnd(last) - start;
  const share = (time: number): string => `${(100 * time) / length}%`;
  const windowAt = Math.min(length, Math.max(0, windowStart ? wallStart(windowStart) - start : 0));
  const kinds = slices.map((one) => kindOf(calendar, one));
  const count = (kind: Span["kind"]): string => counted(kinds.filter((one) => one === kind).length, grain);
  const fate = choice ?? "undecided";
  const held = `The source holds ${ttl === null ? (windowAt > 0 ? "this" : "all of it") : `${periodOf(ttl)} (TTL)`}`;

  return (
    <figure className={`timeline timeline-${fate}`} aria-label="The share's history against the source's TTL">
      <div className="timeline-window">
        <span>{held}</span>
        <i style={{ width: share(length - windowAt) }} />
      </div>
      <div className="timeline-track" aria-hidden="true">
        {spansOf(calendar).map((span) => (
          <i
            key={span.start}
            className={`span span-${span.kind}`}
            style={{ left: share(span.start - start), width: share(span.end - span.start) }}
          />
        ))}
      </div>
      <div className="timeline-axis">
        <span>{first}</span>
        {windowAt > length * 0.25 && windowAt < length * 0.75 && (
          <span className="timeline-tick" style={{ left: share(windowAt) }}>
            {windowStart}
          </span>
        )}
        <span>{last}</span>
      </div>
      <figcaption>
        <ul className="legend">
          {kinds.includes("expired") && (
            <li>
              <i className="span span-expired" /> {count("expired")} expired: <strong>{FATES[fate]}</strong>
            </li>
          )}
          <li>
            <i className="span span-reloaded" /> {count("reloaded")} reloaded
          </li>
          {kinds.includes("gap") && (
            <li>
              <i className="span span-gap" /> {count("gap")} with no data
            </li>
          )}
        </ul>
      </figcaption>
    </figure>
  );
}

function kindOf({ expired }: Calendar, { slice, standing }: Calendar["slices"][number]): Span["kind"] {
  if (standing === "gap" || standing === "dismissedGap") return "gap";
  // `running` and `failed` hide whether a slice has expired.
  const hidden = standing !== "present" && slice >= (expired?.from ?? "~") && slice <= (expired?.to ?? "");
  return standing === "expired" || standing === "wouldBeLost" || hidden ? "expired" : "reloaded";
}

function spansOf(calendar: Calendar): Span[] {
  const spans: Span[] = [];
  for (const one of calendar.slices) {
    const span = { kind: kindOf(calendar, one), start: wallStart(one.slice), end: wallEnd(one.slice) };
    const before = spans.at(-1);
    if (calendar.slices.length > MOST_APART && before?.kind === span.kind) before.end = span.end;
    else spans.push(span);
  }
  return spans;
}
