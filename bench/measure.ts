import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";

/** A program and its arguments. */
export type Command = readonly [program: string, ...args: string[]];

export interface Measurement {
  readonly seconds: number;
  /** The most that the process had resident. A server that it talks to isn't counted. */
  readonly peakBytes: number;
  /** User and system time, likewise. */
  readonly cpuSeconds: number;
  readonly output: string;
}

export interface Place {
  readonly folder: string;
  readonly environment: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
}

/** Runs a command to its end, and gives what it printed. Throws unless it succeeds. */
export async function run([program, ...args]: Command, { folder, environment, signal }: Place): Promise<string> {
  const child = spawn(program, args, { cwd: folder, env: environment, signal, stdio: ["ignore", "pipe", "pipe"] });
  const [output, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  if (code === 0) return output;
  throw new Error(`${[program, ...args].join(" ")} ended with ${code}:\n${output.slice(-2000)}${errors.slice(-2000)}`);
}

/** Times a whole process. `time` is GNU time, which reports the kernel's own count of peak memory. */
export async function measure(command: Command, place: Place, time: string): Promise<Measurement> {
  const report = join(place.folder, "peak-memory");
  // What an earlier step wrote must not be flushed during this one.
  await run(["sync"], place);
  const start = performance.now();
  const output = await run([time, "--format=%M %U %S", `--output=${report}`, ...command], place);
  const seconds = (performance.now() - start) / 1000;
  const [kilobytes = 0, user = 0, system = 0] = (await readFile(report, "utf8")).split(" ").map(Number);
  return { seconds, peakBytes: kilobytes * 1024, cpuSeconds: user + system, output };
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(at)] ?? Number.NaN) + (sorted[Math.ceil(at)] ?? Number.NaN)) / 2;
}
