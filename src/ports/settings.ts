import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { isTooLong, MOST_DAYS, parseDuration } from "../domain/duration.js";

/** A schema that has passed through `defining` or `operational`. The member exists only for the type check. */
export type Declared<Schema> = Schema & { readonly "~declared": true };

export interface Declaration {
  /** Whether editing the setting recommends a backfill. */
  readonly defining: boolean;
}

const MOST_COMPARED = 2000;
const MOST_CHOICES_SHOWN = 50;
/** The longest wait, since timers and PostgreSQL's time limits count milliseconds in 31 bits. */
const MOST_DAYS_WAITED = 7;

export const declarations = new WeakMap<z.ZodType, Declaration>();

function declare<Schema extends z.ZodType>(schema: Schema, text: string, declaration: Declaration): Declared<Schema> {
  const described = schema.describe(text);
  declarations.set(described, declaration);
  return described as Declared<Schema>;
}

/** Declares a setting that belongs to the definition, so that editing it recommends a backfill. */
export function defining<Schema extends z.ZodType>(schema: Schema, description: string): Declared<Schema> {
  return declare(schema, description, { defining: true });
}

/** Declares a setting whose edits never recommend a backfill. */
export function operational<Schema extends z.ZodType>(schema: Schema, description: string): Declared<Schema> {
  return declare(schema, description, { defining: false });
}

/**
 * A mapping of settings. A field that isn't declared as `defining` or `operational` fails the type check.
 * Its message for unknown keys has one line per key.
 */
export function section<Shape extends Record<string, Declared<z.ZodType>>>(
  shape: Shape,
): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((key) => `Unknown setting. ${suggestion(key, known)}`).join("\n")
        : undefined,
  }) as z.ZodObject<Shape, z.core.$strict>;
}

/** `Did you mean …?` when one of `known` is close, and otherwise the choices. */
export function suggestion(word: string, known: readonly string[]): string {
  if (known.length === 0) return "There are none to choose from.";
  const nearest = nearestOf(word, known);
  if (nearest !== undefined) return `Did you mean ${JSON.stringify(nearest)}?`;
  const more = known.length > MOST_CHOICES_SHOWN ? ` and ${known.length - MOST_CHOICES_SHOWN} more` : "";
  return `Use one of: ${known.slice(0, MOST_CHOICES_SHOWN).join(", ")}${more}.`;
}

/** ` Did you mean …?`, with its space, when one of `known` is close. Otherwise nothing. */
export function nearSpelling(word: string, known: readonly string[]): string {
  return known.length > 0 && nearestOf(word, known) !== undefined ? ` ${suggestion(word, known)}` : "";
}

/** The one of `known` that `word` may be a misspelling of. Swapped letters are likelier than any other slip. */
function nearestOf(word: string, known: readonly string[]): string | undefined {
  const plain = (name: string): string => name.toLowerCase().replace(/[_\- ]/g, "");
  const letters = (name: string): string => [...name].sort().join("");
  const [typed, compared] = [plain(word), known.slice(0, MOST_COMPARED)];
  const names = compared.map(plain);
  const swapped = names.filter((name) => distance(typed, name) <= 2 && letters(name) === letters(typed));
  const nearest = closest(typed, swapped.length > 0 ? swapped : names);
  // Any two short words are a few edits apart, so some of each must be left.
  const most = Math.min(Math.max(2, Math.floor(nearest.length / 3)), typed.length - 1, nearest.length - 1);
  return swapped.length > 0 || distance(typed, nearest) <= most ? compared[names.indexOf(nearest)] : undefined;
}

/** Text, also when YAML has read it as a number. */
export const text = z.preprocess(
  (value) => (typeof value === "number" ? String(value) : value),
  z.string().min(1, "Must not be empty. Give it a value, or remove it."),
);

/** A number, also when the file spells it in a way that was kept as text, such as `0.50`. */
export const numeric = (schema: z.ZodNumber): z.ZodType<number> =>
  z.preprocess((value) => (typeof value === "string" && /^[\d.]+$/.test(value) ? Number(value) : value), schema);

/** A list, or a single value standing for a list of one. */
export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item));
}

/** Text that `parse` accepts, as the value that it gives. Other text may be a misspelling of one of `words`. */
export function parsed<Value>(
  parse: (text: string) => Value | undefined,
  expectation: string | ((text: string) => string),
  words: readonly string[] = [],
): z.ZodType<Value> {
  return text.transform((written, context) => {
    const value = parse(written);
    if (value !== undefined) return value;
    const meant = words.length > 0 ? nearestOf(written, words) : undefined;
    const expected = typeof expectation === "string" ? expectation : expectation(written);
    context.addIssue(meant === undefined ? expected : `${expected} Did you mean ${JSON.stringify(meant)}?`);
    return z.NEVER;
  });
}

function durationUpTo(days: number): z.ZodType<number> {
  return parsed(
    (written) => parseDuration(written, days),
    (written) =>
      isTooLong(written, days)
        ? `Too long. Use ${days}d or less.`
        : "Expected a duration, such as 90s, 15m, 12h or 10d.",
  );
}

/** A duration such as `15m`, parsed to milliseconds. */
export const duration = durationUpTo(MOST_DAYS);

/** A `duration` that a timer waits for. */
export const waitingTime = durationUpTo(MOST_DAYS_WAITED);

/** A duration, or one of some words. */
export function durationOr<Word extends string>(...words: Word[]): z.ZodType<number | Word> {
  const choices = words.join(" or ");
  return parsed(
    (written): number | Word | undefined =>
      words.find((word) => word === written.toLowerCase()) ?? parseDuration(written),
    (written) =>
      `${isTooLong(written) ? `Too long. Use ${MOST_DAYS}d or less` : "Expected a duration such as 10d"}, or ${choices}.`,
    words,
  );
}

export const ttl = operational(
  durationOr("none").optional(),
  "How long the source keeps a file, or `none`. A bucket's default is what its lifecycle rules say.",
);

export const rowTtl = operational(
  durationOr("none").optional(),
  "How long the source keeps a row, or `none`. A row that goes at a greater age has expired, and one that goes sooner was deleted.",
);

/** Normalises a folder within a store: empty for the root, and otherwise ending in `/`. */
export function asFolder(written: string): string {
  const inner = written.replace(/^(\.?\/)+/, "").replace(/\/+$/, "");
  return inner === "" || inner === "." ? "" : `${inner}/`;
}

export const httpUrl = text.refine(
  (written) => URL.canParse(written) && /^https?:$/.test(new URL(written).protocol),
  "Expected a URL that starts with https:// or http://.",
);
