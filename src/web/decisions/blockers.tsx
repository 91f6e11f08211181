import type { ReactNode } from "react";
import type { EntityBlocker } from "../api/types.js";
import { Callout } from "../ui/callout.js";
import { Message } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";

interface Props {
  readonly blockers: readonly EntityBlocker[];
  /** The controls that get past one, where the view has some, with the message to show beside them. */
  readonly remedy?: (blocker: EntityBlocker) => { message: string; controls?: ReactNode } | undefined;
}

const TITLES: Readonly<Record<EntityBlocker["code"], string>> = {
  loss: "History would be lost",
  ambiguous: "The source can be read in two ways",
  shrink: "The share would shrink",
  check: "A check has failed",
  foreignData: "The share has data that Freshet didn't write",
  range: "The range won't do",
  rollback: "There is no way back",
  schedule: "A scheduled run is in the way",
  overlap: "Other work is in the way",
  frozen: "Some slices are frozen",
  paused: "The entity is paused",
  superseded: "The definition has changed",
};

export function Blockers({ blockers, remedy }: Props): ReactNode {
  const [shown, more] = useShowMore(blockers, 5);
  return (
    <>
      {shown.map((blocker) => {
        const { entity, code } = blocker;
        const { message, controls } = remedy?.(blocker) ?? { message: blocker.message };
        return (
          <Callout
            key={`${entity}:${blocker.message}`}
            tone="warning"
            icon="blocked"
            title={entity ? `${entity}: ${TITLES[code]}` : TITLES[code]}
          >
            <Message text={message} />
            {controls && <div className="actions">{controls}</div>}
          </Callout>
        );
      })}
      {more}
    </>
  );
}
