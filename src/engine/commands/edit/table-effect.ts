import { ADDED_PREFIX } from "../../../domain/added-columns.js";
import { changedNames } from "../../../domain/changed-names.js";
import { canonicalValue, changedFields, type Field } from "../../../domain/definition.js";
import { columnEffects, type EditEffect } from "../../../domain/edit-effect.js";
import { hasName } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { asInShare } from "../../../domain/masks.js";
import { counted } from "../../../domain/phrases.js";
import { sharedColumns, wholeColumns } from "../../../domain/retention.js";
import type { Column } from "../../../domain/type-model.js";
import { rowEffects, type ShownRows } from "../../../workbench/rows/row-effects.js";
import { keysOf, shown } from "../../../workbench/rows/winners.js";
import { winnersAmong } from "../../archive/entry-rows.js";
import { hasMaskKey } from "../../archive/mask-keys.js";
import type { Job } from "../../entity/job.js";
import { exportedColumns, layoutUnder } from "../../targets/exports/exported-columns.js";
import { ERASURE_DUE, unlessErasing } from "../peek.js";
import { renamedVersion, type TableVersion } from "./rebuilt-table.js";

/** With more archived rows than this, comparing them would take too long for a preview. */
const MOST_COMPARED = 2_000_000;
/** The settings that leave a table with the same rows, and the same values in the columns that the archive has. */
const OF_COLUMNS: readonly Field[] = ["select", "exclude", "rename", "columns", "export", "fileOptions", "version"];

/** What the customer sees change from one version of a table to another. */
export async function tableEffect(job: Job, from: TableVersion, to: TableVersion): Promise<Omit<EditEffect, "when">> {
  const { definition } = to.generation;
  const changed = changedNames(from.generation, definition.rename);
  const columns = columnEffects(seenColumns(job, from.generation), seenColumns(job, to.generation), changed);
  const unknown = [...(to.unknown ?? [])];
  const before = renamedVersion(from, definition.rename);
  const earlier = before.generation.definition;
  if (
    changedFields(earlier, definition).some(
      (one) => one === "export" || (one === "fileOptions" && job.route.source.holds === "tables"),
    )
  )
    unknown.push("The files are written in another way, which isn't shown here.");
  const hasSameRows =
    changedFields(earlier, definition).every((one) => OF_COLUMNS.includes(one)) &&
    before.entries.length === to.entries.length &&
    !columns.some(({ change }) => change.endsWith("masked"));
  if (to.hasUnknownRows || hasSameRows) return { columns, rows: [], unknown };

  const archived = [...job.archive.chunksOf([...before.entries, ...to.entries]).values()].reduce(
    (sum, { rows }) => sum + rows,
    0,
  );
  if (archived > MOST_COMPARED) {
    unknown.push(`Rows aren't compared, since the archive has over ${counted(MOST_COMPARED, "row")} of this entity.`);
    return { columns, rows: [], unknown };
  }
  const isByKey =
    [earlier, definition].every(({ pattern }) => pattern === "merge") &&
    canonicalValue("primaryKeys", earlier.primaryKeys) === canonicalValue("primaryKeys", definition.primaryKeys);
  const keys = isByKey ? keysOf(definition, to.generation.columns) : [];
  const rows = await unlessErasing(job, async () =>
    rowEffects(await job.bench(), await rowsOf(job, before), await rowsOf(job, to), keys),
  );
  if (!rows) return { columns, rows: [], unknown: [...unknown, ERASURE_DUE] };
  const share = { name: job.transfer.shareName, place: job.route.share.locate("").place };
  if (Object.values(to.generation.masked).includes("hash") && !hasMaskKey(job.state, share))
    unknown.push("The share gets its key for hashes at that run, so its hashes will differ from these.");
  return { columns, rows, unknown };
}

/** The columns that the customer gets, with a stand-in for each masked one. */
function seenColumns({ route }: Job, generation: Generation): Column[] {
  const shared = sharedColumns(generation);
  return route.share.holds === "files" ? exportedColumns(layoutUnder(generation.definition, shared)) : shared;
}

async function rowsOf(job: Job, { generation, entries, unread = [] }: TableVersion): Promise<ShownRows> {
  const { definition } = generation;
  const winners = await winnersAmong(job, entries, { definition, columns: wholeColumns(generation) });
  const isShown = ({ name }: Column): boolean => !name.startsWith(ADDED_PREFIX) && !hasName(unread, name);
  return {
    rows: shown(winners, definition),
    shown: sharedColumns(generation).filter((column) => isShown(asInShare(column))),
  };
}
