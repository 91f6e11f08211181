import type { Selected } from "../config/config.js";
import type { Failure, Names } from "../domain/run.js";
import type { Context } from "./context.js";
import { failureOf } from "./failure.js";
import { Job, labelOf, namesOf } from "./job.js";
import { openDelivery } from "./open-delivery.js";

export interface ConnectionCheck extends Names {
  readonly side: "source" | "share";
  readonly ok: boolean;
  readonly error?: Failure;
}

/** Reads a little from an entity's source and from its share. It writes nothing, so it can't vouch for write access. */
export async function checkConnections(context: Context, selected: Selected): Promise<ConnectionCheck[]> {
  const names = namesOf(selected);
  const checks: ConnectionCheck[] = [];
  for (const side of ["source", "share"] as const) {
    try {
      await Job.with(context, selected, undefined, async (job) => {
        const delivery = await openDelivery(job);
        await (side === "source" ? delivery.probe() : delivery.keeper.inspect());
      });
      checks.push({ ...names, side, ok: true });
    } catch (error) {
      checks.push({ ...names, side, ok: false, error: failureOf(context, error, labelOf(names)) });
    }
  }
  return checks;
}
