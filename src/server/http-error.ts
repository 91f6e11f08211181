import { z } from "@hono/zod-openapi";
import { adviceOf, type Wording } from "../domain/advice.js";
import { textOf } from "../domain/next-step.js";
import { ConfigError, FreshetError, type Problem } from "../index.js";
import { problems } from "./schemas/config.js";
import { adviceFields } from "./schemas/next-step.js";
import { alertText } from "./schemas/plans.js";

const STATUSES = {
  usage: 400,
  unauthorized: 401,
  forbidden: 403,
  notFound: 404,
  conflict: 409,
  superseded: 409,
  tooLarge: 413,
  notJson: 415,
  config: 422,
  internal: 500,
} as const;

export const errorFields = z.object({
  code: z.string(),
  ...adviceFields,
  alertText,
  problems: problems.optional(),
});
export const errorBody = z.object({ error: errorFields }).meta({ id: "Error" });

/** An answer of "no", whose message is fit for the caller: it names fields, and not flags. */
export class HttpError extends Error {
  readonly status: (typeof STATUSES)[keyof typeof STATUSES];
  readonly body: z.output<typeof errorBody>;

  constructor(code: keyof typeof STATUSES, wording: Wording, found?: readonly Problem[]) {
    const said = adviceOf(wording);
    const message = textOf(said);
    super(message);
    this.status = STATUSES[code];
    this.body = { error: { code, message, steps: said.steps, problems: found && [...found] } };
  }
}

/** Undefined for an error that is no fault of the request's, and whose message is for the log alone. */
export function httpErrorOf(error: unknown): HttpError | undefined {
  if (error instanceof HttpError) return error;
  if (error instanceof ConfigError) return new HttpError("config", error.message, error.problems);
  if (error instanceof FreshetError && (error.code === "usage" || error.code === "superseded"))
    return new HttpError(error.code, error);
  return undefined;
}
