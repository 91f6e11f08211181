export const MASK = "[secret]";

/** Anything shorter would blot out ordinary words, and so give itself away. */
export const SHORTEST_SECRET = 6;

/** The longest go first, since one may hold another. */
export function redacted(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .toSorted((a, b) => b.length - a.length)
    .reduce((clean, secret) => clean.replaceAll(secret, MASK), text);
}
