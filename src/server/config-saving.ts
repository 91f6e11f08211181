import { advice, shell } from "../domain/advice.js";
import { FreshetError } from "../index.js";
import type { Backend } from "./backend.js";
import { HttpError } from "./http-error.js";

/** Every write to the config goes through here, which refuses it under `--read-only-config` or on a read-only file. */
export async function savingConfig<Saved>({ readOnlyConfig }: Backend, save: () => Promise<Saved>): Promise<Saved> {
  if (readOnlyConfig)
    throw new HttpError(
      "forbidden",
      advice`Freshet was started with ${shell("serve --read-only-config")}. Edit the file itself.`,
    );
  return save().catch((error: unknown) => {
    const isUnwritable = error instanceof FreshetError && error.code === "accessDenied";
    throw isUnwritable ? new HttpError("forbidden", error.message) : error;
  });
}
