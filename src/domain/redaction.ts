export const MASK = "[secret]";

/** Shorter secrets aren't masked: that would mask ordinary words too, and so reveal the secret. */
export const SHORTEST_SECRET = 6;

/** Masks secrets in a text. The longest go first, since one may contain another. */
export function redacted(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .toSorted((a, b) => b.length - a.length)
    .reduce((clean, secret) => clean.replaceAll(secret, MASK), text);
}
