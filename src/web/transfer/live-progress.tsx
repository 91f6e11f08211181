import type { ReactNode } from "react";
import { counted, sizeOf } from "../../domain/phrases.js";
import type { Headway } from "../../index.js";
import { numberOf } from "../wording/amounts.js";

export function LiveProgress({ progress: { label, done, total } }: { progress: Headway }): ReactNode {
  const measure = total.bytes > 0 ? "bytes" : "files";
  return (
    <div className="progress" title={label}>
      <progress aria-label={label} max={total[measure] || 1} value={total[measure] > 0 ? done[measure] : undefined} />
      <small>
        {numberOf(done.files)} of {counted(total.files, "file")} · {sizeOf(done.bytes)} of {sizeOf(total.bytes)}
      </small>
    </div>
  );
}
