import { type ReactNode, useState } from "react";
import type { Names } from "../../domain/run.js";
import type { KeptOut } from "../../index.js";
import { UndoDialog } from "../decisions/undo-dialog.js";
import { useAccess } from "../shell/service.js";
import { Button } from "../ui/button.js";
import { useShowMore } from "../ui/show-more.js";

/** What has been undone, and runs leave out. */
export function KeptOutList({ undone, ...names }: Names & { undone: readonly KeptOut[] }): ReactNode {
  const { operates } = useAccess();
  const [shown, more] = useShowMore(undone, 5);
  const [chosen, choose] = useState<KeptOut>();
  const subject = chosen && (chosen.file === null ? { run: chosen.run ?? undefined } : { file: chosen.file });
  const dialog = subject && <UndoDialog {...names} {...subject} clear onClose={() => choose(undefined)} />;
  return (
    <>
      {undone.length > 0 && (
        <section aria-label="Undone">
          <h3>Undone</h3>
          <ul className="lines">
            {shown.map((one) => (
              <li key={one.file ?? one.run}>
                <strong>{one.file ?? `The sync ${one.run}`}</strong>
                <span className="muted">It stays out until it changes in the source.</span>
                {operates && (
                  <div className="actions">
                    <Button small aria-haspopup="dialog" onClick={() => choose(one)}>
                      Deliver again
                    </Button>
                  </div>
                )}
              </li>
            ))}
          </ul>
          {more}
        </section>
      )}
      {dialog}
    </>
  );
}
