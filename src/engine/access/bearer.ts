import { createHash, randomBytes } from "node:crypto";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";

/** A prefix lets a person, or a secret scanner, tell what a token is for. */
const PREFIXES = { token: "freshet_", recipient: "freshet_share_" } as const;
const NAME = /^[\p{L}\p{N}][\p{L}\p{N} _.@+-]{0,63}$/u;

type Kind = keyof typeof PREFIXES;

export function newBearerToken(kind: Kind): string {
  return `${PREFIXES[kind]}${randomBytes(32).toString("hex")}`;
}

/**
 * The hash that a token is stored as. A token is 256 random bits and can't be guessed, so it needs no salt or slow
 * hash.
 */
export function hashOf(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}

/** Fails with a usage error unless `name` is valid for a token or a recipient. */
export function checkBearerName(kind: Kind, name: string, reserved?: string): void {
  if (NAME.test(name) && name !== reserved) return;
  const rule = `Use up to 64 letters, digits, spaces and _.@+-${reserved ? `, and not ${quoted(reserved)}` : ""}.`;
  throw new FreshetError("usage", `A ${kind} can't be named ${quoted(name)}.`, rule);
}
