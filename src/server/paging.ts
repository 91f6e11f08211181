import { z } from "@hono/zod-openapi";

export const pageFields = {
  limit: z.coerce.number().int().min(1).max(1000).default(50).describe("The most to give."),
  after: z.string().optional().describe("The `next` of the page before."),
};

/** `after`, for a list whose ids are numbers. */
export const idCursor = z.string().regex(/^\d{1,15}$/, "Expected the `next` of the page before.");

export const next = z.string().nullable().describe("Pass it as `after` for the next page. Null on the last one.");

/** Cuts a page from `items`, which has more than `limit` of them unless the page is the last. */
export function pageOf<Item>(
  items: readonly Item[],
  limit: number,
  cursorOf: (item: Item) => string | number,
): { items: Item[]; next: string | null } {
  const last = items.length > limit ? items[limit - 1] : undefined;
  return { items: items.slice(0, limit), next: last === undefined ? null : String(cursorOf(last)) };
}
