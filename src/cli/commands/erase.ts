import { type Command, Option } from "commander";
import { mayHaveRows } from "../../domain/erasure.js";
import { FreshetError } from "../../domain/errors.js";
import { EXIT } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { erasuresView } from "../views/erasures.js";
import { collect, entityCommand, type ScopeOptions, scopeOf } from "./options.js";

interface Options extends ScopeOptions {
  readonly where?: readonly string[];
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly list?: boolean;
}

export function addEraseCommand(program: Command, invocation: Invocation): void {
  entityCommand(
    program,
    "erase [transfer...]",
    "remove matching rows everywhere, for good, and keep them out; without --where, resume",
    "erase --where email=ann@example.com --yes",
  )
    .option("--where <column=value>", "repeatable: all columns must match, each with any of its values", collect)
    .option("--yes", "confirm it")
    .option("--dry-run", "count what would go, and change nothing")
    .addOption(new Option("--list", "show the record of each erasure").conflicts(["where", "yes", "dryRun"]))
    .action(async (transfers: string[], options: Options) => {
      const { yes, dryRun, list } = options;
      const where = options.where && valuesOf(options.where);
      const [engine, scope] = [invocation.open(), scopeOf(transfers, options)];
      if (where && !yes && !dryRun) {
        const step = "Add --yes to confirm it, or --dry-run to see what it would do.";
        throw new FreshetError("usage", "This can't be undone, so nothing was changed.", step);
      }
      const result = await (list ? engine.erasures(scope) : engine.erase(scope, { where, dryRun }));
      const isUnfinished = !dryRun && !list && result.erasures.some(({ finishedAt }) => finishedAt === null);
      const none = list
        ? "There has been no erasure."
        : "No erasure is unfinished. To start one, add --where COLUMN=VALUE.";
      const lines = result.erasures.length > 0 ? erasuresView(result.erasures, !!where && !!dryRun) : [none];
      const places = dryRun || list ? [] : result.erasures.flatMap((one) => one.places);
      const ending = places.some(mayHaveRows) ? EXIT.attention : EXIT.done;
      invocation.answer(result, lines, isUnfinished ? EXIT.failed : ending);
    });
}

/** An error mustn't quote a condition, since that would put its value in a log. */
function valuesOf(conditions: readonly string[]): Record<string, string[]> {
  const values = new Map<string, string[]>();
  for (const [at, condition] of conditions.entries()) {
    const split = condition.indexOf("=");
    if (split < 1)
      throw new FreshetError("usage", `--where number ${at + 1} names no column.`, "Write it as COLUMN=VALUE.");
    const [column, value] = [condition.slice(0, split), condition.slice(split + 1)];
    if (!values.get(column)?.push(value)) values.set(column, [value]);
  }
  return Object.fromEntries(values);
}
