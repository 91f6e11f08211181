#!/usr/bin/env node
import { runProgram } from "./program.js";

// What a dependency has deprecated is nothing that a user can act on.
process.noDeprecation = true;

// A reader that has seen enough, such as `head`, is no reason to stop a run half-way.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"] as const) {
  // Listening once leaves a second signal to end the process, which is as safe as any kill.
  process.once(signal, () => interruption.abort());
}

process.exitCode = await runProgram(process.argv.slice(2), interruption.signal);
