import { Hono, type MiddlewareHandler } from "hono";
import { routePath } from "hono/route";
import { SHARING_PATH } from "../domain/recipient.js";
import type { Backend } from "./backend.js";
import { Caller } from "./caller.js";
import { HttpError, httpErrorOf } from "./http-error.js";
import { METRICS_TYPE, metricsOf } from "./metrics.js";
import { withOpenApi } from "./openapi.js";
import { pageHandler } from "./page.js";
import { API, type ApiRoute } from "./route.js";
import { BACKFILL_ROUTES } from "./routes/backfills.js";
import { CONFIG_ROUTES } from "./routes/config.js";
import { DATASET_ROUTES } from "./routes/datasets.js";
import { DECISION_ROUTES } from "./routes/decisions.js";
import { ERASURE_ROUTES } from "./routes/erasures.js";
import { NEW_TRANSFER_ROUTES } from "./routes/new-transfer.js";
import { OVERVIEW_ROUTES } from "./routes/overview.js";
import { RECEIPT_ROUTES } from "./routes/receipts.js";
import { RECIPIENT_ROUTES } from "./routes/recipients.js";
import { RETIREMENT_ROUTES } from "./routes/retirement.js";
import { RUN_ROUTES } from "./routes/runs.js";
import { SAMPLE_ROUTES } from "./routes/samples.js";
import { TRANSFER_ROUTES } from "./routes/transfers.js";
import { UNDO_ROUTES } from "./routes/undos.js";
import { sharingApp } from "./sharing/protocol.js";

const SECURITY_HEADERS = {
  "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
};

export const ROUTES: readonly ApiRoute[] = withOpenApi([
  ...OVERVIEW_ROUTES,
  ...TRANSFER_ROUTES,
  ...RUN_ROUTES,
  ...RECEIPT_ROUTES,
  ...SAMPLE_ROUTES,
  ...DECISION_ROUTES,
  ...UNDO_ROUTES,
  ...RETIREMENT_ROUTES,
  ...ERASURE_ROUTES,
  ...CONFIG_ROUTES,
  ...NEW_TRANSFER_ROUTES,
  ...DATASET_ROUTES,
  ...BACKFILL_ROUTES,
  ...RECIPIENT_ROUTES,
]);

type WithCaller = { Variables: { caller: Caller } };

/** Everything that Freshet serves. It sets no cookie and no CORS header, so another site can't act for a user. */
export function createApp(backend: Backend, pageFolder: string): Hono<WithCaller> {
  const app = new Hono<WithCaller>();
  app.use(securityHeaders);
  app.onError((error, context) => {
    const refusal = httpErrorOf(error) ?? new HttpError("internal", "Freshet couldn't answer. Its log says why.");
    if (refusal.status === 500) backend.logFailure(error, `${context.req.method} ${routePath(context)}`);
    if (refusal.status === 401) context.header("WWW-Authenticate", "Bearer");
    return context.json(refusal.body, refusal.status);
  });

  app.get("/healthz", (context) => context.json({ status: "ok" }));
  app.get("/metrics", async (context) => {
    const authorization = context.req.header("authorization");
    const caller = authorization === undefined ? undefined : new Caller(backend, authorization);
    const activity = await (caller ? caller.activity() : backend.service.engine("metrics").activity({}));
    const text = await metricsOf(activity, { named: caller !== undefined, alerts: !caller?.isLimited });
    return context.body(text, 200, { "Content-Type": METRICS_TYPE });
  });

  app.use("/api/*", (context, next) => {
    context.set("caller", new Caller(backend, context.req.header("authorization")));
    return next();
  });
  for (const { method, path, answer } of ROUTES) {
    app.on(method, `${API}${path.replaceAll(/\{(\w+)\}/g, ":$1")}`, async (context) => {
      const [status, body] = await answer(backend, context.get("caller"), context.req);
      return context.json(body, status);
    });
  }
  app.all("/api/*", refuseUnknownRoute);

  app.route(SHARING_PATH, sharingApp(backend));

  app.get("*", pageHandler(pageFolder));
  app.all("*", refuseUnknownRoute);
  return app;
}

const securityHeaders: MiddlewareHandler = async (context, next) => {
  await next();
  for (const [name, value] of Object.entries(SECURITY_HEADERS)) context.header(name, value);
  if (!context.res.headers.has("Cache-Control")) context.header("Cache-Control", "no-store");
};

function refuseUnknownRoute(): never {
  throw new HttpError("notFound", `No route has that method and path. ${API}/openapi.json lists them.`);
}
