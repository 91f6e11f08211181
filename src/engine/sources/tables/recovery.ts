import type { Entry } from "../../../domain/contents.js";
import { withWithdrawnColumns } from "../../../domain/retention.js";
import { columnNamed } from "../../../domain/schema.js";
import { commonColumns } from "../../../workbench/rows/pairing.js";
import { where } from "../../../workbench/rows/rows.js";
import { compared } from "../../../workbench/sql/conditions.js";
import { archiveRows } from "../../archive/entry-rows.js";
import type { RecoverySource } from "../../pipeline/recovery.js";
import { highestOf } from "./position.js";
import type { TableSourceContext } from "./source-table.js";

/** A table can't be read as it was, so the share gives the lost rows. The source is asked only for withheld values. */
export function recoveryFromTable({ job, source }: TableSourceContext): RecoverySource {
  return {
    readAgain: async () => [],

    async candidates(live): Promise<Entry[]> {
      if (live.withheld.length === 0) return [];
      const { definition } = live;
      const rows = await source.read(withWithdrawnColumns(definition, live));
      if (definition.primaryKeys.some((name) => !columnNamed(rows.columns, name))) return [];
      // A row beyond the cursor has never been delivered, however like a delivered one it looks.
      const highest = highestOf(definition, live);
      const [column] = highest ? commonColumns(rows.columns, [highest.column]) : [];
      const isRead = highest && column ? `coalesce(${compared({ ...highest, column }, "<=")}, true)` : "true";
      return archiveRows(job, where(rows, isRead), { where: definition.where, loadedAt: null, addedBy: null }, "live");
    },
  };
}
