import type { z } from "@hono/zod-openapi";
import type { HonoRequest } from "hono";
import { listed } from "../domain/phrases.js";
import { HttpError } from "./http-error.js";

const MOST_ISSUES = 10;
const MOST_BYTES = 1024 * 1024;
/** A body that is too large is read on this far, and dropped, so that its sender gets the answer rather than a reset. */
const MOST_DROPPED = 16 * MOST_BYTES;

/** A request's JSON. No body counts as `{}`. */
export async function readJson(request: HonoRequest): Promise<unknown> {
  const text = await readText(request.raw);
  if (text === "") return {};
  if (!/^application\/json\s*(;|$)/i.test(request.header("content-type") ?? ""))
    throw new HttpError("notJson", "The body must be JSON. Send it with `Content-Type: application/json`.");
  try {
    return JSON.parse(text);
  } catch {
    throw new HttpError("usage", "The body is not valid JSON.");
  }
}

export async function readText(request: Request): Promise<string> {
  const tooLarge = (): HttpError => new HttpError("tooLarge", "The body is over 1 MB.");
  if (Number(request.headers.get("content-length")) > MOST_BYTES) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of request.body ?? []) {
      size += chunk.length;
      if (size <= MOST_BYTES) chunks.push(chunk);
      if (size > MOST_DROPPED) break;
    }
  } catch {
    throw new HttpError("usage", "The body was cut short.");
  }
  if (size > MOST_BYTES) throw tooLarge();
  return Buffer.concat(chunks).toString();
}

/** A parameter is a list where its schema takes one. Another that is repeated stays a list, for the schema to refuse. */
export function readQuery(request: HonoRequest, schema: z.ZodObject): Record<string, unknown> {
  const isList = (name: string): boolean => schema.shape[name]?.def?.innerType?.type === "array";
  return Object.fromEntries(
    Object.entries(request.queries()).map(([name, all]) => [name, isList(name) || all.length > 1 ? all : all[0]]),
  );
}

/** Refuses what doesn't fit, naming each field. */
export function checked<Value>(schema: z.ZodType<Value>, input: unknown, part: "body" | "query"): Value {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const sentences = result.error.issues.slice(0, MOST_ISSUES).map((issue) => {
    if (issue.code === "unrecognized_keys") return `The ${part} doesn't take ${listed(issue.keys)}.`;
    return `${issue.path.join(".") || `The ${part}`}: ${issue.message.replace(/\.?$/, ".")}`;
  });
  throw new HttpError("usage", sentences.join(" "));
}

export function bearerIn(authorization: string | undefined): string | undefined {
  return /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
}
