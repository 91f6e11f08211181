import type { ReactNode } from "react";
import { counted, sizeOf } from "../../domain/phrases.js";
import { isEmpty } from "../../domain/plan.js";
import type { Preview } from "../../index.js";
import { Callout } from "../ui/callout.js";
import { Facts } from "../ui/facts.js";
import { Message, Messages } from "../ui/message.js";
import { extentText } from "../wording/amounts.js";
import { withoutCommands } from "../wording/messages.js";
import { expiredOf } from "./verdict.js";

/** What one entity's plan would do. `children` go between its figures and its warnings. */
export function PlanSummary({ plan, children }: { plan: Preview; children?: ReactNode }): ReactNode {
  if (plan.error) {
    return (
      <Callout tone="warning" icon="unknown" title="What it would load and lose is unknown">
        <Message text={plan.error.message} />
      </Callout>
    );
  }
  return (
    <>
      <Facts
        facts={{
          Loads: loadOf(plan),
          "Expired from the source": extentText(expiredOf(plan)),
          "History lost": !plan.slices && isEmpty(expiredOf(plan)) && plan.blockers.length === 0 && "None",
          "Removes, as excluded": extentText(plan.excluded),
          "Removes, as deleted": extentText(plan.deleted),
          "Leaves frozen": extentText(plan.frozen),
        }}
      />
      {children}
      {plan.warnings.length > 0 && (
        <Callout tone="neutral">
          <Messages texts={plan.warnings.map(withoutCommands)} />
        </Callout>
      )}
    </>
  );
}

function loadOf({ kind, files, bytes, rowsToRead, slices, blockers }: Preview): string | null {
  if (kind === "rollback") return null;
  if (files.toLoad > 0) return `${counted(files.toLoad, "file")} (${sizeOf(bytes.toLoad)})`;
  if (rowsToRead) return `About ${counted(rowsToRead, "row")}`;
  return slices || blockers.length > 0 ? null : "All that the source has";
}
