import type { ReactNode } from "react";
import type { Reason } from "../../index.js";
import { Message } from "../ui/message.js";
import { valueText } from "../wording/messages.js";

/** Why a backfill is recommended, each reason as its before and after. */
export function Reasons({ reasons }: { reasons: readonly Reason[] }): ReactNode {
  return (
    <ul className="reasons">
      {reasons.map((reason) => (
        <li key={reason.message}>
          <div>
            <h3>{reason.code}</h3>
            <Message text={proseOf(reason)} />
          </div>
          <Diff lines={linesOf(reason)} />
        </li>
      ))}
    </ul>
  );
}

const isDiffLine = (line: string): boolean => /^[-+] /.test(line);

/** Without what the diff beside it shows. */
function proseOf({ code, message }: Reason): string {
  if (message.startsWith(`${code} changed from `))
    return message.replace(/^.* to (?:unset|.*["\]}\d])\. (?=[A-Z])/s, "");
  return code === "viewDefinition" ? message.replace(/:\n(?:[-+] .*\n?)+/g, ". ").trim() : message;
}

function linesOf({ code, before, after, message }: Reason): string[] {
  if (code === "viewDefinition") return message.split("\n").filter(isDiffLine);
  if (code === "drift" || code === "upstream" || code === "stateMissing") return [];
  return [`- ${valueText(before)}`, `+ ${valueText(after)}`];
}

function Diff({ lines }: { lines: readonly string[] }): ReactNode {
  if (lines.length === 0) return null;
  const parts = lines.map((line, number) => ({ number, removed: line.startsWith("-"), text: line.slice(2) }));
  return (
    <div className="diff">
      {parts.map(({ number, removed, text }) => (
        <div key={number} className={removed ? "tone-danger" : "tone-success"}>
          <span>{removed ? "− before" : "+ after"}</span>
          {removed ? <del>{text}</del> : <ins>{text}</ins>}
        </div>
      ))}
    </div>
  );
}
