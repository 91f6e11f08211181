import { type ReactNode, useState } from "react";
import { Card } from "../ui/card.js";
import { Checkbox, Choice } from "../ui/fields.js";
import { Events } from "./events.js";
import { RunList } from "./runs.js";

interface Props {
  readonly transfer: string;
  readonly entity: string;
  /** Whether the transfer has other entities. */
  readonly several: boolean;
}

export function HistoryView({ transfer, entity, several }: Props): ReactNode {
  const [view, setView] = useState<"runs" | "events">("runs");
  const [all, setAll] = useState(false);
  const View = view === "runs" ? RunList : Events;
  const actions = (
    <>
      {several && <Checkbox label="All entities" value={all} onChange={setAll} />}
      <Choice
        label="History"
        look="segments"
        value={view}
        onChange={setView}
        options={[
          ["runs", "Runs"],
          ["events", "Events"],
        ]}
      />
    </>
  );
  return (
    <Card title={`History of ${all ? transfer : entity}`} actions={actions}>
      <View key={all ? "" : entity} transfer={transfer} entity={all ? undefined : entity} />
    </Card>
  );
}
