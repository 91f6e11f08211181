import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import type { Handler } from "hono";
import mime from "mime";
import { systemCode } from "../domain/errors.js";
import { HttpError } from "./http-error.js";

/** No part starts with a dot or needs decoding, so such a path can't leave its folder. */
const PLAIN_PATH = /^(\/[\w-][\w.-]*)+$/;

/** Serves the built page from `folder`. The page routes by itself, so any path that isn't a file's gets its HTML. */
export function pageHandler(folder: string): Handler {
  return async (context) => {
    const { path } = context.req;
    // A transfer's name may have a dot.
    const isFile = extname(path) !== "" && !path.startsWith("/transfers/");
    const file = isFile ? path : "/index.html";
    const bytes = PLAIN_PATH.test(file) ? await readIfThere(join(folder, file)) : undefined;
    if (!bytes)
      throw new HttpError("notFound", isFile ? "There is no such file." : "The page isn't built. Run `npm run build`.");
    const type = mime.getType(file) ?? "application/octet-stream";
    return context.body(new Uint8Array(bytes), 200, {
      "Content-Type": type.startsWith("text/") ? `${type}; charset=utf-8` : type,
      // An asset's name has a hash of its contents.
      "Cache-Control": file.startsWith("/assets/") ? "public, max-age=31536000, immutable" : "no-cache",
    });
  };
}

async function readIfThere(path: string): Promise<Buffer | undefined> {
  try {
    return await readFile(path);
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EISDIR", "ENAMETOOLONG"].includes(systemCode(error) ?? "")) return undefined;
    throw error;
  }
}
