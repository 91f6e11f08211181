import { type ReactNode, useEffect, useState } from "react";
import type { Tone } from "./badge.js";
import { Button } from "./button.js";
import { Callout } from "./callout.js";
import { Message } from "./message.js";

interface Toast {
  readonly text: string;
  readonly tone: Tone;
}

const LIFETIME = 5000;
let show: ((toast: Toast) => void) | undefined;

/** Good news goes away by itself. Anything else stays until it is closed. */
export function toast(text: string, tone: Tone = "success"): void {
  show?.({ text, tone });
}

export function toastOutcome(text: string, warnings: readonly string[]): void {
  toast([text, ...warnings].join("\n"), warnings.length > 0 ? "warning" : "success");
}

export function Toasts(): ReactNode {
  const [toasts, setToasts] = useState<readonly Toast[]>([]);
  useEffect(() => {
    show = (added) => {
      setToasts((all) => [...all.filter(({ text }) => text !== added.text), added]);
      if (added.tone === "success") setTimeout(() => setToasts((all) => all.filter((one) => one !== added)), LIFETIME);
    };
    return () => {
      show = undefined;
    };
  }, []);
  const closer = (closed: Toast): ReactNode => (
    <Button
      small
      variant="quiet"
      icon="cross"
      aria-label="Close notice"
      onClick={() => setToasts(toasts.filter((one) => one !== closed))}
    />
  );
  return (
    <div className="toasts" aria-live="polite">
      {toasts.map((one) => (
        <Callout key={one.text} tone={one.tone} actions={closer(one)}>
          <Message text={one.text} />
        </Callout>
      ))}
    </div>
  );
}
