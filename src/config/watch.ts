import { statSync } from "node:fs";
import type { Config } from "./config.js";

/** Loads a config, and gives a function for its latest version. While an edit is broken, the last valid one stands. */
export function watchConfig(file: string, load: () => Config): () => Config {
  const stampOf = (): string => {
    const status = statSync(file, { bigint: true, throwIfNoEntry: false });
    return `${status?.ino}:${status?.size}:${status?.ctimeNs}`;
  };
  const attempt = <Result>(step: () => Result, otherwise: Result): Result => {
    try {
      return step();
    } catch {
      return otherwise;
    }
  };
  let stamp = attempt(stampOf, "");
  let config = load();
  return () => {
    const now = attempt(stampOf, stamp);
    if (now !== stamp) [stamp, config] = [now, attempt(load, config)];
    return config;
  };
}
