import type { ReactNode } from "react";
import { createStore, useStore } from "../api/store.js";
import type { Tone } from "./badge.js";
import { Button } from "./button.js";
import { Callout } from "./callout.js";
import { Message } from "./message.js";

interface Toast {
  readonly text: string;
  readonly tone: Tone;
}

const LIFETIME = 5000;
const shown = createStore<readonly Toast[]>([]);

function close(closed: Toast): void {
  shown.set(shown.get().filter((one) => one !== closed));
}

/** Good news goes away by itself. Anything else stays until it is closed. */
export function toast(text: string, tone: Tone = "success"): void {
  const added = { text, tone };
  shown.set([...shown.get().filter((one) => one.text !== text), added]);
  if (tone === "success") setTimeout(() => close(added), LIFETIME);
}

/** For when the token changes, since a notice may quote what the next one mustn't see. */
export function clearToasts(): void {
  shown.set([]);
}

export function toastOutcome(text: string, warnings: readonly string[]): void {
  toast([text, ...warnings].join("\n"), warnings.length > 0 ? "warning" : "success");
}

export function Toasts(): ReactNode {
  const toasts = useStore(shown);
  const closer = (closed: Toast): ReactNode => (
    <Button small variant="quiet" icon="cross" aria-label="Close notice" onClick={() => close(closed)} />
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
