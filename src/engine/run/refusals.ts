import { unknownPlan } from "../../domain/forecast.js";
import type { Plan, RunKind } from "../../domain/plan.js";
import type { Run } from "../../domain/run.js";
import type { Context } from "../context/context.js";
import { blockerOf, type Stoppage } from "../context/stoppage.js";
import type { Decision } from "./decisions.js";
import { RunRecord } from "./run-record.js";

/** The dry run's answer for an entity that is disabled or retired. */
export function refusedPlan(stoppage: Stoppage, kind: RunKind): Plan {
  const { transfer, entity } = stoppage;
  return unknownPlan({ transfer, entity, kind, blockers: [blockerOf(stoppage)] });
}

/** A blocked run for an entity that is disabled or retired. The run isn't stored, and raises no alert. */
export function refusedRun(context: Context, stoppage: Stoppage, kind: RunKind): Run {
  const { transfer, entity } = stoppage;
  const record = new RunRecord(context, { transfer, entity }, { kind, trigger: null });
  record.planned(refusedPlan(stoppage, kind));
  return record.answer("blocked");
}

/** A blocked decision for an entity that is disabled or retired. */
export function refusedDecision(stoppage: Stoppage): Decision {
  const { transfer, entity } = stoppage;
  return { transfer, entity, status: "blocked", blockers: [blockerOf(stoppage)], warnings: [] };
}
