import type { ReactNode } from "react";
import type { EditPreview, EntityPreview, TransferActivity } from "../../index.js";
import { EditEffects } from "../customer/edit-effects.js";
import { ForecastList } from "../decisions/forecast.js";
import { Reasons } from "../decisions/reasons.js";
import { Badge, type BadgeStyle } from "../ui/badge.js";
import { useShowMore } from "../ui/show-more.js";
import { FLAGGED, RECOMMENDED } from "../ui/status-badges.js";

interface Props {
  readonly preview: EditPreview;
  readonly transfer: TransferActivity;
  /** The button that flags an entity. */
  readonly control: (entity: string) => ReactNode;
}

const CHANGES: Readonly<Record<EntityPreview["change"], BadgeStyle>> = {
  kept: { label: "No backfill needed", tone: "success", icon: "check" },
  added: { label: "New: its first run builds it", tone: "accent", icon: "plus" },
  removed: { label: "Removed: its data stays in the share", tone: "warning", icon: "dash" },
};

/** What an edit to a transfer means for each entity. */
export function EditOutcome({ preview: { entities }, transfer, control }: Props): ReactNode {
  const isQuiet = ({ change, recommendation, effects }: EntityPreview): number =>
    Number(change === "kept" && !recommendation && effects.length === 0);
  const [shown, more] = useShowMore(
    entities.toSorted((a, b) => isQuiet(a) - isQuiet(b)),
    8,
  );
  return (
    <>
      {shown.map(({ name, change, recommendation, effects }) => {
        const flagged = transfer.entities.some((one) => one.name === name && one.onNextRun);
        return (
          <section key={name} className="plan" aria-label={name}>
            <header>
              <h3>{name}</h3>
              <Badge {...(recommendation ? RECOMMENDED : CHANGES[change])} />
              {flagged && <Badge {...FLAGGED} />}
              {change === "kept" && !recommendation && <div className="actions">{control(name)}</div>}
            </header>
            <EditEffects effects={effects} />
            {recommendation && (
              <>
                <Reasons reasons={recommendation.reasons} />
                <ForecastList lines={recommendation.forecast} />
                <div className="actions">{control(name)}</div>
              </>
            )}
          </section>
        );
      })}
      {more}
    </>
  );
}
