import type { ReactNode } from "react";
import { groupBy } from "../../domain/grouping.js";
import type { DatasetEffect } from "../../index.js";
import { Badge, type BadgeStyle } from "../ui/badge.js";
import { Empty } from "../ui/empty.js";
import { Message } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";
import { CustomerLinks, customerCount } from "./customers.js";

const KINDS: Readonly<Record<DatasetEffect["kind"], BadgeStyle>> = {
  widened: { label: "Wider access", tone: "danger", icon: "warning" },
  withdrawn: { label: "Withdrawn by the next run", tone: "warning", icon: "dash" },
  narrowed: { label: "Narrower access, after a prune or a backfill", tone: "warning", icon: "dash" },
  backfill: { label: "Backfill recommended", tone: "warning", icon: "warning" },
  unknown: { label: "Unknown", tone: "warning", icon: "unknown" },
  changed: { label: "No backfill recommended", tone: "success", icon: "check" },
  overridden: { label: "Unaffected by a setting", tone: "neutral", icon: "ring" },
};

interface Props {
  readonly effects: readonly DatasetEffect[];
  readonly dataset: string;
}

/** What an edit to a dataset does, with the customers that it does each thing to. */
export function Effects({ effects, dataset, isEdited }: Props & { isEdited: boolean }): ReactNode {
  if (effects.length === 0) {
    return (
      <Empty title={isEdited ? "No customer is affected" : "No changes"}>
        {!isEdited && <p>Edit the YAML to see what each customer would get.</p>}
      </Empty>
    );
  }
  return [...groupBy(effects, ({ kind }) => kind)].map(([kind, some]) => (
    <EffectsOfKind key={kind} mark={KINDS[kind]} effects={some} dataset={dataset} />
  ));
}

function EffectsOfKind({ mark, effects, dataset }: Props & { mark: BadgeStyle }): ReactNode {
  const [shown, more] = useShowMore(effects, 4);
  return (
    <section className="plan" aria-label={mark.label}>
      <header>
        <h3>{customerCount(effects.flatMap(({ entities }) => entities))}</h3>
        <Badge {...mark} />
      </header>
      {shown.map(({ message, entities }) => (
        <div key={message}>
          <Message text={message} />
          <CustomerLinks all={entities} dataset={dataset} />
        </div>
      ))}
      {more}
    </section>
  );
}
