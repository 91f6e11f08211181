import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import type { Action } from "../api/use-action.js";
import { Button, type ButtonProps } from "./button.js";
import { ErrorNotice } from "./error-notice.js";

export interface Closable {
  readonly onClose: () => void;
}

interface Props extends Closable {
  readonly title: string;
  readonly summary?: ReactNode;
  readonly wide?: boolean;
  /** Without one, it can only be closed. `waiting` says why it can't go ahead yet. */
  readonly confirm?: { label: string; action: Action; danger?: boolean; waiting?: string | false };
  readonly closeLabel?: string;
  /** What must be chosen. It stays in view, above the buttons, however long the body is. */
  readonly decision?: ReactNode;
  readonly children: ReactNode;
}

/**
 * Open for as long as it is mounted: Esc and the buttons only call `onClose`. The focus starts on a required field or on
 * what has `data-first`. The browser keeps it inside, and gives it back afterwards.
 */
export function Dialog({ title, summary, wide, confirm, closeLabel, decision, onClose, children }: Props): ReactNode {
  const id = useId();
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    if (dialog) show(dialog);
    return () => dialog?.close();
  }, []);

  return (
    <dialog
      ref={ref}
      className={wide ? "dialog dialog-wide" : "dialog"}
      aria-labelledby={id}
      onCancel={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onClose();
      }}
      // A browser closes the dialog at a second Esc, even if it is told not to.
      onClose={({ currentTarget }) => currentTarget.isConnected && !currentTarget.open && show(currentTarget)}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (confirm && !confirm.waiting) confirm.action.mutate();
        }}
      >
        <header>
          <div>
            <h2 id={id}>{title}</h2>
            {summary && <p className="muted">{summary}</p>}
          </div>
          <Button variant="quiet" small icon="cross" aria-label="Close dialog" onClick={onClose} />
        </header>
        <div className="dialog-body">{children}</div>
        {decision && <div className="dialog-decision">{decision}</div>}
        {confirm?.action.error && (
          <div className="dialog-error">
            <ErrorNotice error={confirm.action.error} />
          </div>
        )}
        <footer>
          <span className="muted" role="status">
            {confirm?.waiting}
          </span>
          <div className="actions">
            <Button onClick={onClose}>{closeLabel ?? (confirm ? "Cancel" : "Close")}</Button>
            {confirm && (
              <Button
                type="submit"
                variant={confirm.danger ? "danger" : "primary"}
                disabled={Boolean(confirm.waiting)}
                busy={confirm.action.isPending}
              >
                {confirm.label}
              </Button>
            )}
          </div>
        </footer>
      </form>
    </dialog>
  );
}

function show(dialog: HTMLDialogElement): void {
  dialog.showModal();
  dialog.querySelector<HTMLElement>("input[required], [data-first]")?.focus();
}

export function DialogButton({
  dialog,
  ...rest
}: ButtonProps & { dialog: (close: () => void) => ReactNode }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...rest} aria-haspopup="dialog" onClick={() => setOpen(true)} />
      {open && dialog(() => setOpen(false))}
    </>
  );
}
