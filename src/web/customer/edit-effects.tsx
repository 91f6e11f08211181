import type { ReactNode } from "react";
import { textOf } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import type { ColumnEffect, EditEffect, RowEffect } from "../../index.js";
import { Badge, type BadgeStyle } from "../ui/badge.js";
import { Callout } from "../ui/callout.js";
import { Messages } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";
import { RowsTable } from "./rows-table.js";

const TIMES: Readonly<Record<EditEffect["when"], string>> = {
  nextRun: "For the customer, on the next run",
  backfill: "For the customer, only with a backfill",
};

const BADGES: Readonly<Record<ColumnEffect["change"], BadgeStyle>> = {
  added: { label: "Added", tone: "success", icon: "plus" },
  removed: { label: "Removed", tone: "danger", icon: "dash" },
  renamed: { label: "Renamed", tone: "accent", icon: "edit" },
  retyped: { label: "New type", tone: "accent", icon: "edit" },
  masked: { label: "Masked", tone: "neutral", icon: "blocked" },
  unmasked: { label: "Unmasked", tone: "warning", icon: "warning" },
};

/** What an edit changes in the columns and the rows that an entity's customer has. */
export function EditEffects({ effects }: { effects: readonly EditEffect[] }): ReactNode {
  return [...effects.entries()].map(([at, effect]) => <Effect key={at} effect={effect} />);
}

function Effect({ effect: { when, columns, rows, unknown, blocker } }: { effect: EditEffect }): ReactNode {
  const [shown, more] = useShowMore(columns, 12);
  return (
    <section className="effect" aria-label={TIMES[when]}>
      <h4>{TIMES[when]}</h4>
      {blocker && (
        <Callout tone="warning" title="The run will stop before it does this">
          <Messages texts={[textOf(blocker)]} />
        </Callout>
      )}
      {shown.length > 0 && (
        <ul className="lines" aria-label="Columns">
          {shown.map((column) => (
            <li key={`${column.change} ${column.name} ${column.before}`}>
              <Badge {...BADGES[column.change]} />
              <code>{column.name}</code>
              <span className="muted">{detailOf(column)}</span>
            </li>
          ))}
        </ul>
      )}
      {more}
      {rows.map((sample) => (
        <RowSample key={sample.change} sample={sample} />
      ))}
      {unknown.length > 0 && (
        <Callout tone="neutral" icon="unknown">
          <Messages texts={unknown} />
        </Callout>
      )}
    </section>
  );
}

function detailOf({ change, before, after }: ColumnEffect): string | null {
  if (change === "renamed") return `was ${before}`;
  if (change === "retyped") return `${before ?? "no type"} to ${after ?? "the type that reading gives it"}`;
  if (change === "masked") return after === "hash" ? "as a hash" : "as NULL";
  return change === "added" ? after : null;
}

function RowSample({ sample: { change, unit, count, columns, rows, before } }: { sample: RowEffect }): ReactNode {
  const verb = count === 1 ? { go: "goes", come: "comes", change: "changes" }[change] : change;
  const title = `${counted(count, unit)} ${verb}`;
  return (
    <div className="row-sample">
      <p>
        <strong>{title}</strong>
        {count > rows.length && <span className="muted">, such as these</span>}
      </p>
      <RowsTable label={title} columns={columns.map((name) => ({ name, type: null }))} rows={rows} before={before} />
    </div>
  );
}
