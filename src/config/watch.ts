import { dirname, join } from "node:path";
import { explain, FreshetError } from "../domain/errors.js";
import type { Config } from "./config.js";
import { type Inputs, stampOf } from "./inputs.js";
import { ConfigError } from "./problems.js";

/** A config that follows its files, and the `.env` beside them. While an edit is broken, the last valid one stands. */
export class ConfigWatch {
  /** Whether `load` gives the config as its file has it, and not an edit that is being tried. */
  readonly isSaved: boolean;
  readonly #file: string;
  readonly #load: () => Config;
  #stamp: string;
  #config: Config;
  /** Those of the last reading, valid or not. */
  #inputs: Inputs;
  #error: FreshetError | undefined;
  #loadedAt = 0;

  /** Throws if the file isn't valid to begin with. */
  constructor(file: string, load: () => Config, { isSaved = false } = {}) {
    this.isSaved = isSaved;
    this.#file = file;
    this.#load = load;
    const rootStamp = this.#rootStamp();
    this.#config = load();
    this.#inputs = this.#config.inputs;
    this.#stamp = rootStamp + this.#inputs.stampAsRead;
  }

  readonly latest = (): Config => {
    const rootStamp = this.#rootStamp();
    const stamp = rootStamp + this.#inputs.stampNow();
    if (stamp !== this.#stamp) this.#reload(stamp, rootStamp);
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

  #reload(stamp: string, rootStamp: string): void {
    const follow = (inputs: Inputs): void => {
      [this.#inputs, this.#stamp] = [inputs, rootStamp + inputs.stampAsRead];
    };
    this.#stamp = stamp;
    try {
      const config = this.#load();
      follow(config.inputs);
      if (config.stateDir !== this.#config.stateDir) {
        throw new FreshetError(
          "config",
          "stateDir has changed, and the old one is in use.",
          "Restart Freshet to move to it.",
        );
      }
      [this.#config, this.#error, this.#loadedAt] = [config, undefined, Date.now()];
    } catch (error) {
      if (error instanceof ConfigError && error.inputs) follow(error.inputs);
      this.#error = explain(error, `Reading ${this.#file}`);
    }
  }

  #rootStamp(): string {
    return `${[this.#file, join(dirname(this.#file), ".env")].map(stampOf).join()};`;
  }
}
