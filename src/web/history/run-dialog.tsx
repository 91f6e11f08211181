import type { ReactNode } from "react";
import { Link } from "wouter";
import { textOf } from "../../domain/next-step.js";
import { sizeOf } from "../../domain/phrases.js";
import { adviceIn } from "../../domain/warnings.js";
import type { LogLine, Run } from "../../index.js";
import { useRunLog } from "../api/queries.js";
import { backfillPath } from "../paths.js";
import { Status } from "../ui/badge.js";
import { Callout } from "../ui/callout.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Facts } from "../ui/facts.js";
import { Loaded } from "../ui/loaded.js";
import { Messages } from "../ui/message.js";
import { elapsedOf, extentText, numberOf } from "../wording/amounts.js";
import { valueText } from "../wording/messages.js";
import { absoluteTime, clockTime } from "../wording/times.js";
import { durationOf, kindOf, runMark } from "./describe.js";

export function RunDialog({ run, onClose }: Closable & { run: Run }): ReactNode {
  const log = useRunLog(run);
  const { error, backfillId } = run;
  const failures = error ? [error, ...(error.files ?? []).filter((one) => !error.message.includes(one.message))] : [];
  const notes = [...run.blockers, ...adviceIn(run)];
  return (
    <Dialog
      wide
      title={`${kindOf(run)} of ${run.entity}`}
      summary={`${absoluteTime(run.startedAt)}${run.actor ? `, by ${run.actor}` : ""}`}
      onClose={onClose}
    >
      <Facts
        facts={{
          Status: <Status {...runMark(run)} />,
          Took: run.finishedAt && elapsedOf(durationOf(run) ?? 0),
          "Files loaded": `${numberOf(run.files.loaded)} (${sizeOf(run.bytes.loaded)})`,
          "Files removed": numberOf(run.files.removed),
          "Rows read": numberOf(run.rows.loaded),
          Loss: extentText(run.loss),
          Kept: extentText(run.kept),
          Backfill: backfillId && <Link href={backfillPath(backfillId)}>Open</Link>,
        }}
      />
      {failures.length > 0 && (
        <Callout tone={run.status === "cancelled" ? "neutral" : "danger"}>
          <Messages texts={failures.map(textOf)} />
        </Callout>
      )}
      {run.withdrawal && (
        <Callout tone="neutral">
          <Messages texts={[run.withdrawal.message]} />
        </Callout>
      )}
      {notes.length > 0 && (
        <Callout tone="warning">
          <Messages texts={notes.map(textOf)} />
        </Callout>
      )}
      <Loaded query={log} label="Loading the log">
        {(lines) => (lines.length > 0 ? <RunLog lines={lines} /> : <p className="muted">This run left no log.</p>)}
      </Loaded>
    </Dialog>
  );
}

function RunLog({ lines }: { lines: readonly LogLine[] }): ReactNode {
  const numbered = lines.map((line, number) => ({ ...line, number }));
  return (
    <div className="log" role="log" aria-label="Log">
      {numbered.map(({ number, at, level, message, fields }) => (
        <div key={number} className={`log-${level}`}>
          <time dateTime={at}>{clockTime(at)}</time>
          <b>{level}</b>
          <span>
            {message}
            <span className="muted">
              {Object.entries(fields).map(([name, value]) => ` ${name}=${valueText(value)}`)}
            </span>
          </span>
        </div>
      ))}
    </div>
  );
}
