import type { ReactNode } from "react";
import { Choice } from "../ui/fields.js";

type Mode = "next-run" | "full";

const OPTIONS = [
  ["next-run", "On next run"],
  ["full", "Start now"],
] as const;

/** Whether a full backfill is flagged or started. */
export function WhenChoice({ mode, onChange }: { mode: Mode; onChange: (mode: Mode) => void }): ReactNode {
  return (
    <div className="field-row">
      <span aria-hidden="true">When</span>
      <Choice label="When" look="segments" value={mode} onChange={onChange} options={OPTIONS} />
    </div>
  );
}
