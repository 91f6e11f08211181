import type { Command } from "commander";
import type { Invocation } from "../invocation.js";
import { type NamedSchedule, schedulesView } from "../views/schedules.js";
import { plainCommand } from "./options.js";

export function addScheduleCommands(program: Command, invocation: Invocation): void {
  const schedule = plainCommand(
    program,
    "schedule",
    "list, pause or resume the schedules that serve follows",
    "schedule list",
  );
  const answer = (schedules: readonly NamedSchedule[]): void =>
    invocation.answer({ schedules }, schedulesView(schedules));

  plainCommand(schedule, "list", "show when each transfer runs next", "schedule list").action(async () => {
    const { transfers } = await invocation.open().activity();
    answer(transfers.flatMap(({ name, schedule: status }) => (status ? { transfer: name, ...status } : [])));
  });

  for (const [verb, description] of [
    ["pause", "start no more scheduled runs"],
    ["resume", "start them again, with one run for any that were missed"],
  ] as const) {
    plainCommand(schedule, `${verb} <transfer>`, description, `schedule ${verb} sales`).action(
      async (transfer: string) => {
        answer((await invocation.open().setSchedulePaused({ transfers: [transfer] }, verb === "pause")).schedules);
      },
    );
  }
}
