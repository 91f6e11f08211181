import { type ReactNode, useEffect, useReducer } from "react";
import { absoluteTime, relativeTime } from "../wording/times.js";

const TICK = 15_000;

export function Time({ at }: { at: string }): ReactNode {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const timer = setInterval(redraw, TICK);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={at} title={absoluteTime(at)}>
      {relativeTime(at, Date.now())}
    </time>
  );
}
