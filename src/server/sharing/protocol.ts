import type { HttpBindings } from "@hono/node-server";
import { type Context, type Handler, Hono } from "hono";
import { routePath } from "hono/route";
import { type Access, addressOf, Denial, type Served, type TableName, type Visit } from "../../index.js";
import type { Backend } from "../backend.js";
import { HttpError } from "../http-error.js";
import { bearerIn } from "../input.js";
import { changeLines, changesRequestOf } from "./change-lines.js";
import { sendFile } from "./files.js";
import { pageOf } from "./pages.js";
import { fileIdScheme, filesFor, readTableQuery, tableLines, totalSize, versionRequestOf } from "./table-lines.js";

const TABLE = "/shares/:share/schemas/:schema/tables/:table";
const JSON_TYPE = { "Content-Type": "application/json; charset=utf-8" };
const LINES_TYPE = { "Content-Type": "application/x-ndjson; charset=utf-8" };

/** Clients retry a 5xx for minutes, so whatever is permanent is a 4xx. */
const ERRORS = {
  invalid: [400, "INVALID_PARAMETER_VALUE"],
  unauthenticated: [401, "UNAUTHENTICATED"],
  forbidden: [403, "PERMISSION_DENIED"],
  notFound: [404, "RESOURCE_DOES_NOT_EXIST"],
  internal: [500, "INTERNAL_ERROR"],
} as const;

type OnNode = { Bindings: HttpBindings };
type Call = Context<OnNode>;

/** The Delta Sharing protocol, in its Parquet format. It never answers a client's capabilities, which selects that. */
export function sharingApp(backend: Backend): Hono<OnNode> {
  const { sharing } = backend;
  const app = new Hono<OnNode>();

  const attended =
    (action: Access["action"], work: (visit: Visit, name: TableName, call: Call) => Promise<Served<Response>>) =>
    (call: Call): Promise<Response> => {
      const token = bearerIn(call.req.header("authorization"));
      if (token === undefined)
        throw new Denial("unknown", "Send the profile's token, as `Authorization: Bearer <token>`.");
      const given: Partial<TableName> = call.req.param();
      const asked = { action, subject: addressOf(given), address: call.env.incoming.socket.remoteAddress };
      return sharing.attend(token, asked, (visit) =>
        work(visit, { share: "", schema: "", table: "", ...given }, call).catch((error: unknown) => {
          throw error instanceof HttpError ? new Denial("invalid", error.message) : error;
        }),
      );
    };

  const listing = (items: (visit: Visit, name: TableName) => { name: string; schema?: string }[]): Handler<OnNode> =>
    attended("list", async (visit, name, call) => ({
      result: call.json(pageOf(call.req, items(visit, name)), 200, JSON_TYPE),
    }));

  const reading = (action: "version" | "metadata" | "query"): Handler<OnNode> =>
    attended(action, async (visit, name, call) => {
      const query = action === "query" ? await readTableQuery(call.req) : undefined;
      const scheme = query && fileIdScheme(call.req);
      const asked = versionRequestOf(call.req, query);
      const table = await sharing.table(visit, name, asked);
      const { version } = table;
      const files = query ? filesFor(table, query) : [];
      call.header("Delta-Table-Version", String(version));
      call.header("fileidhash", scheme);
      const result =
        action === "version" ? call.body("") : call.body(tableLines(table, files, asked, query), 200, LINES_TYPE);
      return { result, version, ...(query && { files: files.length, bytes: totalSize(files) }) };
    });

  app.get(
    "/shares",
    listing((visit) => visit.shares().map((name) => ({ name }))),
  );
  app.get(
    "/shares/:share",
    attended("list", async (visit, { share }, call) => ({
      result: call.json({ share: { name: visit.shares(share)[0] } }, 200, JSON_TYPE),
    })),
  );
  app.get(
    "/shares/:share/schemas",
    listing((visit, { share }) => schemaItems(visit.tables(share))),
  );
  app.get(
    "/shares/:share/schemas/:schema/tables",
    listing((visit, { share, schema }) => tableItems(visit.tables(share, schema))),
  );
  app.get(
    "/shares/:share/all-tables",
    listing((visit, { share }) => tableItems(visit.tables(share))),
  );
  // Older clients ask for the version with a HEAD of the table.
  app.on("GET", [TABLE, `${TABLE}/version`], reading("version"));
  app.get(`${TABLE}/metadata`, reading("metadata"));
  app.post(`${TABLE}/query`, reading("query"));
  app.get(
    `${TABLE}/changes`,
    attended("query", async (visit, name, call) => {
      // A table that the recipient may not read is not found, whatever is wrong with the request.
      visit.table(name);
      const scheme = fileIdScheme(call.req);
      const changes = await sharing.changes(visit, name, changesRequestOf(call.req));
      const files = changes.commits.flatMap((commit) => commit.files);
      call.header("Delta-Table-Version", String(changes.startingVersion));
      call.header("fileidhash", scheme);
      const result = call.body(changeLines(changes, call.req), 200, LINES_TYPE);
      return { result, version: changes.commits.at(-1)?.version, files: files.length, bytes: totalSize(files) };
    }),
  );
  app.get("/files/:ticket", (call) => sendFile(backend, call));
  app.all("*", () => {
    throw new Denial("notFound", "Delta Sharing has no route with that method and path. Check the profile's endpoint.");
  });

  app.onError((error, call) => {
    const [status, errorCode] = ERRORS[kindOf(error, call)];
    if (status === 500) backend.logFailure(error, `${call.req.method} ${routePath(call)}`);
    if (status === 401) call.header("WWW-Authenticate", "Bearer");
    const message =
      error instanceof Denial ? error.message : "The server couldn't answer. The provider's log says why.";
    return call.json({ errorCode, message }, status, JSON_TYPE);
  });
  return app;
}

/** A file's URL is its own credential, so there no token would help. */
function kindOf(error: Error, call: Call): keyof typeof ERRORS {
  if (!(error instanceof Denial)) return "internal";
  if (error.reason === "invalid" || error.reason === "notFound") return error.reason;
  return routePath(call).endsWith("/files/:ticket") ? "forbidden" : "unauthenticated";
}

function schemaItems(tables: readonly TableName[]): { name: string; share: string }[] {
  return [...new Map(tables.map(({ share, schema }) => [schema, { name: schema, share }])).values()];
}

function tableItems(tables: readonly TableName[]): { name: string; schema: string; share: string }[] {
  return tables.map(({ share, schema, table }) => ({ name: table, schema, share }));
}
