import type { Exposure } from "../domain/exposure.js";
import type { Situation } from "../domain/order.js";
import type { Delivery } from "./delivery.js";
import type { Job } from "./job.js";

export async function findExposure(_job: Job, _delivery: Delivery, _situation: Situation): Promise<Exposure | null> {
  return null;
}
