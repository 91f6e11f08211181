import { FreshetError } from "../../../domain/errors.js";
import { hashedLike, hiddenBeneath, unlessIdentical, type View, viewChanges } from "../../../domain/view.js";
import type { Description } from "../../../ports/table-source.js";
import type { Job } from "../../entity/job.js";
import type { Defined } from "../../pipeline/source.js";
import { recordDependencies } from "./dependencies.js";
import { recordRemovedColumns } from "./removed-columns.js";
import { textImprovements } from "./text-columns.js";

const HIDDEN =
  "The view's text is hidden from this role, so a change is seen only if it is re-created or its columns change.";

/** The part of an entity's definition that its source decides: the view that a run reads, if it isn't a table. */
export class SourceView {
  readonly #job: Job;
  /** The view as `define` found it: null for a table, and undefined until then. */
  #view: View | null | undefined;

  constructor(job: Job, view?: View | null) {
    this.#job = job;
    this.#view = view;
  }

  forChild(job: Job): SourceView {
    return new SourceView(job, this.#view ?? null);
  }

  async define(describe: () => Promise<Description>): Promise<Defined> {
    const { route } = this.#job;
    try {
      const description = await describe();
      recordDependencies(this.#job, description);
      recordRemovedColumns(this.#job, description);
      const view = this.#resolve(this.#baseline(), description);
      this.#view = view;

      const improvements = textImprovements(description, route.definition, this.#job.generation("live")?.columns ?? []);
      return { definition: { ...route.definition, view }, hidden: hiddenIn(description.view ?? null), improvements };
    } catch (error) {
      const unreachable = `Whether the source has changed is unknown. ${this.#job.failure(error).message}`;
      return { definition: { ...route.definition, view: this.#baseline() }, unreachable };
    }
  }

  /** Fails with `superseded` if the view has changed since `define`. `describe` must ask the source afresh. */
  async confirm(describe: () => Promise<Description>): Promise<void> {
    const view = this.#view;
    if (view === undefined) return;
    const [change] = viewChanges(view, this.#resolve(view, await describe()));
    if (!change) return;
    const problem = `${this.#job.route.location} changed during the run, so the run stopped before committing. ${change.message}`;
    throw new FreshetError("superseded", problem, "Run again to use the new one.");
  }

  #baseline(): View | null {
    const { route, state, id } = this.#job;
    const lives = state.generations.of(id).filter(({ status }) => status === "live");
    const { definition: baseline } = this.#job.generation("live") ?? lives[0] ?? {};
    return baseline?.sourceLocation === route.definition.sourceLocation ? baseline.view : null;
  }

  #resolve(known: View | null, description: Description): View | null {
    if (!description.view) return null;
    const view = hashedLike(known, description.view);
    return this.#job.transfer.backfill.ignoreIdenticalView ? unlessIdentical(known, view) : view;
  }
}

function hiddenIn(view: View | null): string | undefined {
  if (view?.text === null && !view.isTable) return HIDDEN;
  const names = view ? hiddenBeneath(view).join(", ") : "";
  return names ? `Beneath the source, these can't be read, so a change in them isn't seen: ${names}.` : undefined;
}
