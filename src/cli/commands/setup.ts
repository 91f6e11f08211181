import type { Command } from "commander";
import { describeProblem } from "../../config/problems.js";
import { writeStarter } from "../../config/starter.js";
import { counted } from "../../domain/phrases.js";
import { configSchema, type WorkersCheck } from "../../index.js";
import { exitCodeOf } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { notes, table } from "../views/text.js";
import { plainCommand } from "./options.js";

export function addSetupCommands(program: Command, invocation: Invocation): void {
  plainCommand(program, "init", "write a starter config", "init").action(() => {
    const created = writeStarter(invocation.options().config ?? "freshet.yaml", configSchema());
    invocation.answer({ created }, [...created.map((path) => `Wrote ${path}`), "Next: `freshet run`."]);
  });

  plainCommand(program, "schema", "print the config's JSON Schema, for editors", "schema > freshet.schema.json").action(
    () => {
      const schema = configSchema();
      invocation.answer(schema, [JSON.stringify(schema, null, 2)]);
    },
  );

  plainCommand(program, "validate", "check the config", "validate --connect")
    .option("--connect", "also read from each source and share, and reach any workers' Temporal")
    .action(async (options: { readonly connect?: boolean }) => {
      const freshet = invocation.open();
      const { warnings } = freshet;
      const entities = freshet.entities();
      const { connections, workers } = options.connect ? await freshet.checkConnections() : { connections: [] };
      const transfers = counted(new Set(entities.map(({ transfer }) => transfer)).size, "transfer");
      const rows = connections.map(({ transfer, entity, side, ok }) => [transfer, entity, side, ok ? "ok" : "failed"]);
      const lines = [
        ...warnings.map((warning) => `Warning: ${describeProblem(warning)}`),
        `The config is valid: ${transfers}, ${entities.length} ${entities.length === 1 ? "entity" : "entities"}.`,
        ...(options.connect ? ["", ...table(["TRANSFER", "ENTITY", "SIDE", "CONNECTION"], rows)] : []),
        ...connections.flatMap((check) => notes(check, check.error ? [`Failed: ${check.error.message}`] : [])),
        ...(workers ? ["", describeWorkers(workers)] : []),
      ];
      const exitCode = exitCodeOf(workers ? [...connections, workers] : connections);
      invocation.answer({ valid: true, entities, warnings, connections, workers }, lines, exitCode);
    });
}

function describeWorkers({ seen, error }: WorkersCheck): string {
  if (error) return `Workers: failed. ${error.message}`;
  if (seen.length === 0) return "Workers: Temporal is reachable, but no worker has asked it for a unit lately.";
  return `Workers: ${seen.join(", ")}.`;
}
