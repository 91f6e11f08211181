import type { Command } from "commander";
import { writeStarter } from "../../config/starter.js";
import { configSchema } from "../../index.js";
import { exitCodeOf } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { connectionsView, validityView } from "../views/validation.js";
import { plainCommand } from "./options.js";

export function addSetupCommands(program: Command, invocation: Invocation): void {
  plainCommand(program, "init", "write a starter config", "init").action(() => {
    const created = writeStarter(invocation.options().config, configSchema());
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
      const lines = [
        ...validityView(entities, warnings),
        ...(options.connect ? connectionsView(connections, workers) : []),
      ];
      const exitCode = exitCodeOf(workers ? [...connections, workers] : connections);
      invocation.answer({ valid: true, entities, warnings, connections, workers }, lines, exitCode);
    });
}
