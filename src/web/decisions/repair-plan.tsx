import type { ReactNode } from "react";
import type { Names } from "../../domain/run.js";
import type { SliceRange } from "../../domain/slices.js";
import { useDryRun } from "../api/use-dry-run.js";
import { Loaded } from "../ui/loaded.js";
import { Blockers } from "./blockers.js";
import { PlanSummary } from "./plan-summary.js";

/** What a repair would read and write. */
export function RepairPlan({ transfer, entity, range }: Names & { range?: SliceRange }): ReactNode {
  const { query } = useDryRun(transfer, "verifications", { entities: [entity], ...range });
  return (
    <Loaded query={query} label="Working out what it would do">
      {({ plans }) =>
        plans.map((plan) => (
          <section key={plan.entity} className="plan" aria-label="What the repair does">
            {plan.blockers.length > 0 ? (
              <Blockers blockers={plan.blockers} />
            ) : (
              <PlanSummary plan={plan} isReading={false} />
            )}
          </section>
        ))
      }
    </Loaded>
  );
}
