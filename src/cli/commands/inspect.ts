import { type Command, InvalidArgumentError, Option } from "commander";
import { advice } from "../../config/checker.js";
import { fileOptionsSchema } from "../../config/file-options-schema.js";
import { OVERRIDE_NAMES, parseOverride } from "../../domain/column-type.js";
import { FreshetError } from "../../domain/errors.js";
import type { FileOptions } from "../../domain/file-options.js";
import { inspectFile, openFreshet } from "../../index.js";
import type { Invocation } from "../invocation.js";
import { inspectionView, sourceInspectionView } from "../views/inspection.js";
import { collect, plainCommand, positiveInteger } from "./options.js";

interface InspectFlags extends Readonly<Record<string, unknown>> {
  readonly source?: string;
  readonly glob?: readonly string[];
  readonly transfer?: string;
  readonly entity?: string;
  readonly column?: Readonly<Record<string, string>>;
  readonly rows?: number;
}

export function addInspectCommand(program: Command, invocation: Invocation, signal: AbortSignal): void {
  const description = "show how a file would be read, or what a source has";
  const command = plainCommand(program, "inspect [file]", description, "inspect orders.xlsx --sheet March")
    .option("--rows <count>", "how many rows to show (default: 10)", positiveInteger)
    .addOption(
      new Option("--source <name>", "look at a folder or table of this source, named in place of the file").conflicts([
        "entity",
        "transfer",
      ]),
    )
    .option("--glob <glob>", "with --source, only these files; repeatable", collect)
    .option("--entity <name>", "take the settings of this entity of the config; other flags outrank them")
    .option("--transfer <name>", "the entity's transfer")
    .option("--column <name=type>", "a column's type, as under `columns`; repeatable", columnType)
    .optionsGroup("Reading, as under fileOptions:");
  for (const [name, setting] of Object.entries(fileOptionsSchema.shape)) {
    const option = new Option(`${flagOf(name)} <value>`, setting.description);
    if (name === "nullValues" || name === "logRestarts")
      option.argParser<string[]>(collect).description += " Repeatable.";
    if (name === "header") option.argParser(trueOrFalse);
    command.addOption(option);
  }
  command.action(async (path: string | undefined, flags: InspectFlags) => {
    const { source, glob: globs, transfer, entity, column, rows, ...reading } = flags;
    const { config } = invocation.options();
    const options = { fileOptions: checkedOptions(reading), columns: column, rows };
    if (source !== undefined) {
      const found = await openFreshet({ config, signal }).inspectSource({ source, location: path, globs, ...options });
      if (found.error) throw new FreshetError(found.error.code, found.error.message, "");
      return invocation.answer(found, sourceInspectionView(found));
    }
    if (path === undefined || globs) {
      const problem = globs ? "--glob selects files of a source." : "No file was named.";
      throw new FreshetError("usage", problem, "Give the path of one file, or name a source with --source.");
    }
    const scope = {
      transfers: transfer === undefined ? [] : [transfer],
      entities: entity === undefined ? [] : [entity],
    };
    const inspection = await inspectFile(path, {
      config,
      scope: (transfer ?? entity) === undefined ? undefined : scope,
      ...options,
      signal,
    });
    invocation.answer(inspection, inspectionView(inspection));
  });
}

function flagOf(setting: string): string {
  return `--${setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

function checkedOptions(flags: unknown): FileOptions {
  const { data, error } = fileOptionsSchema.safeParse(flags, { error: advice });
  if (data) return data;
  const [issue] = error.issues;
  throw new FreshetError("usage", `The value of ${flagOf(String(issue?.path[0]))} is invalid.`, issue?.message ?? "");
}

function trueOrFalse(text: string): boolean {
  if (text === "true" || text === "false") return text === "true";
  throw new InvalidArgumentError("Expected true or false.");
}

function columnType(text: string, earlier: InspectFlags["column"]): Record<string, string> {
  const [, name, type = ""] = /^(.+)=(.*)$/s.exec(text) ?? [];
  if (name !== undefined && parseOverride(type)) return { ...earlier, [name]: type };
  throw new InvalidArgumentError(`Expected NAME=TYPE, with one of: ${OVERRIDE_NAMES.join(", ")}.`);
}
