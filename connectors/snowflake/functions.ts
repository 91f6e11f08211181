import type { ObjectDefinition } from "./catalog.js";
import { isRejection } from "./errors.js";
import { qualified, type Relation, type SchemaName } from "./names.js";
import type { Call } from "./references.js";
import type { Session } from "./session.js";

/** A row of SHOW FUNCTIONS. */
interface ListedFunction {
  readonly name: string;
  readonly is_builtin: string;
  readonly created_on: Date | string | null;
  /** Such as `NET(NUMBER, DEFAULT NUMBER) RETURN NUMBER`. */
  readonly arguments: string;
}

/** All the overloads of a user-defined function. `text` is null if the role can't read one of them. */
export interface UserFunction extends ObjectDefinition {
  /** Those written in SQL, which may name further tables and functions. */
  readonly bodies: readonly string[];
}

/** The rows of DESCRIBE FUNCTION that decide what a function gives. */
const PROPERTIES = ["signature", "returns", "language", "null handling", "handler", "imports", "packages", "body"];

/** Looks up the functions that SQL calls, with one listing for each schema. It needs no warehouse. */
export class FunctionCatalog {
  readonly #session: Session;
  readonly #listings = new Map<string, readonly ListedFunction[]>();

  constructor(session: Session) {
    this.#session = session;
  }

  /** The user-defined function that a call in the schema `home` means, whether or not the role can see it. */
  async resolve({ parts, mayBeAlias }: Call, home: SchemaName): Promise<Relation | undefined> {
    const [name = "", schema = home.schema, database = home.database] = parts.toReversed();
    const named = { database, schema, name };
    if (name.startsWith("SYSTEM$") || (parts.length === 3 && database === "SNOWFLAKE")) return undefined;
    if ((await this.#overloads(named)).length > 0) return named;
    if (parts.length === 1) {
      if ((await this.#listing(home)).some((one) => one.name === name)) return undefined;
      // Snowflake looks for a scalar function in PUBLIC too.
      const inPublic = { ...named, schema: "PUBLIC" };
      if ((await this.#overloads(inPublic)).length > 0) return inPublic;
    }
    return mayBeAlias ? undefined : named;
  }

  /** Undefined if the role has no privilege on it. A secure function hides its body from all but its owner. */
  async describe(name: Relation): Promise<UserFunction | undefined> {
    const overloads = await this.#overloads(name);
    if (overloads.length === 0) return undefined;
    const described: Map<string, string | null>[] = [];
    for (const overload of overloads) described.push(await this.#properties(name, overload));
    const created = Math.max(...overloads.map(({ created_on }) => new Date(created_on?.valueOf() ?? 0).getTime()));
    // A handler in a staged file has no body.
    const isShown = described.every((one) => one.get("body") || one.get("handler"));
    return {
      identity: new Date(created).toISOString(),
      text: isShown ? described.map(textOf).sort().join("\n") : null,
      bodies: described.flatMap((one) => (one.get("language") === "SQL" ? (one.get("body") ?? []) : [])),
    };
  }

  async #properties(name: Relation, overload: ListedFunction): Promise<Map<string, string | null>> {
    const types = /\(.*?\)(?= RETURN )/s.exec(overload.arguments.slice(name.name.length))?.[0] ?? "()";
    try {
      const rows = await this.#session.query<{ property: string; value: string | null }>(
        `DESCRIBE FUNCTION ${qualified(name)}${types.replace(/DEFAULT |[[\]]/g, "")}`,
      );
      return new Map(rows.map(({ property, value }) => [property, value]));
    } catch (error) {
      if (isRejection(error)) return new Map();
      throw error;
    }
  }

  async #overloads({ name, ...schema }: Relation): Promise<ListedFunction[]> {
    return (await this.#listing(schema)).filter((one) => one.name === name && one.is_builtin === "N");
  }

  /** The built-in functions, and those of the schema that the role has a privilege on. */
  async #listing({ database, schema }: SchemaName): Promise<readonly ListedFunction[]> {
    const place = qualified({ database, schema });
    const listing =
      this.#listings.get(place) ??
      (await this.#session.query<ListedFunction>(`SHOW FUNCTIONS IN SCHEMA ${place}`).catch((error: unknown) => {
        if (isRejection(error)) return [];
        throw error;
      }));
    this.#listings.set(place, listing);
    return listing;
  }
}

function textOf(properties: ReadonlyMap<string, string | null>): string {
  return PROPERTIES.flatMap((name) => (properties.get(name) ? `${name}: ${properties.get(name)}` : [])).join("\n");
}
