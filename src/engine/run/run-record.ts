import { adviceOf, type Wording, withMessage } from "../../domain/advice.js";
import { type Impact, joinImpacts } from "../../domain/backfill.js";
import { NO_CHANGES } from "../../domain/delivered.js";
import { newId } from "../../domain/ids.js";
import { Blocked, ifCounted, NOTHING, type Plan } from "../../domain/plan.js";
import { labelOf, type Names, type Run } from "../../domain/run.js";
import type { RunSpec } from "../../domain/run-spec.js";
import { adviceIn, warned } from "../../domain/warnings.js";
import type { WithdrawalReport } from "../../domain/withdrawal.js";
import { alertOnRun, type RunCauses } from "../alerts/raise.js";
import { withArchiveInStateDir } from "../archive/size.js";
import type { Context } from "../context/context.js";
import { alertFailureOf, asUnrequestedFailure, failureOf } from "../context/failure.js";
import { dataFree } from "../context/journal.js";
import { sliceStates } from "../entity/slicing.js";
import { addCounts, NO_COUNTS, type RunReport } from "../pipeline/attempt.js";

/** A run's entry in the history and in the log, from its start to its end. */
export class RunRecord {
  readonly id: string;
  readonly report: RunReport = {
    count: (counts) => {
      this.#counts = addCounts(this.#counts, counts);
    },
    warn: (warning) => void this.#warnings.set(adviceOf(warning).message, warning),
    published: (impact) => {
      this.#impact = joinImpacts(this.#impact, impact);
    },
  };
  readonly #context: Context;
  readonly #names: Names;
  readonly #spec: Pick<RunSpec, "kind" | "trigger">;
  readonly #startedAt: string;
  readonly #warnings = new Map<string, Wording>();
  #redone: ReadonlySet<string> = new Set();
  #impact: Impact | undefined;
  #counts = NO_COUNTS;
  #backfillId: string | null = null;
  #plan: Plan | undefined;
  #withdrawal: WithdrawalReport | undefined;

  constructor(
    context: Context,
    names: Names,
    spec: Pick<RunSpec, "kind" | "trigger">,
    id: string = newId(context.now()),
  ) {
    this.id = id;
    this.#context = context;
    this.#names = names;
    this.#spec = spec;
    this.#startedAt = new Date(context.now()).toISOString();
  }

  get backfillId(): string | null {
    return this.#backfillId;
  }

  /** Sets the plan that gives the run its forecast, its blockers and its first warnings. A later plan replaces it. */
  planned(plan: Plan): void {
    this.#plan = plan;
  }

  withdrew(withdrawal: WithdrawalReport): void {
    this.#withdrawal = withdrawal;
  }

