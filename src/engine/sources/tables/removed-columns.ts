import { changesNames } from "../../../domain/changed-names.js";
import { renamedColumns } from "../../../domain/column-renames.js";
import { sqlType } from "../../../domain/column-type.js";
import { hasName, isSelected } from "../../../domain/entitlement.js";
import type { Evidence } from "../../../domain/reasons.js";
import { hiddenColumns } from "../../../domain/retention.js";
import { columnNamed, isAdded } from "../../../domain/schema.js";
import type { Description } from "../../../ports/table-source.js";
import type { EntityRecords } from "../../entity/job-parts.js";

/**
 * Recommends a backfill for the columns that the share shows and its source table no longer has, until they are back or
 * that is dismissed. A view that loses a column has changed, which is a reason already. It needs no lease.
 */
export function recordRemovedColumns(job: EntityRecords, { columns: described, view }: Description): void {
  const { state, id, route } = job;
  const live = job.generation("live");
  if (live?.publishedAt == null || live.definition.sourceLocation !== route.definition.sourceLocation) return;
  if (changesNames(live, route.definition.rename)) return;
  const columns = renamedColumns(route.definition.rename, described);
  const hidden = hiddenColumns(live);
  const shown = live.columns.filter((column) => !isAdded(column) && !hasName(hidden, column.name));
  const removed =
    view && !view.isTable
      ? []
      : shown.filter(({ name }) => isSelected(route.definition, name) && !columnNamed(columns, name));
  const noted = removed.length > 0 ? JSON.stringify([live.id, removed]) : undefined;
  if (state.entities.note(id, "removedColumns") === noted) return;
  state.transaction(() => {
    state.entities.setNote(id, "removedColumns", noted);
    const others = state.generations.evidence(live.id).filter((one) => one.code !== "schema" || one.after !== null);
    const found = removed.map(
      ({ name, type }): Evidence => ({
        code: "schema",
        column: name,
        before: sqlType(type),
        after: null,
        file: route.location,
      }),
    );
    state.generations.setEvidence(live.id, [...others, ...found]);
  });
}
