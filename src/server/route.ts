import { z } from "@hono/zod-openapi";
import type { HonoRequest } from "hono";
import type { Freshet, Scope } from "../index.js";
import type { Backend } from "./backend.js";
import type { Caller, RequiredRole } from "./caller.js";
import { checked, readJson, readQuery } from "./input.js";

export const API = "/api/v1";

type Status = 200 | 202 | 409 | 422 | 502;
type Responses = { readonly [Code in Status]?: z.ZodType };

/** A status that a route declares, with a body that fits its schema. */
type Reply<Declared extends Responses> = {
  [Code in keyof Declared]: readonly [Code, z.output<Declared[Code]>];
}[keyof Declared];

interface RouteDeclaration<Query, Body, Declared> {
  readonly method: "get" | "post" | "put" | "delete";
  /** Under `/transfers/{name}`, `/datasets/{name}` or `/backfills/{id}`, the caller must be able to see that one. */
  readonly path: string;
  readonly operationId: string;
  readonly summary: string;
  readonly access: RequiredRole;
  /** What is enough when the body says `dryRun`. */
  readonly dryRunAccess?: RequiredRole;
  /** `{name}` may also be a transfer that the config no longer has, and the state does. */
  readonly findsRemoved?: true;
  readonly query?: z.ZodType<Query> & z.ZodObject;
  readonly body?: z.ZodType<Body>;
  readonly responses: Declared;
}

/** A request that has passed every check. */
interface Call<Query, Body> {
  readonly backend: Backend;
  readonly caller: Caller;
  readonly engine: Freshet;
  /** The same for a dry run, which stops reading once the caller has gone. */
  reader(): Freshet;
  /** `{name}` and `{id}` of the path, or empty where it has none. */
  readonly name: string;
  readonly id: string;
  readonly query: Query;
  readonly body: Body;
}

export interface ApiRoute extends RouteDeclaration<unknown, unknown, Responses> {
  answer(backend: Backend, caller: Caller, request: HonoRequest): Promise<readonly [Status, unknown]>;
}

const NOTHING = z.strictObject({});

/** The only way to make a route, so that none is reached before its caller and its input have been checked. */
export function route<Declared extends Responses, Query = unknown, Body = unknown>(
  declaration: RouteDeclaration<Query, Body, Declared>,
  handle: (call: Call<Query, Body>) => Promise<Reply<NoInfer<Declared>>>,
): ApiRoute {
  const { path, access, dryRunAccess = access } = declaration;
  const answer: ApiRoute["answer"] = async (backend, caller, request) => {
    const { name = "", id = "" }: Record<string, string | undefined> = request.param();
    const requireSubject = async (): Promise<void> => {
      if (declaration.findsRemoved) await caller.requireKnownTransfer(name);
      else if (path.startsWith("/transfers/{name}")) caller.requireTransfer(name);
      if (path.startsWith("/datasets/{name}")) caller.requireDataset(name);
      if (path.startsWith("/backfills/{id}")) await caller.requireBackfill(id);
    };
    await requireSubject();
    caller.require(dryRunAccess);
    const json = await readJson(request);
    if (!(json instanceof Object && "dryRun" in json && json.dryRun === true)) caller.require(access);

    const querySchema = declaration.query ?? NOTHING;
    const query = checked<unknown>(querySchema, readQuery(request, querySchema), "query") as Query;
    const body = checked<unknown>(declaration.body ?? NOTHING, json, "body") as Body;
    const about = { transfer: path.startsWith("/transfers/{name}") ? name : undefined };
    try {
      const reader = (): Freshet => backend.service.engine(caller.token.name, request.raw.signal);
      const [status, result] = await handle({ backend, caller, engine: caller.engine, reader, name, id, query, body });
      return [status as Status, caller.masked(result, about)];
    } catch (error) {
      // If the transfer has left the config meanwhile, the engine's error suggests the names of others.
      await requireSubject();
      throw caller.maskedError(error, about);
    }
  };
  return { ...declaration, answer };
}

export function scopeOf(transfer: string, entities?: readonly string[]): Scope {
  return { transfers: [transfer], entities };
}
