import { setTimeout } from "node:timers/promises";
import { namesOf, type Selected } from "../../config/config.js";
import { SECOND } from "../../domain/duration.js";
import { FreshetError } from "../../domain/errors.js";
import type { Names } from "../../domain/run.js";
import { mostUrgent } from "../../domain/standing.js";
import { connectionNames } from "../connections/connection-watch.js";
import { inParallel } from "../connections/parallel.js";
import { SILENT_AFTER, Slots } from "../connections/slots.js";
import type { Context } from "../context/context.js";
import { configured } from "../context/known-entities.js";
import { type Asked, type EntityStatus, statusOf, type TransferStatus } from "./status.js";

export const CHECKS_AT_ONCE = 8;
/** How long `freshet status` waits for a silent source or share. */
const SILENCE_TIMEOUT = 15 * SECOND;
const POLL_INTERVAL = 100;

/** The work of asking one entity's source and share for its status. */
export class StatusCheck {
  readonly selected: Selected;
  /** Resolves when the check has ended, whether or not it succeeded. */
  readonly ended: Promise<void>;
  hasEnded = false;
  readonly #slots: Slots;
  readonly #cancel = new AbortController();
  readonly #status: Promise<EntityStatus>;

  /** A check that gets its slot after `startBy`, a time of `performance.now`, asks neither the source nor the share. */
  constructor(context: Context, selected: Selected, slots: Slots, startBy: number = Number.POSITIVE_INFINITY) {
    this.selected = selected;
    this.#slots = slots;
    const signal = AbortSignal.any([context.signal, this.#cancel.signal]);
    this.#status = slots.run({ connections: connectionNames(selected.transfer) }, (watch) => {
      this.#cancel.signal.throwIfAborted();
      if (performance.now() >= startBy) return this.#withoutAsking(context, "unasked");
      return statusOf({ ...context, signal, watch }, selected);
    });
    const end = (): void => {
      this.hasEnded = true;
    };
    this.ended = this.#status.then(end, end);
  }

  /**
   * The check's result if it has ended. Otherwise the status from the state and the config, with the rest as unknown.
   */
  status(context: Context, isGivenUp: boolean = this.silence() >= SILENCE_TIMEOUT): Promise<EntityStatus> {
    return this.hasEnded ? this.#status : this.#withoutAsking(context, isGivenUp ? "silent" : "unasked");
  }

  #withoutAsking(context: Context, asked: Asked): Promise<EntityStatus> {
    const refuse = (connection: string): Promise<never> => {
      const silence = this.#slots.silence(connection);
      const [problem, nextStep] =
        silence >= SILENT_AFTER
          ? [`The ${connection} hasn't answered for ${Math.floor(silence / SECOND)} s.`, "Check that it is up."]
          : [`The check didn't get to the ${connection} in time.`, "Ask again later."];
      return Promise.reject(new FreshetError("unreachable", problem, nextStep));
    };
    return statusOf({ ...context, watch: { call: refuse, seesAll: true } }, this.selected, asked);
  }

  /** How long the entity's source or share has been silent, to this check or to another, in milliseconds. */
  silence(): number {
    return Math.max(...connectionNames(this.selected.transfer).map((one) => this.#slots.silence(one)));
  }

  cancel(): void {
    this.#cancel.abort();
  }
}

/** Resolves once every check has either ended or is overdue. */
export async function waitForChecks(
  checks: readonly StatusCheck[],
  isOverdue: (check: StatusCheck) => boolean,
): Promise<void> {
  for (const check of checks) {
    while (!check.hasEnded && !isOverdue(check))
      await Promise.race([check.ended, setTimeout(POLL_INTERVAL, undefined, { ref: false })]);
  }
}

export interface StatusOptions {
  /**
   * In milliseconds. An entity whose check would start later gets its status from the state and the config, with the
   * rest as unknown.
   */
  readonly startWithin?: number;
}

/** Checks the status of those entities that the config has, and groups the results by transfer. */
export async function statusByTransfer(
  context: Context,
  entities: readonly Names[],
  { startWithin = Number.POSITIVE_INFINITY }: StatusOptions = {},
): Promise<TransferStatus[]> {
  const startBy = performance.now() + startWithin;
  const slots = new Slots(CHECKS_AT_ONCE);
  const checks = entities
    .flatMap((names) => configured(context.config, names) ?? [])
    .map((one) => new StatusCheck(context, one, slots, startBy));
  try {
    await waitForChecks(checks, (check) => check.silence() >= SILENCE_TIMEOUT);
    return await byTransfer(checks, (check) => check.status(context, true));
  } finally {
    for (const check of checks) check.cancel();
  }
}

/** Gets each check's status with `statusFrom`, and groups the results by transfer. */
export async function byTransfer(
  checks: readonly StatusCheck[],
  statusFrom: (check: StatusCheck) => Promise<EntityStatus>,
): Promise<TransferStatus[]> {
  const statuses = await inParallel(checks, CHECKS_AT_ONCE, async (check) => ({
    ...namesOf(check.selected),
    status: await statusFrom(check),
  }));
  const grouped = new Map<string, EntityStatus[]>();
  for (const { transfer, status } of statuses) {
    const entities = grouped.get(transfer) ?? [];
    grouped.set(transfer, entities);
    entities.push(status);
  }
  return [...grouped].map(([name, entities]) => ({
    name,
    standing: mostUrgent(entities.map(({ standing }) => standing)),
    entities,
  }));
}
