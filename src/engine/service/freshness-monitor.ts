import { type Config, select } from "../../config/config.js";
import { SECOND } from "../../domain/duration.js";
import type { Context } from "../context/context.js";
import { announceStaleness } from "../run/freshness.js";

const INTERVAL = 5 * SECOND;

/** Raises `source.stale` whatever the schedules do. It reads only the state: after each edit, and every few seconds. */
export class FreshnessMonitor {
  #last: { readonly config: Config; readonly at: number } | undefined;

  tick(context: Context): void {
    const { config, now } = context;
    if (this.#last?.config === config && now() < this.#last.at + INTERVAL) return;
    this.#last = { config, at: now() };
    for (const selected of select(config, {})) announceStaleness(context, selected);
  }
}
