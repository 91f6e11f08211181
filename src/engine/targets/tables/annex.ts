import { ROW_ID } from "../../../domain/added-columns.js";
import { isId } from "../../../domain/ids.js";
import type { Column } from "../../../domain/type-model.js";
import type { Scan, TableRef, TableShare } from "../../../ports/table-share.js";
import { both, matchOf, type Rows, rowsIn, save } from "../../../workbench/rows/rows.js";
import type { Workbench } from "../../../workbench/session/workbench.js";

export const ID: Column = { name: ROW_ID, type: { kind: "uuid" } };

/** What the private place holds a generation's withheld columns under. */
export function annexOf(generation: string): string {
  return generation.replace("_", "w");
}

/** The generation whose annex has a name, or else the name itself. */
export function ownerOf(name: string): string {
  return name.replace(/(?<=^\d{8})w/, "_");
}

/** For a lost state: the annex that knows the live table's rows, and the withheld columns that it has. */
export async function findAnnex(
  share: TableShare,
  bench: Workbench,
  target: string,
  shown: readonly Column[],
): Promise<{ readonly generation: string; readonly columns: readonly Column[] } | undefined> {
  const ids = async (table: TableRef, scan: Omit<Scan, "folder">): Promise<Rows> =>
    rowsIn(bench, await share.scan(table, { ...scan, folder: bench.folder }), [ID]);
  const live = both(
    await ids({ target }, { part: "rows", columns: shown }),
    await ids({ target }, { part: "tombstones", columns: shown }),
  );
  const match = await matchOf(bench, { ...live, from: `(FROM ${live.from} WHERE ${ROW_ID} IS NOT NULL LIMIT 1)` }, [
    ID,
  ]);
  for (const name of (await share.generations(target)).filter((one) => !isId(one) && isId(ownerOf(one)))) {
    const annex = { target, generation: name };
    const { columns } = await share.tally(annex);
    if ((await bench.count((await ids(annex, { part: "rows", columns, match })).from)) === 0) continue;
    return { generation: ownerOf(name), columns: columns.filter((column) => column.name !== ROW_ID) };
  }
  return undefined;
}

export async function copyAnnex(
  share: TableShare,
  bench: Workbench,
  target: string,
  generations: { readonly from: string; readonly to: string },
): Promise<void> {
  const [from, to] = [
    { target, generation: annexOf(generations.from) },
    { target, generation: annexOf(generations.to) },
  ];
  const { columns } = await share.tally(from);
  const paths = await share.scan(from, { part: "rows", columns, folder: bench.folder });
  const { path, rows } = await save(bench, await rowsIn(bench, paths, columns));
  await share.create(to, columns);
  await share.apply(to, { columns, changes: [], insert: [path], rows, tombstones: [] });
}
