import type { Command } from "commander";
import { counted, sizeOf } from "../../domain/phrases.js";
import type { StateBackup } from "../../engine/commands/state-backup.js";
import type { Invocation } from "../invocation.js";
import { erasureLines } from "../views/erasures.js";
import { plainCommand } from "./options.js";

export function addStateCommands(program: Command, invocation: Invocation): void {
  const state = plainCommand(program, "state", "back up or restore the state", "state backup state.bak");

  plainCommand(
    state,
    "backup <file>",
    "write a consistent copy of the state and its archive",
    "state backup state.bak",
  ).action(async (file: string) => {
    const result = await invocation.open().backUpState(file);
    invocation.answer(result, [`The state is backed up in ${result.backup}.`, ...archiveLines(result)]);
  });

  plainCommand(state, "restore <file>", "replace the state with a backup", "state restore state.bak").action(
    async (file: string) => {
      const result = await invocation.open().restoreState(file);
      invocation.answer(result, [
        `The state is restored from ${result.restored}.`,
        ...(result.archiveFiles > 0 ? [`So is its archive: ${counted(result.archiveFiles, "file")}.`] : []),
        ...(result.replaced === null ? [] : [`The one that it replaced is in ${result.replaced}.`]),
        "`freshet status` shows whether it still matches each share.",
        ...(result.warning ? [`Warning: ${result.warning}`] : []),
        ...erasureLines(result.erasures),
      ]);
    },
  );

  const about = "give up an archive store that is gone for good";
  plainCommand(state, "abandon-archive", about, "state abandon-archive").action(async () => {
    const result = await invocation.open().abandonArchive();
    invocation.answer(result, [
      result.abandoned === null
        ? "The state names no archive store to give up."
        : `The archive in ${result.abandoned} is given up. The next run recovers what the store in the config lacks.`,
    ]);
  });

  const forget = "give up an unused replication slot whose source has left the config";
  plainCommand(state, "forget-slot <slot>", forget, "state forget-slot freshet_0123456789abcdef").action(
    async (slot: string) => {
      const result = await invocation.open().forgetSlot(slot);
      invocation.answer(result, [`The state has forgotten ${slot}. If its server still has it, drop it there.`]);
    },
  );
}

function archiveLines({ archive: { files, bytes, absent, isElsewhere } }: StateBackup): string[] {
  const included = files > 0 ? [`It includes the archive: ${counted(files, "file")}, ${sizeOf(bytes)}.`] : [];
  if (isElsewhere && files === 0)
    return ["The archive lies outside stateDir, and isn't included. Back up its store too."];
  const missing = `The archive lacks ${counted(absent, "file")}. Back up again once \`freshet run\` has recovered.`;
  return [...included, ...(absent > 0 ? [missing] : [])];
}