  start(): void {
    const { files, kind, trigger } = this.#plan ?? {};
    this.#context.log.debug(dataFree({ ...this.#names, kind, trigger, files }), "run started");
    this.#context.journal?.open(this.id);
    saveRun(this.#context, this.#toRun("running"));
  }

  /** Ends the run as its plan's blockers say, or as succeeded if there are none. */
  end(): Run {
    const blockers = this.#plan?.blockers ?? [];
    return this.#finish(this.#toRun(blockers.length > 0 ? "blocked" : "succeeded"), { blockers });
  }

  endWith(error: unknown): Run {
    if (error instanceof Blocked) {
      const { alertText: _alertText, text: _text, ...blocker } = error.blocker;
      const blockers = [{ ...blocker, ...withMessage(error.blocker, error.alertText) }];
      const status = error.blocker.code === "paused" && this.#backfillIs("paused") ? "paused" : "blocked";
      return this.#finish({ ...this.#toRun(status), blockers: [error.blocker] }, { blockers });
    }
    const place = labelOf(this.#names);
    const cause = this.#wasStopped() ? error : withArchiveInStateDir(asUnrequestedFailure(error, place), this.#context);
    const failure = failureOf(this.#context, cause, place);
    const status = failure.code === "interrupted" && this.#backfillIs("cancelled") ? "cancelled" : "failed";
    const run = { ...this.#toRun(status), loss: NOTHING, kept: NOTHING, error: failure };
    return this.#finish(run, { blockers: [], error: alertFailureOf(this.#context, cause, place) });
  }

  /** The answer to a request that starts nothing now. It isn't stored. */
  answer(status: "blocked" | "scheduled"): Run {
    return this.#toRun(status);
  }

  /** An ended run, with its slices as the end of its backfill has left them. */
  refresh(run: Run): Run {
    if (!run.slices) return run;
    const refreshed = { ...run, ...this.#ofBackfill() };
    amendRun(this.#context, refreshed);
    return refreshed;
  }

  /**
   * Makes the run part of a backfill. The slices that earlier runs have published are left out of this run's record.
   */
  join(backfillId: string): void {
    if (this.backfillId === backfillId) return;
    this.#backfillId = backfillId;
    this.#redone = new Set(this.#context.state.slices.of(backfillId, ["succeeded"]).map(({ slice }) => slice));
  }

  #wasStopped(): boolean {
    return this.#context.signal.aborted || this.#backfillIs("cancelled");
  }

  #backfillIs(status: "paused" | "cancelled"): boolean {
    return this.backfillId !== null && this.#context.state.backfills.get(this.backfillId)?.status === status;
  }

  #ofBackfill(): Pick<Run, "slices" | "changed" | "schemaChanged"> {
    const { state } = this.#context;
    const backfill = this.backfillId === null ? undefined : state.backfills.get(this.backfillId);
    if (backfill?.options.mode !== "range") return { ...this.#impact };
    const slices = sliceStates(state, backfill.id).filter(({ slice }) => !this.#redone.has(slice));
    return { changed: [], schemaChanged: false, ...this.#impact, slices };
  }

  /** A state that can't be read must not hide the run's outcome. */
  #delivered(): Pick<Run, "delivered"> {
    try {
      return { delivered: this.#context.state.receipts.deliveredBy(this.id) ?? { rows: NO_CHANGES } };
    } catch {
      return {};
    }
  }

  #toRun(status: Run["status"]): Run {
    // A sync that finds its table gone becomes a backfill, so the plan has the last word.
    const { kind, trigger } = this.#plan ?? this.#spec;
    const { filesLoaded, filesRemoved, rows, bytes } = this.#counts;
    return {
      id: this.id,
      ...this.#names,
      kind,
      trigger,
      backfillId: this.backfillId,
      actor: this.#context.actor,
      status,
      files: { loaded: filesLoaded, removed: filesRemoved },
      rows: { loaded: rows },
      bytes: { loaded: bytes },
      ...this.#delivered(),
      loss: (this.#plan && ifCounted(this.#plan.loss)) ?? NOTHING,
      kept: (this.#plan && ifCounted(this.#plan.kept)) ?? NOTHING,
      ...(this.#withdrawal && { withdrawal: this.#withdrawal }),
      forecast: kind === "sync" ? undefined : this.#plan?.forecast,
      ...this.#ofBackfill(),
      blockers: this.#plan?.blockers ?? [],
      ...warned([...(this.#plan ? adviceIn(this.#plan) : []), ...this.#warnings.values()]),
      startedAt: this.#startedAt,
      finishedAt: status === "running" ? null : new Date(this.#context.now()).toISOString(),
    };
  }

  #finish(run: Run, forAlert: RunCauses): Run {
    const { transfer, entity, kind, status, files, rows, blockers, error } = run;
    const level = status === "failed" ? "error" : status === "blocked" ? "warn" : "info";
    const found = [...blockers, ...(error ? [error] : [])];
    const causes = found.map(({ code }) => code);
    const why = found.length > 0 && { why: found.map(({ message }) => message).join(" ") };
    this.#context.log[level](
      dataFree({ transfer, entity, run: run.id, files, rows, causes, ...why }),
      `${kind} ${status}`,
    );
    this.#context.journal?.open(this.id);
    this.#context.journal?.close();
    saveRun(this.#context, run, () => alertOnRun(this.#context, run, forAlert));
    return run;
  }
}

/** Stores a run. If the state can't be written it only warns, so that the run's outcome is still reported. */
function saveRun(context: Context, run: Run, alongside?: () => void): void {
  try {
    context.state.transaction(() => {
      context.state.history.saveRun(context.state.entities.register(run), run);
      alongside?.();
    });
  } catch (error) {
    context.log.warn({ run: run.id }, failureOf(context, error, "Recording the run").message);
  }
}

/** Stores what has been added to a run since it ended, unless it was never stored. */
export function amendRun(context: Context, run: Run): void {
  if (context.state.history.has(run.id)) saveRun(context, run);
}
