import { FreshetError } from "../../domain/errors.js";
import { counted } from "../../domain/phrases.js";
import { labelOf, type Names } from "../../domain/run.js";
import type { Context } from "../context/context.js";
import type { ErasedValues } from "./request.js";

/** Where some values stand that an erasure can't change: in the names of source files, and in the config. */
export async function mentionsOf(
  { state, config }: Context,
  known: readonly Names[],
  where: ErasedValues,
): Promise<string[]> {
  const values = Object.values(where).flat();
  const escaped = [...values, ...values.map(encodeURIComponent)].map((text) =>
    text.replace(/[^\w\s]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`),
  );
  const inName = new RegExp(`(?<![\\p{L}\\p{N}])(${escaped.join("|")})(?![\\p{L}\\p{N}])`, "u");
  const mentions: string[] = [];
  for (const names of known) {
    const generations = state.generations.of(state.entities.find(names));
    const files = new Set<string>();
    for (const { id } of generations)
      for await (const page of state.ledger(id).pages())
        for (const { key } of page) if (inName.test(key)) files.add(key);
    if (files.size > 0)
      mentions.push(
        `The names of ${counted(files.size, "source file")} of ${labelOf(names)} have the value. The state keeps those names, and a share may show them.`,
      );
  }
  const routes = config.transfers.flatMap(({ entities }) =>
    entities.flatMap(({ route }) => (route instanceof FreshetError ? [] : route)),
  );
  const stored = known.flatMap((names) => state.generations.of(state.entities.find(names)));
  const settings = JSON.stringify(
    [...routes, ...stored].map(({ definition }) => [definition.where, definition.deleteFlags]),
  );
  if (values.some((value) => settings.includes(JSON.stringify(value))))
    mentions.push(
      "The config has the value, or has had it, in where or deleteFlags. The state keeps copies of those settings.",
    );
  return mentions;
}
