let collator: Intl.Collator | undefined;

/** Orders names with their numbers by value, so that `part-9` is before `part-10`. */
export function numericOrder(a: string, b: string): number {
  // Making a collator takes milliseconds, which most commands needn't pay.
  collator ??= new Intl.Collator("en", { numeric: true });
  return collator.compare(a, b);
}
