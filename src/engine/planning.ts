import type { Consent } from "../domain/consent.js";
import { consentFor, type Order, ownershipBlocker, type Situation } from "../domain/order.js";
import { type Forecast, NO_WORK, type Plan } from "../domain/plan.js";
import type { Delivery, Planned } from "./delivery.js";

export interface Gated {
  readonly plan: Plan;
  readonly consent: Consent;
  /** Absent when the order was refused without a look at the source. */
  readonly planned?: Planned;
}

/** Plans an order and lists all that blocks it. Dry runs and real runs both come through here. */
export async function planOrder(delivery: Delivery, situation: Situation, order: Order): Promise<Gated> {
  const planOf = (forecast: Forecast): Plan => ({
    ...situation.names,
    kind: order.kind,
    trigger: order.trigger,
    fingerprint: situation.fingerprint,
    ...forecast,
    warnings: [...situation.warnings, ...forecast.warnings],
  });
  if (order.refusal) return { plan: planOf({ ...NO_WORK, blockers: [order.refusal] }), consent: order.given };

  const planned = await delivery.plan(situation, order);
  const consent = consentFor(order, planned.circumstances);
  const ownership = consent.adopt ? undefined : ownershipBlocker(situation, order.given);
  const blockers = [...(ownership ? [ownership] : []), ...planned.forecast.blockers];
  return { plan: planOf({ ...planned.forecast, blockers }), consent, planned };
}
