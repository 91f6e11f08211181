import pMap from "p-map";

/**
 * Maps items, `concurrency` at a time. After a failure it starts no more, and throws once the started ones have ended.
 */
export async function inParallel<Item, Result>(
  items: Iterable<Item> | AsyncIterable<Item>,
  concurrency: number,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const errors: unknown[] = [];
  const attempt = async (item: Item): Promise<Result[]> => {
    try {
      return errors.length > 0 ? [] : [await work(item)];
    } catch (error) {
      errors.push(error);
      return [];
    }
  };
  async function* untilFailure(): AsyncIterable<Item> {
    try {
      for await (const item of items) {
        if (errors.length > 0) return;
        yield item;
      }
    } catch (error) {
      errors.push(error);
    }
  }
  const results = await pMap(untilFailure(), attempt, { concurrency });
  if (errors.length > 0) throw errors[0];
  return results.flat(1);
}
