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
  readonly children: ReactNode;
}

/** Open for as long as it is mounted. The browser keeps the focus inside, and gives it back afterwards. */
export function Dialog({ title, summary, wide, confirm, closeLabel, onClose, children }: Props): ReactNode {
  const id = useId();
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input[required]")?.focus();
    return () => dialog?.close();
  }, []);

  return (
    <dialog
      ref={ref}
      className={wide ? "dialog dialog-wide" : "dialog"}
      aria-labelledby={id}
      onClose={({ currentTarget }) => currentTarget.open || onClose()}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (confirm && !confirm.waiting && !confirm.action.isPending) confirm.action.mutate();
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
