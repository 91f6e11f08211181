import { type Problem, placeOf } from "./problems.js";

/** A transfer or an entity that inherits a setting. */
export interface Heir {
  /** Such as `sales.orders`. */
  readonly label: string;
  readonly place: () => Problem;
}

/** Errors, or warnings. What many entities inherit from one place is reported once, at that place. */
export class Findings {
  /** With repeats. */
  count = 0;
  readonly #found = new Map<string, { problem: Problem; heirs: Map<string, Heir>; isOwn: boolean }>();

  /** Without an `heir`, the setting is at fault whoever takes it. */
  add(problem: Problem, heir?: Heir): void {
    this.count++;
    const key = JSON.stringify(problem);
    const finding = this.#found.get(key) ?? { problem, heirs: new Map<string, Heir>(), isOwn: false };
    if (heir) finding.heirs.set(heir.label, heir);
    else finding.isOwn = true;
    this.#found.set(key, finding);
  }

  get problems(): Problem[] {
    return [...this.#found.values()].map(({ problem, heirs, isOwn }) => {
      const [first] = heirs.values();
      if (isOwn || !first) return problem;
      const others = heirs.size > 1 ? ` and ${heirs.size - 1} more` : "";
      return {
        ...problem,
        message: `${problem.message} This is for ${first.label} (${placeOf(first.place())})${others}.`,
      };
    });
  }
}
