import type { ReactNode } from "react";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";

const PATHS = {
  check: "M3.25 8.5l3 3l6.5-7",
  cross: "M4 4l8 8M12 4l-8 8",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  info: `${CIRCLE}M8 7.5v3.5M8 5v.01`,
  error: `${CIRCLE}M8 4.75v3.75M8 11v.01`,
  blocked: `${CIRCLE}M3.6 3.6l8.8 8.8`,
  clock: `${CIRCLE}M8 4.75v3.5l2.25 1.25`,
  unknown: `${CIRCLE}M6.25 6.4a1.8 1.8 0 1 1 2.5 1.6c-.5.25-.75.5-.75 1M8 11.25v.01`,
  ring: "M8 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8",
  dash: "M4.5 8h7",
  dot: "M8 8v.01",
  unequal: "M3 6h10M3 10h10M10.5 2.5l-5 11",
  spinner: "M8 2.25a5.75 5.75 0 1 1-5.75 5.75",
  play: "M4.5 2.75v10.5l8.5-5.25z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  flag: "M3.5 14v-11.5M3.5 3h9l-2 3l2 3h-9",
  rebuild: "M13.25 7a5.4 5.4 0 0 0-10-1.75M3 2.25v3.25h3.25M2.75 9a5.4 5.4 0 0 0 10 1.75M13 13.75v-3.25h-3.25",
  undo: "M5.5 3l-3 3l3 3M2.75 6h7a3.5 3.5 0 0 1 0 7h-3",
  edit: "M10.5 2.75l2.75 2.75l-7.5 7.5l-3.25.5l.5-3.25z",
  plus: "M8 3v10M3 8h10",
  hourglass: "M4 2.5h8M4 13.5h8M5 2.5c0 4 6 7 6 11M11 2.5c0 4-6 7-6 11",
  sun: "M8 5.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5M8 1.25v1.25M8 13.5v1.25M1.25 8h1.25M13.5 8h1.25M3.2 3.2l.9.9M11.9 11.9l.9.9M3.2 12.8l.9-.9M11.9 4.1l.9-.9",
  moon: "M13.5 9.5a5.75 5.75 0 1 1-7-7a4.75 4.75 0 0 0 7 7",
  screen: "M2 3h12v8h-12zM6 13.75h4",
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
