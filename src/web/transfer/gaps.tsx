import type { ReactNode } from "react";
import { describeRange, rangesOf } from "../../domain/slices.js";
import type { EntityStatus } from "../../index.js";
import { DismissDialog } from "../decisions/dismiss-dialog.js";
import { newBackfillPath } from "../paths.js";
import { useAccess } from "../shell/service.js";
import { LinkButton } from "../ui/button.js";
import { DialogButton } from "../ui/dialog.js";
import { useShowMore } from "../ui/show-more.js";

const GAP_GROUPS = [
  [true, "The source has it."],
  [false, "The source doesn't have it."],
  [null, "The source may have it."],
] as const;

export function GapList({ transfer, status }: { transfer: string; status: EntityStatus }): ReactNode {
  const { operates } = useAccess();
  const names = { transfer, entity: status.name };
  const open = GAP_GROUPS.flatMap(([inSource, text]) =>
    rangesOf(status.gaps.filter((gap) => gap.inSource === inSource).map(({ slice }) => slice))
      .reverse()
      .map((range) => ({ range, text, isOpen: true })),
  );
  const frozen = new Set(status.gaps.filter(({ steps }) => steps[0]?.action !== "backfill").map(({ slice }) => slice));
  const dismissed = [...new Set(status.dismissedGaps.map(({ note }) => note))].flatMap((note) =>
    rangesOf(status.dismissedGaps.filter((gap) => gap.note === note).map(({ slice }) => slice)).map((range) => ({
      range,
      text: `Dismissed: ${note}`,
      isOpen: false,
    })),
  );
  const [shown, more] = useShowMore([...open, ...dismissed], 5);
  if (shown.length === 0) return null;
  return (
    <div>
      <h3>Gaps</h3>
      <ul className="lines">
        {shown.map(({ range, text, isOpen }) => (
          <li key={range.from}>
            <strong>{describeRange(range)}</strong>
            <span className="muted">{text}</span>
            {operates && isOpen && (
              <div className="actions">
                <DialogButton
                  small
                  variant="quiet"
                  dialog={(close) => <DismissDialog {...names} gap={range} onClose={close} />}
                >
                  Dismiss gap
                </DialogButton>
                {!frozen.has(range.to) && !status.stopped && (
                  <LinkButton small href={newBackfillPath({ ...names, ...range })}>
                    Fill
                  </LinkButton>
                )}
              </div>
            )}
          </li>
        ))}
      </ul>
      {more}
    </div>
  );
}
