import { setImmediate } from "node:timers/promises";

export const PAGE_SIZE = 1000;

export type Pages<Item> = AsyncIterable<readonly Item[]> | Iterable<readonly Item[]>;

/**
 * Streams rows in key order. No statement stays open between pages, so the caller may write as it reads, and timers and
 * signals can fire. `fetch` gives up to `PAGE_SIZE` rows, from the given key on.
 */
export async function* pagesOf<Row extends { readonly key: string }>(
  fetch: (from: string) => Row[],
  first = "",
): AsyncGenerator<Row[]> {
  let page = fetch(first);
  for (let last = page.at(-1); last; last = page.at(-1)) {
    const full = page.length === PAGE_SIZE;
    yield page;
    await setImmediate();
    page = full ? fetch(`${last.key}\0`) : [];
  }
}
