import { advice, joinAdvice } from "../../domain/advice.js";
import { type Advice, type NextStep, textOf } from "../../domain/next-step.js";
import { adviceIn } from "../../domain/warnings.js";
import { currentToken, signOut } from "./session.js";
import type { EntityBlocker, EntityOutcome } from "./types.js";

interface ErrorBody {
  readonly error?: Advice;
  readonly blockers?: readonly EntityBlocker[];
}

export class ApiError extends Error {
  /** 0 when the service didn't answer. */
  readonly status: number;
  readonly blockers: readonly EntityBlocker[];
  readonly steps?: readonly NextStep[];

  constructor(status: number, { error, blockers = [] }: ErrorBody) {
    super(error ? textOf(error) : `The service answered with status ${status}.`);
    this.steps = error?.steps;
    this.status = status;
    this.blockers = blockers;
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiError && error.status === status;
}

/** Whether the service takes a token. */
export function accepts(token: string): Promise<boolean> {
  return fetch("/api/v1/me", { headers: { authorization: `Bearer ${token}` } }).then(
    ({ ok }) => ok,
    () => false,
  );
}

export async function request<Answer>(
  method: "GET" | "POST" | "PUT" | "DELETE",
  path: string,
  body?: object,
  signal?: AbortSignal,
): Promise<Answer> {
  const token = currentToken();
  const response = await fetch(`/api/v1${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new ApiError(0, {
      error: { message: "The service isn't answering. Check that it is running." },
    });
  });
  if (response.ok) return (await response.json()) as Answer;
  if (response.status === 401 && token === currentToken()) signOut({ refused: true });
  throw new ApiError(response.status, (await response.json().catch(() => ({}))) as ErrorBody);
}

/** An answer can be a success although one of its entities failed. This throws for those, and gives the warnings. */
export function warningsOrThrow(outcomes: readonly EntityOutcome[]): string[] {
  const failures = outcomes.flatMap(({ entity, error }) => (error ? advice`${entity}: ${error}` : []));
  if (failures.length > 0) throw new ApiError(502, { error: joinAdvice(failures, "\n") });
  const blockers = outcomes.flatMap(({ entity, blockers }) => blockers.map((one) => ({ ...one, entity })));
  if (blockers.length > 0) throw new ApiError(409, { blockers });
  return [...new Set(outcomes.flatMap((one) => adviceIn(one).map(textOf)))];
}
