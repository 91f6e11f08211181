import { OpenAPIHono, type RouteConfig, z } from "@hono/zod-openapi";
import { errorBody } from "./http-error.js";
import { API, type ApiRoute, route } from "./route.js";

const MEANINGS: Readonly<Record<string, string>> = {
  200: "Done.",
  202: "Accepted. The work goes on after the answer.",
  400: "The query or the body is wrong.",
  401: "The token is missing, unknown or revoked.",
  403: "The token may not do this.",
  404: "There is no such transfer or backfill among the token's.",
  409: "Something is in the way.",
  413: "The body is over 1 MB.",
  415: "The body is not JSON.",
  422: "The YAML has problems, or needs a variable that is unset.",
  500: "Freshet failed. Its log says why.",
  502: "It failed for every entity, as when the source can't be reached.",
};

/** Adds the route that describes them all. */
export function withOpenApi(routes: readonly ApiRoute[]): readonly ApiRoute[] {
  let document: object | undefined;
  const all: readonly ApiRoute[] = [
    ...routes,
    route(
      {
        method: "get",
        path: "/openapi.json",
        operationId: "getOpenApi",
        summary: "This document",
        access: "viewer",
        responses: { 200: z.record(z.string(), z.unknown()) },
      },
      async () => {
        document ??= documentOf(all);
        return [200, { ...document }];
      },
    ),
  ];
  return all;
}

function documentOf(routes: readonly ApiRoute[]): object {
  const described = new OpenAPIHono();
  described.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  for (const one of routes) described.openAPIRegistry.registerPath(operationOf(one));
  return described.getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "Freshet", version: "1" },
    security: [{ token: [] }],
  });
}

function operationOf({ method, path, operationId, summary, access, dryRunAccess, ...schemas }: ApiRoute): RouteConfig {
  const { query, body } = schemas;
  const json = (schema: z.ZodType): Record<string, { schema: z.ZodType }> => ({ "application/json": { schema } });
  const parameters = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]);
  const refusals = [400, 401, 403, 404, ...(body ? [413, 415] : []), 500].map((status) => [status, errorBody]);
  const responses: Record<string, z.ZodType> = { ...Object.fromEntries(refusals), ...schemas.responses };
  return {
    method,
    path: `${API}${path}`,
    operationId,
    summary,
    description: `Role: ${access}${dryRunAccess ? `, or ${dryRunAccess} for a dry run` : ""}.`,
    request: {
      params: z.object(Object.fromEntries(parameters)),
      query,
      body: body && { required: !body.safeParse({}).success, content: json(body) },
    },
    responses: Object.fromEntries(
      Object.entries(responses).map(([status, schema]) => [
        status,
        { description: MEANINGS[status] ?? "", content: json(schema) },
      ]),
    ),
  };
}
