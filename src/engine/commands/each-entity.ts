import type { Selected } from "../../config/config.js";
import { connectionNames } from "../connections/connection-watch.js";
import { Slots } from "../connections/slots.js";
import type { Context } from "../context/context.js";
import { upstreamTransfers } from "../entity/links.js";

/**
 * Does a command's work on each entity, one at a time and in order, except that other transfers don't wait for one
 * whose source or share is silent. `after` gives anything else that an entity must wait for. After a throw it starts no
 * more.
 */
export async function eachEntity<Result>(
  context: Context,
  entities: readonly Selected[],
  work: (context: Context, selected: Selected) => Promise<Result>,
  after?: (selected: Selected) => Promise<unknown>,
): Promise<Result[]> {
  const slots = new Slots(1);
  const transfers = [...new Set(entities.map(({ transfer }) => transfer))];
  const upstream = transfers.length > 1 ? upstreamTransfers(context.state, transfers) : undefined;
  /** For each transfer, resolves when its last entity so far has ended. */
  const ends = new Map<string, Promise<unknown>>();
  const errors: unknown[] = [];
  const results = entities.map((one) => {
    const { name } = one.transfer;
    const ahead = [name, ...(upstream?.get(name) ?? [])].map((transfer) => ends.get(transfer));
    const task = { connections: connectionNames(one.transfer), after: Promise.all([...ahead, after?.(one)]) };
    const result = slots.run(task, async (watch): Promise<Result[]> => {
      try {
        return errors.length > 0 ? [] : [await work({ ...context, watch }, one)];
      } catch (error) {
        errors.push(error);
        return [];
      }
    });
    ends.set(name, result);
    return result;
  });
  const all = (await Promise.all(results)).flat(1);
  if (errors.length > 0) throw errors[0];
  return all;
}
