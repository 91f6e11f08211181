import type { ReactNode } from "react";
import type { BackfillDetail } from "../../index.js";
import { Card } from "../ui/card.js";
import { Facts } from "../ui/facts.js";
import { isUnset, valueText } from "../wording/messages.js";

/** The definition and settings that a backfill was created with, whatever the config says now. */
export function FrozenConfig({ backfill: { config, fingerprint } }: { backfill: BackfillDetail }): ReactNode {
  const { view, ...definition } = config.definition ?? {};
  return (
    <Card
      title="Frozen definition"
      actions={
        <code className="muted" title={`Fingerprint ${fingerprint}`}>
          {fingerprint.slice(0, 12)}
        </code>
      }
    >
      <div className="card-body">
        {config.definition ? <Settings of={definition} /> : <p className="muted">None was recorded for it.</p>}
        {view?.text && (
          <details>
            <summary>The view's text</summary>
            <pre className="log">{view.text}</pre>
          </details>
        )}
        {config.settings && (
          <details>
            <summary>Settings outside the definition (durations in ms)</summary>
            <Settings of={config.settings} />
          </details>
        )}
      </div>
    </Card>
  );
}

function Settings({ of }: { of: object }): ReactNode {
  const set = Object.entries(of).filter(([, value]) => !isUnset(value));
  return (
    <div className="settings">
      <Facts layout="down" facts={Object.fromEntries(set.map(([name, value]) => [name, valueText(value)]))} />
    </div>
  );
}
