import { type Command, InvalidArgumentError, Option } from "commander";
import { FINGERPRINT } from "../../domain/consent.js";
import type { Scope } from "../../index.js";

export interface ScopeOptions {
  readonly entity?: readonly string[];
}

/** A command that works on entities. */
export function entityCommand(program: Command, usage: string, description: string, example: string): Command {
  return plainCommand(program, usage, description, example).option(
    "--entity <name>",
    "only this entity; repeatable (default: all)",
    collect,
  );
}

export function plainCommand(program: Command, usage: string, description: string, example: string): Command {
  return program.command(usage).description(description).addHelpText("after", `\nExample:\n  freshet ${example}`);
}

export const QUICK = ["--quick", "in a dry run, read no rows, and so leave some figures and blockers unknown"] as const;

export function withFingerprintOption(command: Command): Command {
  const description = "refuse unless the definition is the one that a dry run or status showed; repeatable";
  return command.option("--fingerprint <hex>", description, (text: string, earlier?: readonly string[]) => {
    if (FINGERPRINT.test(text)) return collect(text, earlier);
    throw new InvalidArgumentError("Expected a fingerprint, or at least its first 12 characters.");
  });
}

export function withGuardOptions(command: Command): Command {
  return withFingerprintOption(command)
    .option("--allow-shrink", "go past the shrink guard")
    .option("--adopt", "replace data in the share that this state didn't write");
}

export function withConsentOptions(command: Command): Command {
  return withGuardOptions(
    command
      .addOption(new Option("--accept-loss", "give up what the source has expired").conflicts("keepExpired"))
      .option("--keep-expired", "carry over what the source has expired"),
  ).option("--forget-erasures", "with --adopt, deliver again the rows of erasures that the state has lost");
}

/** For an option that can be repeated. */
export function collect(value: string, values: readonly string[] = []): string[] {
  return [...values, value];
}

export function positiveInteger(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a whole number, from 1.");
}

export function scopeOf(transfers: string | readonly string[] | undefined, { entity }: ScopeOptions): Scope {
  return { transfers: [transfers ?? []].flat(), entities: entity };
}
