import { adviceOf, type Wording } from "./advice.js";
import type { Advice } from "./next-step.js";

/** A record with plain messages, such as warnings or notes. */
export interface Advised {
  /** The text and the steps of those of the record's plain messages that have any. */
  readonly advice?: readonly Advice[];
}

export interface Warned extends Advised {
  readonly warnings: readonly string[];
}

/** Some warnings as a record has them, each once. `others` are the record's other plain messages. */
export function warned(warnings: readonly Wording[], others: readonly Wording[] = []): Warned {
  return { warnings: [...new Set(plainMessages(warnings))], ...advised([...warnings, ...others]) };
}

export function plainMessages(all: readonly Wording[]): string[] {
  return all.map((one) => adviceOf(one).message);
}

/** What a record keeps beside these, where it has them as plain messages. */
export function advised(all: readonly Wording[]): Advised {
  const byMessage = new Map(all.map(adviceOf).map((one) => [one.message, one]));
  const advice = [...byMessage.values()].filter(({ text, steps }) => text ?? steps);
  return advice.length > 0 ? { advice } : {};
}

/** Some of a record's plain messages, each with its text and steps. By default they are its warnings. */
export function adviceIn(
  record: Advised & Partial<Warned>,
  messages: readonly string[] = record.warnings ?? [],
): Advice[] {
  const known = new Map(record.advice?.map((one) => [one.message, one]));
  return messages.map((message) => known.get(message) ?? { message });
}
