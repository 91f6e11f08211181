import { type ReactNode, useSyncExternalStore } from "react";
import type { Tone } from "./badge.js";
import { Button } from "./button.js";
import { Callout } from "./callout.js";
import { Message } from "./message.js";

interface Toast {
  readonly text: string;
  readonly tone: Tone;
}

const LIFETIME = 5000;
let shown: readonly Toast[] = [];
const listeners = new Set<() => void>();

function change(next: readonly Toast[]): void {
  shown = next;
  for (const listener of listeners) listener();
}

function close(closed: Toast): void {
  change(shown.filter((one) => one !== closed));
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Good news goes away by itself. Anything else stays until it is closed. */
export function toast(text: string, tone: Tone = "success"): void {
  const added = { text, tone };
  change([...shown.filter((one) => one.text !== text), added]);
  if (tone === "success") setTimeout(() => close(added), LIFETIME);
}

/** For when the token changes, since a notice may quote what the next one mustn't see. */
export function clearToasts(): void {
  change([]);
}

export function toastOutcome(text: string, warnings: readonly string[]): void {
  toast([text, ...warnings].join("\n"), warnings.length > 0 ? "warning" : "success");
}

export function Toasts(): ReactNode {
  const toasts = useSyncExternalStore(subscribe, () => shown);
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
