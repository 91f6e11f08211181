import { z } from "@hono/zod-openapi";
import type { HonoRequest } from "hono";
import { Denial } from "../../index.js";
import { checked } from "../input.js";

const MOST_ITEMS = 500;

const query = z.object({
  maxResults: z.string().regex(/^\d+$/, "Expected a whole number, from 0").transform(Number).optional(),
  pageToken: z.string().optional(),
});

export interface ResultPage<Item> {
  readonly items: readonly Item[];
  readonly nextPageToken?: string;
}

/** A token is the name that its page starts at, so a table that comes or goes meanwhile displaces no other. */
export function pageOf<Item extends { readonly name: string; readonly schema?: string }>(
  request: HonoRequest,
  all: readonly Item[],
): ResultPage<Item> {
  const { maxResults = MOST_ITEMS, pageToken } = checked(query, request.query(), "query");
  const keyOf = ({ schema = "", name }: Item): string => `${schema}.${name}`;
  const start = pageToken ? keyIn(pageToken) : "";
  const rest = all.filter((one) => keyOf(one) >= start).sort((one, other) => (keyOf(one) < keyOf(other) ? -1 : 1));
  const size = Math.min(maxResults, MOST_ITEMS);
  const next = rest[size];
  return { items: rest.slice(0, size), nextPageToken: next && tokenOf(keyOf(next)) };
}

function tokenOf(key: string): string {
  return Buffer.from(key).toString("base64url");
}

function keyIn(token: string): string {
  const key = Buffer.from(token, "base64url").toString();
  if (key.includes(".") && tokenOf(key) === token) return key;
  throw new Denial("invalid", "pageToken is not one that a page has given. Start from the first page.");
}
