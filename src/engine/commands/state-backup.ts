import { isAbsolute, resolve } from "node:path";
import { backUp, type Restored, restore } from "../../../state/backup.js";
import { type BackedUpArchive, pathWithin } from "../../../state/backup-archive.js";
import type { Config } from "../../config/config.js";
import type { ErasureRecord } from "../../domain/erasure.js";
import { FreshetError } from "../../domain/errors.js";
import { boundedRealPath } from "../../ports/network-paths.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { adoptCopies } from "../erasure/copies.js";
import { finishErasures } from "../erasure/finish.js";

export interface StateBackup {
  readonly backup: string;
  readonly archive: BackedUpArchive & {
    /** Whether the config puts the archive outside `stateDir`, where a backup doesn't reach. */
    readonly isElsewhere: boolean;
  };
}

export interface StateRestore extends Restored {
  readonly restored: string;
  /** The erasures that the backup was older than, and that have been applied to it, if any. */
  readonly erasures?: ErasureRecord[];
  /** Set if the archive's store couldn't be asked for such erasures. */
  readonly warning?: string;
}

export async function backUpState(config: Config, file: string): Promise<StateBackup> {
  const store = storeInStateDir(config);
  const archive = await backUp(config.stateDir, file, store);
  return {
    backup: resolve(file),
    archive: { ...archive, isElsewhere: !config.archive.isDefault && store === undefined },
  };
}

export async function restoreState(config: Config, file: string): Promise<StateRestore> {
  return { restored: resolve(file), ...(await restore(config.stateDir, file, storeInStateDir(config))) };
}

/** Applies to a restored state the erasures that came after its backup. */
export async function eraseAfterRestore(context: Context): Promise<Pick<StateRestore, "erasures" | "warning">> {
  const warning = await adoptCopies(context).catch((error: unknown) => {
    const { message } = failureOf(context, error, "The archive");
    return `The archive's store may know of later erasures, and couldn't be read. ${message} If stateDir was lost, restore again before any run.`;
  });
  const erasures = await finishErasures(context, { waits: true });
  return { ...(erasures.length > 0 && { erasures }), ...(warning && { warning }) };
}

/** The path within `stateDir` of the archive store that the config names, if it lies there. */
function storeInStateDir({ stateDir, archive: { store, isDefault } }: Config): string | undefined {
  const address = isDefault || store instanceof FreshetError ? "" : store.locate("").address;
  return isAbsolute(address) ? pathWithin(boundedRealPath(stateDir), address) : undefined;
}
