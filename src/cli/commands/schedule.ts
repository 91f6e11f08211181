import type { Command } from "commander";
import { timeOf } from "../../domain/phrases.js";
import type { ScheduleStanding } from "../../index.js";
import type { Invocation } from "../invocation.js";
import { table } from "../views/text.js";
import { plainCommand } from "./options.js";

type Named = { readonly transfer: string } & ScheduleStanding;

export function addScheduleCommands(program: Command, invocation: Invocation): void {
  const schedule = plainCommand(
    program,
    "schedule",
    "list, pause or resume the schedules that serve follows",
    "schedule list",
  );
  const answer = (schedules: readonly Named[]): void => invocation.answer({ schedules }, schedulesView(schedules));

  plainCommand(schedule, "list", "show when each transfer runs next", "schedule list").action(async () => {
    const { transfers } = await invocation.open().activity();
    answer(transfers.flatMap(({ name, schedule: standing }) => (standing ? { transfer: name, ...standing } : [])));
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

function schedulesView(schedules: readonly Named[]): string[] {
  if (schedules.length === 0) return ["No transfer has a schedule."];
  const rows = schedules.map(({ transfer, cron, paused, nextRun, failures }) => [
    transfer,
    cron,
    paused ? "paused" : nextRun && timeOf(nextRun),
    failures,
  ]);
  return table(["TRANSFER", "SCHEDULE", "NEXT RUN (UTC)", "FAILURES"], rows);
}
