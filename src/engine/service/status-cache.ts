import { type Config, namesOf, type Selected } from "../../config/config.js";
import { MINUTE, SECOND } from "../../domain/duration.js";
import { timeOf } from "../../domain/phrases.js";
import type { EntityStatus, TransferStatus } from "../commands/status.js";
import { byTransfer, CHECKS_AT_ONCE, StatusCheck, waitForChecks } from "../commands/status-checks.js";
import { SILENT_AFTER, Slots } from "../connections/slots.js";
import type { Context } from "../context/context.js";

/** The longest that a request waits for checks whose connections do answer. */
const LONGEST_WAIT = 5 * SECOND;
const KEPT_FOR = 5 * MINUTE;

/** A check that outlasted its request. */
interface LateCheck {
  readonly check: StatusCheck;
  readonly config: Config;
  /**
   * The status from the state alone when the check was kept. The check's result is used only while that is unchanged.
   */
  readonly stamp: string;
  endedAt?: number;
}

/**
 * Answers the API's status requests promptly. A check that is too slow keeps running, and its result serves a later
 * request.
 */
export class StatusCache {
  readonly #slots = new Slots(CHECKS_AT_ONCE);
  /** By entity, the late check that is still under way, and the last one that has ended. */
  readonly #underWay = new Map<string, LateCheck>();
  readonly #ended = new Map<string, LateCheck>();

  async status(context: Context, entities: readonly Selected[]): Promise<TransferStatus[]> {
    const deadline = performance.now() + LONGEST_WAIT;
    const checks = entities.map(
      (one) => this.#stillChecking(context, one) ?? new StatusCheck(context, one, this.#slots),
    );
    const isOverdue = (check: StatusCheck): boolean =>
      check.silence() >= SILENT_AFTER ||
      performance.now() > deadline ||
      this.#underWay.get(keyOf(check.selected))?.check === check;
    await waitForChecks(checks, isOverdue);
    return byTransfer(checks, (check) => this.#best(context, check));
  }

  /** The entity's check that is still under way, if any. A check that began under an older config is cancelled. */
  #stillChecking({ config }: Pick<Context, "config">, selected: Selected): StatusCheck | undefined {
    const late = this.#underWay.get(keyOf(selected));
    if (late?.config === config) return late.check;
    this.#underWay.delete(keyOf(selected));
    late?.check.cancel();
    return undefined;
  }

  async #best(context: Context, check: StatusCheck): Promise<EntityStatus> {
    const key = keyOf(check.selected);
    if (check.hasEnded) {
      if (this.#ended.get(key)?.check !== check) this.#ended.delete(key);
      return check.status(context);
    }
    const known = await check.status(context);
    const { config, now } = context;
    const stamp = JSON.stringify({ ...known, standing: undefined, unknown: undefined, error: undefined });
    const other = this.#underWay.get(key)?.check;
    if (!other) this.#keep(key, { check, config, stamp }, now);
    else if (other !== check) check.cancel();

    const last = this.#ended.get(key);
    if (!last?.endedAt || last.config !== config || last.stamp !== stamp || last.endedAt < now() - KEPT_FOR)
      return known;
    const found = await last.check.status(context);
    const note = `The source and the share were last checked at ${timeOf(new Date(last.endedAt).toISOString())} UTC. A new check hasn't ended.`;
    return { ...found, standing: known.standing, unknown: [...found.unknown, note] };
  }

  #keep(key: string, late: LateCheck, now: () => number): void {
    this.#underWay.set(key, late);
    void late.check.ended.then(() => {
      if (this.#underWay.get(key) !== late) return;
      this.#underWay.delete(key);
      this.#ended.set(key, { ...late, endedAt: now() });
    });
  }
}

function keyOf(selected: Selected): string {
  return JSON.stringify(namesOf(selected));
}
