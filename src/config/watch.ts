import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { explain, FreshetError } from "../domain/errors.js";
import type { Config } from "./config.js";

/** A config that follows its file, and the `.env` beside it. While an edit is broken, the last valid one stands. */
export class ConfigWatch {
  readonly #file: string;
  readonly #load: () => Config;
  #stamp: string;
  #config: Config;
  #error: FreshetError | undefined;
  #loadedAt = 0;

  /** Throws if the file isn't valid to begin with. */
  constructor(file: string, load: () => Config) {
    this.#file = file;
    this.#load = load;
    this.#stamp = this.#stampNow();
    this.#config = load();
  }

  readonly latest = (): Config => {
    const stamp = this.#stampNow();
    if (stamp !== this.#stamp) this.#reload(stamp);
    return this.#config;
  };

  /** What is wrong with the file as it was last read. */
  get error(): FreshetError | undefined {
    return this.#error;
  }

  /** Differs after every edit, valid or not. */
  get stamp(): string {
    return this.#stamp;
  }

  /** When a valid edit was last taken in, or 0. */
  get editedAt(): number {
    return this.#loadedAt;
  }

  #reload(stamp: string): void {
    this.#stamp = stamp;
    try {
      const config = this.#load();
      if (config.stateDir !== this.#config.stateDir) {
        throw new FreshetError(
          "config",
          "stateDir has changed, and the old one is in use.",
          "Restart Freshet to move to it.",
        );
      }
      [this.#config, this.#error, this.#loadedAt] = [config, undefined, Date.now()];
    } catch (error) {
      this.#error = explain(error, `Reading ${this.#file}`);
    }
  }

  #stampNow(): string {
    return [this.#file, join(dirname(this.#file), ".env")].map(stampOf).join();
  }
}

function stampOf(path: string): string {
  try {
    const { ino, size, ctimeNs } = statSync(path, { bigint: true });
    return `${ino}:${size}:${ctimeNs}`;
  } catch {
    return "unreadable";
  }
}
