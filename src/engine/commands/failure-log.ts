import type { Connectors } from "../../ports/connector.js";
import type { Log } from "../context/context.js";
import { type EngineOptions, watchFor } from "../context/engine-options.js";
import { failureOf } from "../context/failure.js";

/** Logs a thrown value without the config's secrets. `place` says what was being done. */
export type FailureLog = (thrown: unknown, place: string) => void;

/** Makes a `FailureLog` that redacts the secrets of the latest config. */
export function failureLog(connectors: Connectors, options: EngineOptions & { readonly log: Log }): FailureLog {
  const { latest } = watchFor(connectors, options);
  const { log } = options;
  return (thrown, place) => {
    const { code, message } = failureOf({ config: latest(), log }, thrown, place);
    log.error({ code }, message);
  };
}
