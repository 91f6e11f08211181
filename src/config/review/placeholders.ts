import { createHash } from "node:crypto";
import type { z } from "zod";
import { membersOf } from "../checker.js";
import { mapTexts, withVariablesAs } from "../variables.js";
import type { Path } from "../yaml-file.js";

/** What a variable may have to be for its setting to be valid, in the order that they are tried. */
const KINDS = ["word", "database", "server", "website", "count", "duration"] as const;
type PlaceholderKind = (typeof KINDS)[number] | "folder" | "number" | "mode";

/** A placeholder as a place shows it, where a connector may have changed its case, or added a port. */
const SHOWN = /\w+:\/\/(u[0-9a-f]{12})(?::\d+)?(?:\/\1)?|\/(p[0-9a-f]{12})|(w[0-9a-f]{12})|(?<=:)(\d{5})(?=\/)/gi;

/**
 * Made-up values in place of variables, so that a config resolves without any of them. A name always gives the same
 * value, so places are compared by the names in them, and no real value can be printed.
 */
export class Placeholders {
  readonly #names = new Map<string, string>();

  /** The settings with placeholders that `schema` accepts, or as they were if it accepts none. */
  readonly fill = (schema: z.ZodType, written: unknown): unknown => {
    const type = String(membersOf(written).get("type"));
    const refusals = new Map<string, number>();
    for (const _ of KINDS) {
      const filled = mapTexts(written, [], (text, path) => {
        const tried = KINDS[refusals.get(String(path)) ?? 0] ?? "word";
        return withVariablesAs(text, (name, before) => this.#placeholder(name, kindAfter(before, path, tried), type));
      });
      const { error } = schema.safeParse(filled);
      if (!error) return filled;
      for (const key of new Set(error.issues.map(({ path }) => String(path)))) {
        refusals.set(key, (refusals.get(key) ?? 0) + 1);
      }
    }
    return written;
  };

  /** With each placeholder as the `${NAME}` that it stands for. */
  named(text: string): string {
    return text.replace(SHOWN, (found, ...groups: (string | undefined)[]) => {
      const name = this.#names.get(String(groups.slice(0, 4).find(Boolean)).toLowerCase());
      return name === undefined ? found : `\${${name}}`;
    });
  }

  #placeholder(name: string, kind: PlaceholderKind, type: string): string {
    const hash = createHash("sha256").update(name).digest("hex").slice(0, 12);
    const own = (token: string): string => {
      this.#names.set(token, name);
      return token;
    };
    switch (kind) {
      case "word":
        return own(`w${hash}`);
      case "folder":
        return `/${own(`p${hash}`)}`;
      case "database":
        return `${type}://${own(`u${hash}`)}/u${hash}`;
      case "server":
        return `${type}://${own(`u${hash}`)}`;
      case "website":
        return `https://${own(`u${hash}`)}`;
      case "number":
        return own(String(10_000 + (Number.parseInt(hash, 16) % 50_000)));
      case "count":
        return "1";
      case "duration":
        return "1d";
      case "mode":
        return "require";
    }
  }
}

/** Within a URL, the text before a variable says what it is. A folder is put where it can overlap no real one. */
function kindAfter(before: string, path: Path, tried: PlaceholderKind): PlaceholderKind {
  if (before === "") return path.at(-1) === "path" ? "folder" : tried;
  if (/\/\/[^/]*:$|[?&]\w*(port|timeout)=$/.test(before)) return "number";
  return /[?&]sslmode=$/.test(before) ? "mode" : "word";
}
