import { adviceOf, type Wording } from "./advice.js";
import type { Advice } from "./next-step.js";

/** A record with warnings, which are plain messages. */
export interface Warned {
  readonly warnings: readonly string[];
  /** The text and the steps of those of the record's plain messages that have any. */
  readonly advice?: readonly Advice[];
}

/** Some warnings as a record has them, each once. `others` are the record's other plain messages. */
export function warned(warnings: readonly Wording[], others: readonly Wording[] = []): Warned {
  const byMessage = (some: readonly Wording[]): Map<string, Advice> =>
    new Map(some.map(adviceOf).map((one) => [one.message, one]));
  const advice = [...byMessage([...warnings, ...others]).values()].filter(({ text, steps }) => text ?? steps);
  return { warnings: [...byMessage(warnings).keys()], ...(advice.length > 0 && { advice }) };
}

/** Some of a record's plain messages, each with its text and steps. By default they are its warnings. */
export function adviceIn(record: Warned, messages: readonly string[] = record.warnings): Advice[] {
  const known = new Map(record.advice?.map((one) => [one.message, one]));
  return messages.map((message) => known.get(message) ?? { message });
}
