import type { ReactNode } from "react";
import { counted, sizeOf } from "../../domain/phrases.js";
import { describeExtent, type Extent, ifCounted, isEmpty, join, NOTHING } from "../../domain/plan.js";
import type { Preview, Uncounted } from "../../index.js";
import { Facts } from "../ui/facts.js";
import { numberOf } from "../wording/amounts.js";
import { customerCount } from "./customers.js";

/** The figures of some plans, added up. Each says how many of the plans don't know it. */
export function PlanTotals({ plans }: { plans: readonly Preview[] }): ReactNode {
  const known = (figureOf: (plan: Preview) => number | null): number[] => plans.flatMap((one) => figureOf(one) ?? []);
  const sum = (figures: readonly number[]): number => figures.reduce((a, b) => a + b, 0);
  const [files, bytes] = [sum(known(({ files }) => files.toLoad)), sum(known(({ bytes }) => bytes.toLoad))];
  const withRows = plans.flatMap(({ rows: { before, after } }) =>
    after === null ? [] : { before: before ?? 0, after },
  );
  const rows = `${numberOf(sum(withRows.map(({ before }) => before)))} now, ${numberOf(sum(withRows.map(({ after }) => after)))} after`;
  const extent = (extentOf: (plan: Preview) => Extent | Uncounted): string | null => {
    const having = plans.filter((one) => !isEmpty(ifCounted(extentOf(one)) ?? NOTHING));
    const total = having.map((one) => ifCounted(extentOf(one)) ?? NOTHING).reduce(join, NOTHING);
    return having.length > 0 ? `${describeExtent(total)}, of ${customerCount(having)}` : null;
  };
  const uncounted = plans.filter(({ loss, excluded, deleted }) => ![loss, excluded, deleted].every(ifCounted));
  return (
    <Facts
      facts={{
        Backfills: customerCount(plans),
        "To load": files > 0 && `${counted(files, "file")}, ${sizeOf(bytes)}`,
        Rows: withRows.length > 0 && rows + (withRows.length < plans.length ? `, in ${withRows.length} of them` : ""),
        "Expired, and kept": extent(({ kept }) => kept),
        "Expired, and lost": extent(({ loss }) => loss),
        Excluded: extent(({ excluded }) => excluded),
        "Deleted from the source": extent(({ deleted }) => deleted),
        "Gone for good": extent(({ irreplaceable }) => irreplaceable),
        "Not counted": uncounted.length > 0 && `Some of what would be removed, for ${customerCount(uncounted)}`,
      }}
    />
  );
}
