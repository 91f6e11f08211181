import { type Command, Option } from "commander";
import { FreshetError } from "../../domain/errors.js";
import { reviewEdit } from "../../index.js";
import { EXIT } from "../exit-codes.js";
import type { Invocation } from "../invocation.js";
import { MARKDOWN, PLAIN } from "../views/markup.js";
import { reviewView } from "../views/review.js";
import { plainCommand } from "./options.js";

const FORMATS = ["text", "json", "markdown"] as const;

interface DiffOptions {
  readonly base: string;
  readonly markdown?: boolean;
  readonly format?: (typeof FORMATS)[number];
}

export function addDiffCommand(program: Command, invocation: Invocation): void {
  const description = "say what an edit to the config would do, without state, secrets or network";
  plainCommand(program, "diff", description, "diff --base ../main/freshet.yaml --markdown")
    .requiredOption("--base <file>", "the config before the edit")
    .option("--markdown", "print Markdown, for a pull request")
    .addOption(new Option("--format <format>", "default: text").choices(FORMATS))
    .action(({ base, markdown, format }: DiffOptions) => {
      const formats = new Set([format, invocation.json && "json", markdown && "markdown"].filter(Boolean));
      if (formats.size > 1) throw new FreshetError("usage", "More than one format was asked for.", "Choose one.");

      invocation.json = formats.has("json");
      const review = reviewEdit({ config: invocation.options().config, base });
      const lines = reviewView(review, formats.has("markdown") ? MARKDOWN : PLAIN);
      invocation.answer(review, lines, review.attention ? EXIT.attention : EXIT.done);
    });
}
