import { DAY } from "./duration.js";
import type { ExpiryRule } from "./expiry-rule.js";
import type { SourceFile } from "./source-file.js";

export type Ttl =
  | { readonly kind: "none" }
  | { readonly kind: "fixed"; readonly milliseconds: number }
  | { readonly kind: "rules"; readonly rules: readonly ExpiryRule[] }
  | { readonly kind: "unknown" };

/** The instant from which the source may have removed a file by itself. */
export type Expiry = number | "never" | "unknown";

/**
 * When a file expires. `file.key` is relative to the store's root, as the rules' prefixes are. The earliest matching
 * rule wins.
 */
export function expiryOf(ttl: Ttl, file: Omit<SourceFile, "version">): Expiry {
  if (ttl.kind === "none") return "never";
  if (ttl.kind === "unknown") return "unknown";
  if (ttl.kind === "fixed") return file.modified + ttl.milliseconds;

  let certain = Number.POSITIVE_INFINITY;
  let possible = Number.POSITIVE_INFINITY;
  for (const rule of ttl.rules) {
    if (!file.key.startsWith(rule.prefix)) continue;
    if (rule.largerThan !== undefined && file.size <= rule.largerThan) continue;
    if (rule.smallerThan !== undefined && file.size >= rule.smallerThan) continue;
    const at = "at" in rule.expires ? rule.expires.at : file.modified + rule.expires.afterDays * DAY;
    if (rule.tagged) possible = Math.min(possible, at);
    else certain = Math.min(certain, at);
  }
  if (possible < certain) return "unknown";
  return Number.isFinite(certain) ? certain : "never";
}

/** The shortest time that the source keeps a file, in milliseconds. Null unless files are known to expire by age. */
export function shortestTtl(ttl: Ttl): number | null {
  if (ttl.kind === "fixed") return ttl.milliseconds;
  const ages =
    ttl.kind === "rules"
      ? ttl.rules.flatMap(({ expires }) => ("afterDays" in expires ? expires.afterDays * DAY : []))
      : [];
  return ages.length > 0 ? Math.min(...ages) : null;
}

/** The rules that can match some key under `prefix`. */
export function rulesReaching(rules: readonly ExpiryRule[], prefix: string): ExpiryRule[] {
  return rules.filter((rule) => rule.prefix.startsWith(prefix) || prefix.startsWith(rule.prefix));
}
