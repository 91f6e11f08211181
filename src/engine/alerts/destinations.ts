import type { Destination } from "../../config/alerts.js";
import type { Context } from "../context/context.js";

/**
 * The config's alert destinations. A new destination takes over the unsent alerts of a removed one of the same type, as
 * when a typo in a URL is corrected.
 */
export function destinationsOf({
  state,
  latestConfig,
}: Pick<Context, "state" | "latestConfig">): readonly Destination[] {
  const { alerts } = latestConfig();
  const ids = alerts.map(({ id }) => id);
  if ((state.fact("destinations") ?? "[]") === JSON.stringify(ids)) return alerts;
  const typeOf = (id: string): string | undefined => id.split(":")[0];
  state.transaction(() => {
    const known = JSON.parse(state.fact("destinations") ?? "[]") as string[];
    const fresh = new Set(ids.filter((id) => !known.includes(id)));
    for (const gone of state.outbox.destinations().filter((id) => !ids.includes(id))) {
      const successor = [...fresh].find((id) => typeOf(id) === typeOf(gone));
      if (successor !== undefined && fresh.delete(successor)) state.outbox.redirect(gone, successor);
    }
    state.setFact("destinations", JSON.stringify(ids));
  });
  return alerts;
}
