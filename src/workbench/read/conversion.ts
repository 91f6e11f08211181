/** Two SQL expressions: a converted value, and whether the original is NULL or converts with nothing lost. */
export interface Conversion {
  readonly value: string;
  readonly lossless: string;
}

/** The `lossless` expression of a conversion that needs no check. */
export const ALWAYS = "TRUE";

export function proven(value: string): Conversion {
  return { value, lossless: ALWAYS };
}

export function allOf(predicates: readonly string[]): string {
  const open = predicates.filter((predicate) => predicate !== ALWAYS);
  return open.length === 0 ? ALWAYS : `(${open.join(" AND ")})`;
}

/** SQL that is true where `source` is NULL or `test` is true, and never NULL. */
export function unlessNull(source: string, test: string): string {
  return `(${source} IS NULL OR coalesce(${test}, FALSE))`;
}
