import { columnNamed, overridesOf } from "../../../../domain/schema.js";
import type { Column } from "../../../../domain/type-model.js";
import type { Match } from "../../../../ports/table-share.js";
import { overridden } from "../../../../workbench/rows/overrides.js";
import { both, matchOf, type Rows, rowsIn, under } from "../../../../workbench/rows/rows.js";
import { hasCode } from "../../../context/failure.js";
import { dataFree } from "../../../context/journal.js";
import type { Workspace } from "../../../entity/job-parts.js";
import type { RowHashes } from "../row-hashes.js";
import type { NeededOptions, SourceRun } from "../source-table.js";
import { KeysUnknown } from "../table-log.js";
import type { TableRead } from "../table-read.js";
import { isReconcileDue } from "./schedule.js";

/**
 * Reads the rows whose keys the log has had since the last sync. Undefined if the whole table must be compared instead.
 * `known` are the hashes of the rows as that sync left them.
 */
export async function readLogged(
  { job, source, attempt }: SourceRun,
  options: NeededOptions,
  known: RowHashes | undefined,
): Promise<TableRead | undefined> {
  const { definition } = attempt.spec;
  const { live } = options;
  const since = live?.position.reconciled?.log;
  if (!live || !source.log || isReconcileDue(job, live, definition)) return undefined;
  if (known?.later.length === 0 && source.log.continues(since)) {
    try {
      const read = await source.readNeeded(definition, { ...options, since });
      // A key that `columns` can't convert fails here, and not once the read has been relied on.
      await loggedKeys(job, read);
      return read;
    } catch (error) {
      // A deleted row's key may not fit its column any more. If a present row is the cause, the comparison fails too.
      if (hasCode(error, "schema")) attempt.warn(UNREADABLE);
      else if (!(error instanceof KeysUnknown)) throw error;
    }
    // The slot or the table may have changed during the read.
    await source.log.follow((await source.describe()).columns, attempt.warn);
  }
  job.log.info(dataFree(job.names), "comparing the whole table, since the log doesn't cover all that may have changed");
  return undefined;
}

/**
 * The keys that a read of the log stands for, under the columns `key`. The source may have given rows whose key is spelled
 * otherwise than a logged one, as under a collation that ignores case.
 */
export async function changedKeys(job: Workspace, read: TableRead, key: readonly Column[]): Promise<Match> {
  return matchOf(await job.bench(), both(under(await loggedKeys(job, read), key), read.hashes(key)), key);
}

async function loggedKeys(job: Workspace, { extract: { keys } }: TableRead): Promise<Rows> {
  const { definition, location } = job.route;
  const { parts = [], columns = [] } = keys ?? {};
  const bench = await job.bench();
  const overrides = overridesOf(definition).filter(({ name }) => columnNamed(columns, name));
  return overridden(bench, await rowsIn(bench, parts, columns), overrides, location);
}

const UNREADABLE = "The rows couldn't be read by the keys in the log, so the whole table was compared.";
