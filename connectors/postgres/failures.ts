import pg from "pg";
import { SECOND } from "../../src/domain/duration.js";
import { type ErrorCode, explain, FreshetError, messageOf, systemCode } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { connectLimit, type DatabaseSettings } from "./settings.js";
import { Silence } from "./silence.js";

/**
 * An error code and a next step for each SQLSTATE, or the start of one. The first match is used. `true` marks a
 * transient error.
 */
const ADVICE: readonly (readonly [RegExp, ErrorCode, string, boolean?])[] = [
  [/^28/, "accessDenied", "Check the role and the password in url, and that pg_hba.conf lets it in from here."],
  [/^3D000/, "notFound", "Create the database, or correct its name in url."],
  [/^42501/, "accessDenied", "Grant that to the role in url; docs/postgres.md lists what it needs."],
  [/^(42P01|3F000)/, "notFound", "Check its name, and that nothing else is dropping it."],
  [/^(55P03|40)/, "locked", "Run again when the other session has finished (see pg_locks), or raise lockWait.", true],
  [/^57P01/, "unreachable", "The server was stopped, or someone ended the session: see its log, and run again.", true],
  [/^25P0[34]/, "unreachable", "Raise that timeout for the role in url, and run again.", true],
  [/^(08|57P|53300)/, "unreachable", "Check that the server is up and has connections to spare.", true],
  [/^57014/, "io", "Raise statement_timeout for the role in url, or find who cancelled it in the server's log."],
  [/^53100/, "diskFull", "Free some space on the server and run again."],
  [/^25006/, "accessDenied", "Point url at a primary that takes writes."],
  [/^2BP01/, "schema", "Nothing was changed. Drop what depends on it, and run again."],
  [/^23/, "schema", "Nothing was changed. Drop the constraint or correct the data, and run again."],
  [/^(22|42|54|0A)/, "schema", "Nothing was changed. Correct the data or its columns, and run again."],
];

/** The SQLSTATE of an error that the server sent. */
export function sqlState(error: unknown): string | undefined {
  return error instanceof pg.DatabaseError ? error.code : undefined;
}

/** What the server said, on one line and without a full stop. */
export function serverSays(error: unknown): string {
  const more = error instanceof pg.DatabaseError ? [error.detail, error.where?.split("\n").at(-1)] : [];
  const parts = [messageOf(error), ...more].flatMap((part) => (part ? [part.replace(/\.$/, "")] : []));
  return parts.join("; ").replaceAll("\n", "; ");
}

/** Turns anything thrown into a `FreshetError`. `isDisconnected` says that the connection has gone, or was never made. */
export function failure(
  cause: unknown,
  place: string,
  settings: DatabaseSettings,
  isDisconnected: boolean,
): FreshetError {
  if (cause instanceof FreshetError) return cause;
  if (cause instanceof Silence) {
    const nextStep = `Check the network and the server${cause.isOverdue ? ", or raise timeout for a slow query" : ""}, and run again.`;
    return new FreshetError("unreachable", `${place}: ${cause.message}.`, nextStep, {
      cause,
      transient: true,
      dataFree: true,
    });
  }
  if (cause instanceof pg.DatabaseError && cause.routine === "check_enable_rls") {
    const problem = `${place} has row security that applies to the role in url, which would hide rows from Freshet's own reads and deletes.`;
    const nextStep =
      "Nothing was changed. Use NO FORCE ROW LEVEL SECURITY on a table that the role owns, or give the role BYPASSRLS.";
    return new FreshetError("accessDenied", problem, nextStep, { cause, dataFree: true });
  }
  const state = sqlState(cause);
  if (state !== undefined) {
    const [, code, nextStep, transient] = ADVICE.find(([pattern]) => pattern.test(state)) ?? [/^/, "io", hintOf(cause)];
    const waited = `another session still held a lock after ${settings.lockWait / SECOND} seconds`;
    const problem = `${place}: ${state === "55P03" ? waited : serverSays(cause)}.`;
    return new FreshetError(code, problem, nextStep, { cause, transient, alertText: alertTextOf(cause, place) });
  }
  if (!isDisconnected) return explain(cause, place);

  const detail = messageOf(cause) || systemCode(cause);
  if (/SSL|TLS|certificate/i.test(`${detail} ${systemCode(cause)}`)) {
    const problem = `${place} gave no connection that is secure enough: ${detail}.`;
    return new FreshetError("unreachable", problem, "Check sslmode and sslrootcert in url.", { cause, dataFree: true });
  }
  const silence = `it didn't answer within ${connectLimit(settings) / SECOND} seconds`;
  const problem = `${place} can't be reached: ${detail === "timeout expired" ? silence : detail}.`;
  const nextStep = "Check the host and the port in url, and that the server is up, and run again.";
  return new FreshetError("unreachable", problem, nextStep, { cause, transient: true, dataFree: true });
}

/** The server's message, detail and hint may each quote a row, so an alert gets only the SQLSTATE and the names. */
function alertTextOf(error: unknown, place: string): string {
  const { code = "", table, column, constraint, routine } = error instanceof pg.DatabaseError ? error : {};
  const names = Object.entries({ table, column, constraint }).flatMap(([kind, name]) =>
    name ? `, ${kind} ${quoted(name)}` : [],
  );
  const [, , nextStep = "See the server's log."] = ADVICE.find(([pattern]) => pattern.test(code)) ?? [];
  // The server's reason for cancelling a statement or ending a session quotes no data, so the alert carries it.
  const why = routine === "ProcessInterrupts" ? ` (${messageOf(error)})` : "";
  return `${place}${names.join("")}: the server answered with SQLSTATE ${code}${why}. ${nextStep}`;
}

function hintOf(error: unknown): string {
  const hint = error instanceof pg.DatabaseError ? error.hint : undefined;
  return hint ? `${hint} Then run again.` : "See the server's log, put that right, and run again.";
}
