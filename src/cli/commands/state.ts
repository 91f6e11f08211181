import type { Command } from "commander";
import type { Invocation } from "../invocation.js";
import { plainCommand } from "./options.js";

export function addStateCommands(program: Command, invocation: Invocation): void {
  const state = plainCommand(program, "state", "back up or restore the state", "state backup state.bak");

  plainCommand(state, "backup <file>", "write a consistent copy of the state", "state backup state.bak").action(
    async (file: string) => {
      const result = await invocation.open().backUpState(file);
      invocation.answer(result, [`The state is backed up in ${result.backup}.`]);
    },
  );

  plainCommand(state, "restore <file>", "replace the state with a backup", "state restore state.bak").action(
    async (file: string) => {
      const result = await invocation.open().restoreState(file);
      invocation.answer(result, [
        `The state is restored from ${result.restored}.`,
        ...(result.replaced === null ? [] : [`The one that it replaced is in ${result.replaced}.`]),
        "`freshet status` shows whether it still matches each share.",
      ]);
    },
  );
}
