/** The `upstream` reason's sentence, which events and logs repeat. */
const SENTENCE = /(?<=The source is the share of ).{1,1000}?(?=, where a backfill )/gs;
const UNNAMED = "another transfer";

/**
 * The reason `upstream` is the one place where an entity's records name another transfer: the one whose share is its
 * source. This gives an answer without those names and their backfills, but for the `transfer.entity` labels in `seen`.
 */
export function withUpstreamMasked(answer: unknown, seen: ReadonlySet<string>): unknown {
  return JSON.parse(JSON.stringify(answer), (_key, value: unknown) => {
    if (typeof value === "string") return value.replace(SENTENCE, (label) => (seen.has(label) ? label : UNNAMED));
    const isOrigin = value instanceof Object && "origin" in value && "backfillId" in value && "slices" in value;
    return isOrigin && !seen.has(String(value.origin)) ? { ...value, origin: UNNAMED, backfillId: null } : value;
  });
}
