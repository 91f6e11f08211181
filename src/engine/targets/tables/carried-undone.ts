import { acceptsLoss } from "../../../domain/consent.js";
import { type Entry, withOnlyColumns, withTerms } from "../../../domain/contents.js";
import { isAtLeast } from "../../../domain/file-profile.js";
import { keyUnder } from "../../../domain/relocation.js";
import { renamedGeneration, renamedTerms } from "../../../domain/renamed-generation.js";
import { missingKeys, undecidable } from "../../../domain/retention.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { ownColumns } from "../../../workbench/rows/winners.js";
import type { TableWrite } from "./checked.js";

/**
 * The entries of undone files that a new generation with `columns` takes over from the live one, so that `--clear` can
 * still bring them back. There are none if their rows don't fit it, or if it gives up expired data.
 */
export function carriedUndone({ job, attempt }: TableWrite, columns: readonly Column[]): Entry[] {
  const { definition } = attempt.spec;
  const live = attempt.snapshot.live && renamedGeneration(attempt.snapshot.live, definition.rename);
  if (!live || acceptsLoss(job.transfer.backfill.onExpired, attempt.consent)) return [];
  const fits = ({ name, type }: Column): boolean => isAtLeast(columnNamed(columns, name)?.type ?? type, type);
  const lacking = [...missingKeys(definition, live.columns), ...undecidable(live, definition.where)];
  if (lacking.length > 0 || !ownColumns(live.columns).every(fits)) return [];
  const keyNow = keyUnder(live.definition, definition);
  const entries = job.state
    .contents(live.id)
    .list("undone")
    .flatMap((entry) => {
      const file = entry.file === null ? undefined : keyNow(entry.file);
      return file === undefined ? [] : { ...entry, file };
    });
  const names = ownColumns(columns).map(({ name }) => name);
  return withTerms(entries, ({ withoutId: _without, ...terms }) => ({
    ...withOnlyColumns(renamedTerms(live, terms), names),
    where: definition.where,
  }));
}
