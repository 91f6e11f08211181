import type { Config, Route, Transfer } from "../../config/config.js";
import type { RateLimit } from "../../config/rate-limit.js";
import { type ErrorCode, type ErrorData, FreshetError } from "../../domain/errors.js";
import type { AttemptContext, UnitMessage } from "../../workers/messages.js";
import { EntityConnections } from "../connections/entity-connections.js";
import type { Throttle } from "../connections/throttle.js";
import { errorOf } from "../context/failure.js";
import { openAttemptFolder } from "./attempt-folder.js";
import { ENDS_UNIT } from "./copy.js";
import { Deadline } from "./deadline.js";
import { type Assignment, Scratch, type UnitOutcome } from "./scratch.js";
import { runUnit, withPartsMoved } from "./unit.js";

/** Causes that may pass, or that another worker may not meet. Any other would only be met again. */
export const WORTH_RETRYING: readonly ErrorCode[] = ["unreachable", "io", "diskFull", "locked", "interrupted"];

/** One worker's try at a unit that it has accepted. */
export interface UnitAttempt {
  readonly config: Config;
  readonly transfer: Transfer;
  readonly route: Route;
  readonly message: UnitMessage;
  readonly attemptContext: AttemptContext;
  /** Names its folder in the scratch store. No other attempt has it. */
  readonly key: string;
  throttle(limit: RateLimit | undefined): Throttle;
  /** An error without its secrets. */
  redact(error: unknown): ErrorData;
}

/** Leaves the outcome in the scratch store, and gives the error if it is one. It throws where it can leave nothing. */
export async function attemptUnit(attempt: UnitAttempt): Promise<ErrorData | undefined> {
  const { config, transfer, message, attemptContext, redact } = attempt;
  const folder = await openAttemptFolder();
  // The scratch store outlasts the unit's own connections, so that an attempt that is stopped can tidy up.
  const scratchConnections = connectionsFor(attempt, folder.path, new AbortController().signal, transfer);
  scratchConnections.own(folder);
  try {
    if (config.workers instanceof FreshetError) throw config.workers;
    const scratch = await Scratch.open(scratchConnections, config.workers, message.folder);
    const assignment = await scratch?.assignment(message.unit);
    if (!scratch || !assignment) {
      const problem = `The unit isn't in ${scratch?.address ?? "any scratch store"}, as this worker sees it.`;
      throw new FreshetError("notFound", problem, "A folder must be mounted on the coordinator and on every worker.");
    }
    const confirm = async (): Promise<boolean> => (await attemptContext.confirm()) && scratch.isAssigned(message.unit);
    const deadline = scratchConnections.own(new Deadline(attemptContext.timeout, confirm, attemptContext.signal));
    await deadline.start();
    const connections = connectionsFor(attempt, folder.path, deadline.signal, assignment);
    scratchConnections.own({ close: () => connections.close(redact) });
    const outcome = await outcomeOf(attempt, connections, assignment, deadline);
    await storeOutcome(attempt, scratch, outcome, deadline);
    return "error" in outcome ? outcome.error : undefined;
  } finally {
    await scratchConnections.close(redact);
  }
}

function connectionsFor(
  { config, transfer, route, throttle }: UnitAttempt,
  scratch: string,
  signal: AbortSignal,
  { concurrency, rateLimit = transfer.rateLimit }: Pick<Transfer, "concurrency" | "rateLimit">,
): EntityConnections {
  const openOptions = { signal, concurrency, scratch, memoryLimit: config.memoryLimit };
  return new EntityConnections({ route, openOptions, throttle: throttle(rateLimit).until(signal), advance: () => {} });
}

async function outcomeOf(
  { attemptContext, redact }: UnitAttempt,
  connections: EntityConnections,
  { unit, source }: Assignment,
  deadline: Deadline,
): Promise<UnitOutcome> {
  try {
    // Without its folder, a source would seem only to have lost these files.
    if (unit.kind !== "extract") await (await connections.sourceFiles()).requireFolder?.(connections.route.location);
    else if (source !== (await (await connections.sourceTables()).identity?.())) {
      const problem = `${connections.route.definition.sourceLocation} isn't in the database that the coordinator sees, or that has just changed.`;
      throw new FreshetError("notFound", problem, "Nothing was read.");
    }
    const isRepeat = attemptContext.attempt > 1;
    const result = await runUnit(connections, unit.kind === "copy" && isRepeat ? { ...unit, areNew: false } : unit, {
      deadline,
    });
    if (!("failures" in result)) return { result };
    const failures = result.failures.map(({ key, error }) => ({ key, error: redact(errorOf(error)) }));
    const fatal = failures.find(({ error }) => ENDS_UNIT.includes(error.code));
    return fatal ? { error: fatal.error } : { result: { failures, isRepeat } };
  } catch (error) {
    return { error: redact(error) };
  }
}

/** An attempt that has lost its unit takes back what it has stored, since nobody will come for it. */
async function storeOutcome(
  { message, key }: UnitAttempt,
  scratch: Scratch,
  outcome: UnitOutcome,
  deadline: Deadline,
): Promise<void> {
  async function store(path: string, index: number): Promise<string> {
    deadline.check();
    await scratch.putPart(message.unit, key, `${index}.parquet`, path);
    return `${index}.parquet`;
  }
  try {
    const stored = "result" in outcome ? { result: await withPartsMoved(outcome.result, store) } : outcome;
    deadline.check();
    await scratch.report(message.unit, key, stored);
    deadline.check();
  } catch (error) {
    await scratch.discard(message.unit, key).catch(() => {});
    throw error;
  }
}
