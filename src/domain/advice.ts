import { type Advice, type NextStep, textOf } from "./next-step.js";
import { commandOf, flagOf, nounOf } from "./step-wording.js";

/** A part of a message. A plain string reads the same everywhere. */
export type Wording = string | Advice;

/**
 * Writes a message whose steps are data: advice`Correct the source, or run ${step}.` The `message` has each step as a
 * command. The `text` has it as a noun, or if it follows "with", leaves out both: "Rebuild it with ${step}." becomes
 * "Rebuild it." Write the likeliest fix first, since `steps` keeps the order.
 */
export function advice(literals: TemplateStringsArray, ...slots: readonly (Wording | NextStep | number)[]): Advice {
  let [message, text] = ["", ""];
  const steps: NextStep[] = [];
  for (const [at, literal] of literals.entries()) {
    const slot = slots[at] ?? "";
    if (typeof slot === "object" && "action" in slot) {
      const command = commandOf(slot);
      message += literal + (slot.action === "amend" ? command : `\`${command}\``);
      text = withNoun(text + literal, slot);
      steps.push(slot);
    } else {
      const part = adviceOf(typeof slot === "number" ? String(slot) : slot);
      message += literal + part.message;
      text += literal + textOf(part);
      steps.push(...(part.steps ?? []));
    }
  }
  return trimmed({ message, text, steps });
}

function withNoun(before: string, step: NextStep): string {
  if (step.action !== "shell" && before.endsWith(" with ")) return before.slice(0, -" with ".length);
  const noun = nounOf(step);
  return before + (/(^|\. )$/.test(before) ? noun.charAt(0).toUpperCase() + noun.slice(1) : noun);
}

/**
 * The same steps under another message, such as an `alertText`. The old text may quote what the new message leaves out,
 * so the new one is made from the message alone.
 */
export function withMessage(given: Advice, message: string): Advice {
  if (message === given.message) return adviceOf(given);
  const { steps = [] } = given;
  const text = steps.reduce(
    (words, step) => words.split(`\`${commandOf(step)}\``).reduce((before, after) => withNoun(before, step) + after),
    message,
  );
  return trimmed({ message, text, steps });
}

/** Drops repeated steps, and the fields that would add nothing to the message. */
function trimmed({ message, text, steps }: Required<Advice>): Advice {
  const distinct = [...new Map(steps.map((step) => [JSON.stringify(step), step])).values()];
  return { message, ...(text !== message && { text }), ...(distinct.length > 0 && { steps: distinct }) };
}

/** The advice alone, of a plain string or of a record that has some, such as a blocker or an error. */
export function adviceOf(wording: Wording): Advice {
  if (typeof wording === "string") return { message: wording };
  return trimmed({ message: wording.message, text: textOf(wording), steps: wording.steps ?? [] });
}

export function joinAdvice(parts: readonly Wording[], separator = " "): Advice {
  const all = parts.map(adviceOf);
  return trimmed({
    message: all.map(({ message }) => message).join(separator),
    text: all.map(textOf).join(separator),
    steps: all.flatMap(({ steps = [] }) => steps),
  });
}

/** Changes both wordings alike, as to hide a secret. */
export function mapAdvice(wording: Wording, change: (words: string) => string): Advice {
  const given = adviceOf(wording);
  return trimmed({ message: change(given.message), text: change(textOf(given)), steps: given.steps ?? [] });
}

/** Words that offer steps without spelling out a command, such as "revert the edit". */
export function offering(words: Wording, ...steps: readonly NextStep[]): Advice {
  const given = adviceOf(words);
  return trimmed({ message: given.message, text: textOf(given), steps: [...(given.steps ?? []), ...steps] });
}

/** For a phrase that doesn't read well with a noun in place of its command: gives it a `text` of its own. */
export function reworded(phrase: Advice, text: string): Advice {
  return trimmed({ message: phrase.message, text, steps: phrase.steps ?? [] });
}

/** An option of a request: a flag on the command line, and a field anywhere else. */
export function option(field: string): Advice {
  return { message: flagOf(field), text: `\`${field}\`` };
}

/** A step that only the command line has, such as `shell("state restore FILE")`. */
export function shell(words: string): NextStep {
  return { action: "shell", words };
}

/** Points to a listing for which there is no entity to name, such as `seeing("status", "the transfer's status")`. */
export function seeing(words: string, noun: string): Advice {
  return { message: `\`${commandOf(shell(words))}\``, text: noun };
}

/** The first command that a message spells out. */
export function firstCommand({ message, steps = [] }: Advice): string | null {
  return steps.map(commandOf).find((command) => message.includes(`\`${command}\``)) ?? null;
}
