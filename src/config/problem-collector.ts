import { type Problem, placeOf } from "./problems.js";

/** A transfer or an entity that inherits a setting. */
export interface Inheritor {
  /** Such as `sales.orders`. */
  readonly label: string;
  readonly place: () => Problem;
}

/** Errors, or warnings. What many entities inherit from one place is reported once, at that place. */
export class ProblemCollector {
  /** With repeats. */
  count = 0;
  readonly #found = new Map<string, { problem: Problem; inheritors: Map<string, Inheritor>; isOwn: boolean }>();

  /** Without an `inheritor`, the setting is at fault whoever inherits it. */
  add(problem: Problem, inheritor?: Inheritor): void {
    this.count++;
    const key = JSON.stringify(problem);
    const finding = this.#found.get(key) ?? { problem, inheritors: new Map<string, Inheritor>(), isOwn: false };
    if (inheritor) finding.inheritors.set(inheritor.label, inheritor);
    else finding.isOwn = true;
    this.#found.set(key, finding);
  }

  get problems(): Problem[] {
    return [...this.#found.values()].map(({ problem, inheritors, isOwn }) => {
      const [first] = inheritors.values();
      if (isOwn || !first) return problem;
      const others = inheritors.size > 1 ? ` and ${inheritors.size - 1} more` : "";
      return {
        ...problem,
        message: `${problem.message} This is for ${first.label} (${placeOf(first.place())})${others}.`,
      };
    });
  }
}
