import type { ReactNode } from "react";
import { counted, sizeOf } from "../../domain/phrases.js";
import type { Recommendation } from "../../index.js";
import { Facts } from "../ui/facts.js";
import { Time } from "../ui/time.js";
import { extentText } from "../wording/amounts.js";

/** What the recommended backfill would load and lose. */
export function Forecast({ recommendation }: { recommendation: Recommendation }): ReactNode {
  const { load, loss, kept, nextExpiry } = recommendation;
  if (!load) return <p className="muted">What a backfill would load and lose is unknown: the source can't be read.</p>;
  return (
    <Facts
      facts={{
        "A backfill loads":
          load.files > 0 ? `${counted(load.files, "file")} (${sizeOf(load.bytes)})` : "All the source has",
        "It can't reload": extentText(loss) ?? (!extentText(kept) && "Nothing: no history has expired"),
        "It keeps, though expired": extentText(kept),
        "Next to expire": nextExpiry && (
          <>
            {counted(nextExpiry.files, "file")},{" "}
            {Date.parse(nextExpiry.at) > Date.now() ? <Time at={nextExpiry.at} /> : "at any moment"}
          </>
        ),
      }}
    />
  );
}
