import { describeProblem, type Problem } from "../../config/problems.js";
import { counted } from "../../domain/phrases.js";
import type { Names } from "../../domain/run.js";
import type { ConnectionCheck, WorkersCheck } from "../../index.js";
import { notes, table } from "./text.js";

export function validityView(entities: readonly Names[], warnings: readonly Problem[]): string[] {
  const transfers = counted(new Set(entities.map(({ transfer }) => transfer)).size, "transfer");
  return [
    ...warnings.map((warning) => `Warning: ${describeProblem(warning)}`),
    `The config is valid: ${transfers}, ${counted(entities.length, "entity", "entities")}.`,
  ];
}

export function connectionsView(connections: readonly ConnectionCheck[], workers: WorkersCheck | undefined): string[] {
  const rows = connections.map(({ transfer, entity, side, ok }) => [transfer, entity, side, ok ? "ok" : "failed"]);
  return [
    "",
    ...table(["TRANSFER", "ENTITY", "SIDE", "CONNECTION"], rows),
    ...connections.flatMap((check) => notes(check, check.error ? [`Failed: ${check.error.message}`] : [])),
    ...(workers ? ["", describeWorkers(workers)] : []),
  ];
}

function describeWorkers({ seen, error }: WorkersCheck): string {
  if (error) return `Workers: failed. ${error.message}`;
  if (seen.length === 0) return "Workers: Temporal is reachable, but no worker has asked it for a unit lately.";
  return `Workers: ${seen.join(", ")}.`;
}
