import type { z } from "zod";
import { advice, option } from "../domain/advice.js";
import { storedDuration } from "../domain/duration.js";
import { FreshetError } from "../domain/errors.js";
import { quoted } from "../domain/phrases.js";
import { declarations, suggestion } from "../ports/settings.js";
import { advice as valueAdvice } from "./checker.js";
import type { Route, Selected, Transfer } from "./config.js";
import { rateLimitSchema } from "./rate-limit.js";
import { backfillSchema, entitySchema, transferSchema } from "./schema.js";

/** The settings outside the definition that a backfill runs under. They hold no secret, so they can be stored. */
export interface RunSettings extends Pick<Transfer, "concurrency" | "rateLimit" | "timezone" | "backfill"> {
  readonly reading: Route["reading"];
}

/** What `--set` takes, each with the part of `RunSettings` that has it. */
const OVERRIDES: Readonly<Record<string, readonly [z.ZodType, ("rateLimit" | "backfill" | "reading")?]>> = {
  concurrency: [transferSchema.shape.concurrency],
  "rateLimit.requests": [rateLimitSchema.shape.requests, "rateLimit"],
  "rateLimit.bytes": [rateLimitSchema.shape.bytes, "rateLimit"],
  onExpired: [backfillSchema.shape.onExpired, "backfill"],
  maxShrink: [backfillSchema.shape.maxShrink, "backfill"],
  keepPreviousFor: [backfillSchema.shape.keepPreviousFor, "backfill"],
  onBadFile: [entitySchema.shape.onBadFile, "reading"],
  readyWhen: [entitySchema.shape.readyWhen, "reading"],
};

/** An entity's settings with overrides, whose values are spelled as in the YAML. */
export function runSettings({ transfer, entity }: Selected, overrides: Readonly<Record<string, string>>): RunSettings {
  const { concurrency, rateLimit, timezone, backfill } = transfer;
  const reading = entity.route instanceof FreshetError ? {} : entity.route.reading;
  let settings: RunSettings = { concurrency, rateLimit, timezone, backfill, reading };
  for (const [written, text] of Object.entries(overrides)) {
    const key = written.replace(/^backfill\./, "");
    const [schema, part] = (Object.hasOwn(OVERRIDES, key) && OVERRIDES[key]) || refuse(written);
    const { data, error } = schema.safeParse(text, { error: valueAdvice });
    if (error)
      throw new FreshetError("usage", advice`${option("set")} ${key} has a bad value.`, error.issues[0]?.message ?? "");
    const change = { [key.slice(key.indexOf(".") + 1)]: data };
    settings = { ...settings, ...(part ? { [part]: { ...settings[part], ...change } } : change) };
  }
  return settings;
}

/** An entity as it runs under stored settings. What is frozen is always as the config has it now. */
export function withRunSettings({ transfer, entity }: Selected, stored: object | null | undefined): Selected {
  if (!stored) return { transfer, entity };
  const { reading, concurrency, rateLimit, timezone, backfill } = stored as RunSettings;
  const policy = { ...transfer.backfill, ...backfill, frozenBefore: transfer.backfill.frozenBefore };
  const keepPreviousFor = storedDuration(policy.keepPreviousFor);
  return {
    transfer: { ...transfer, concurrency, rateLimit, timezone, backfill: { ...policy, keepPreviousFor } },
    entity: { ...entity, route: entity.route instanceof FreshetError ? entity.route : { ...entity.route, reading } },
  };
}

function refuse(key: string): never {
  const [name = ""] = key.split(".");
  const known: Readonly<Record<string, z.ZodType>> = { ...transferSchema.shape, ...entitySchema.shape };
  const setting = Object.hasOwn(known, name) ? known[name] : undefined;
  if (setting && declarations.get(setting)?.defining) {
    const problem = advice`${option("set")} can't change ${quoted(key)}, which belongs to the definition.`;
    throw new FreshetError("usage", problem, "Edit it in the config, so that syncs follow it too.");
  }
  throw new FreshetError(
    "usage",
    advice`${option("set")} doesn't take ${quoted(key)}.`,
    suggestion(key, Object.keys(OVERRIDES)),
  );
}
